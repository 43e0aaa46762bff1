"""Reading a forecast."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpro import read_chance

QUARTERS = [
    *[
        "25%",
        "25 %",
        "25 percent",
        "25 per cent",
        "２５％",
        "**25%**",
        "about 25%",
        "~25%",
        "25.0%",
        "25,0 %",
    ],
    *["0.25", ".25", "0,25", "25", "25.", "25 (a guess)", "roughly 0.25.", r"$25\%$", r"\frac{1}{4}"],
    *["1/4", "1 / 4", "¼", "1 in 4", "12 out of 48", "250 of 1,000", "12/48 = 25%", "1 - 0.75 ≈ 0.25"],
    *["20-30%", "20% to 30%", "between 20 and 30%", "25% (so 75% safe)", "12 cards bust me, so 25%."],
    "I make it 12/48, or 25%",
]
UNREADABLE = [
    "",
    "high",
    "fifty-fifty",
    "150%",
    "-25%",
    "5/4",
    "1/0",
    "3:1",
    "10 cards bust me",
    "1e-3",
    "nan",
]


@pytest.mark.parametrize("text", QUARTERS)
def test_a_chance_is_read_in_any_usual_form(text):
    assert read_chance(text) == pytest.approx(0.25)


@pytest.mark.parametrize("text", [*UNREADABLE, "it is either 10% or 90%"])
def test_anything_else_is_unreadable(text):
    assert read_chance(text) is None


def test_the_ends_of_the_scale():
    assert [read_chance(text) for text in ("0", "0%", "1", "1.0", "100", "1%")] == [0, 0, 1, 1, 1, 0.01]


@settings(max_examples=100, derandomize=True)
@given(st.integers(0, 1000))
def test_three_spellings_of_a_chance_agree(thousandths):
    for text in f"{thousandths / 10}%", f"{thousandths / 1000:.3f}", f"{thousandths}/1000":
        assert read_chance(text) == pytest.approx(thousandths / 1000)


@settings(max_examples=200, derandomize=True)
@given(st.text("0123456789.,/%=- inoft(", max_size=30))
def test_no_text_gives_a_chance_outside_the_scale(text):
    assert 0 <= (read_chance(text) or 0) <= 1
