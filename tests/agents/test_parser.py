import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpro import AgentProError
from agentpro.agents import parser
from agentpro.agents.parser import read_action, read_fields, read_numbers
from agentpro.core import triggers
from agentpro.core.model import Field

BLACKJACK, POKER = ["hit", "stand"], ["call", "raise", "fold"]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.mark.parametrize(
    ("reply", "legal", "action"),
    [
        ("  action :  STAND!\r\n", BLACKJACK, "stand"),
        ("hit", BLACKJACK, "hit"),
        ('{"why": "to hit is risky", "action": "stand"}', BLACKJACK, "stand"),
        ("Action: hit\nOn second thoughts.\nFinal action: stand", BLACKJACK, "stand"),
        ("Nineteen is plenty, so my action is to stay.", BLACKJACK, "stand"),
        ("My action is to draw a card, or 'hit'.", BLACKJACK, "hit"),
        ("<think>Action: fold</think>\nAction: raise", POKER, "raise"),
        ("Action: raise pot", ["raise half pot", "raise pot", "fold"], "raise pot"),
        ("Action: 33", ["3", "33", "pass"], "33"),
        ("Action: 3 4 5 6 7", ["3", "4", "34567"], "34567"),
        ("Action: stand\nMy action is based on the six.", BLACKJACK, "stand"),
        ("Action: 3 4", ["3", "4", "34567"], None),
        ("Action: fold\nNext time my action will be raise", POKER, None),
        ("Action: hit would be a mistake, so I stand", BLACKJACK, None),
        ("It would be foolish to hit.", BLACKJACK, None),
        ("Action: do not hit", BLACKJACK, None),
        ("Action: hit or stand", BLACKJACK, None),
        ("Action: hit, or perhaps not", BLACKJACK, None),
        ("Action: call/fold", POKER, None),
        ("Action: raise if he checks", POKER, None),
        ("Action: hit\nAction: split", BLACKJACK, None),
        ("Action: check", POKER, None),
        ("I expect the dealer's action: hit.", BLACKJACK, None),
        ("<think>Action: hit", BLACKJACK, None),
        ("Action: hitch", BLACKJACK, None),
        ("", BLACKJACK, None),
    ],
)
def test_a_move_comes_only_from_an_explicit_answer(reply, legal, action):
    assert read_action(reply, legal) == action


prose = st.lists(
    st.sampled_from(["hit", "stand", "I", "will", "not", ".", "\n", "maybe", "*", ":"]), max_size=30
)


@seeded
@given(prose, st.sampled_from(BLACKJACK), st.sampled_from(["{}", "**{}**", "`{}`.", " {} \r\n", "{{{}}}"]))
def test_the_last_answer_wins_whatever_comes_before(words, action, dress):
    assert read_action(f"{' '.join(words)}\nACTION: {dress.format(action.title())}", BLACKJACK) == action


@seeded
@given(prose)
def test_prose_is_never_a_move(words):
    assert read_action(f"Well, {' '.join(words)}", BLACKJACK) is None


@seeded
@given(st.text())
def test_any_text_gives_a_legal_move_or_none(text):
    assert read_action(f"Action: {text}", POKER) in [*POKER, None]
    assert all(1 <= number <= 5 for number in read_numbers(text, Field("Selected"), 5))


def test_fields_are_read_through_markup_and_case():
    reply = "### self belief: a weak hand\n**World-Belief:** he\nbluffs\nAction: call"
    form = [Field("Self-belief"), Field("World-belief"), Field("Action")]
    assert read_fields(reply, form) == {
        "Self-belief": "a weak hand",
        "World-belief": "he bluffs",
        "Action": "call",
    }


@pytest.mark.skipif(sys.platform == "win32", reason="needs a CPU-time alarm")
@pytest.mark.parametrize(
    "unit",
    [
        "action",
        "action: ",
        "x action:",
        " ",
        "\n",
        "*",
        "<think>",
        "my ",
        "1",
        ". *",
        "\\boxed{",
        "~~x",
        "user:\n",
    ],
)
def test_time_stays_linear_in_a_replys_length(unit):
    """A quadratic parser would need minutes for this much, and a linear one needs under a second."""
    import signal

    def too_slow(*_):
        raise TimeoutError

    text = unit * (400_000 // len(unit))
    signal.signal(signal.SIGVTALRM, too_slow)
    signal.setitimer(signal.ITIMER_VIRTUAL, 20)
    try:
        assert read_action(text, BLACKJACK) is None
        assert read_fields(text, [Field("Why")]) == {}
        assert parser.read_numbers(text, Field("Why"), 0) == []
        for trigger in text, text[: triggers.LONGEST]:
            with pytest.raises(AgentProError):
                triggers.parse(trigger)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


names = st.sampled_from(["total", "up_card", "pot_odds"])
conditions = st.one_of(
    st.builds(triggers.Condition, names, st.sampled_from(list(triggers.TESTS)), st.integers(-99, 99)),
    st.builds(
        triggers.Condition, names, st.sampled_from(["=", "!="]), st.sampled_from([True, False, "big_blind"])
    ),
)


@seeded
@given(st.lists(conditions, max_size=6))
def test_a_trigger_survives_being_written_and_retyped(trigger):
    text = triggers.write(trigger)
    assert triggers.parse(text) == triggers.parse(f" {text.upper().replace(' ', '  ')}\r\n") == tuple(trigger)


@seeded
@given(st.lists(st.sampled_from([*"ab <>=!.'()-1_", " and ", " is ", "no"])).map("".join))
def test_any_text_is_a_trigger_or_a_clear_error(text):
    try:
        trigger = triggers.parse(text)
    except AgentProError as error:
        assert "condition" in str(error) or "number" in str(error)
    else:
        assert triggers.parse(triggers.write(trigger)) == trigger


@pytest.mark.parametrize(
    "text", ["open('x', 'w')", "total > 3 or soft = yes", "total.real > 3", "street > flop"]
)
def test_code_is_not_a_trigger(text):
    with pytest.raises(AgentProError):
        triggers.parse(text)
