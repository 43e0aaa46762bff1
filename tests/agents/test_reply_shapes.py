"""The shapes in which models really answer. In replies.json, null means "ask again"."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpro.agents.parser import read_action, read_fields, read_numbers, visible
from agentpro.core.model import Field

BLACKJACK = ["hit", "stand"]
BELIEFS = {"Self-belief": "my total is low.", "World-belief": "the dealer looks strong.", "Action": "hit"}
FORM = [Field(label) for label in BELIEFS]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def cases(name):
    return json.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", cases("replies.json"), ids=lambda case: ascii(case["reply"][:40]))
def test_a_move_is_read_from_each_listed_shape(case):
    allowed = case["expect"] if isinstance(case["expect"], list) else [case["expect"]]
    assert read_action(case["reply"], case["legal"]) in allowed


@pytest.mark.parametrize("case", cases("fields.json"), ids=lambda case: ascii(case["reply"][:40]))
def test_fields_are_read_from_each_listed_layout(case):
    fields = read_fields(case["reply"], [Field(label) for label in [*case["expect"], "Action"]])
    assert fields | {"Action": ""} == case["expect"] | {"Action": ""}


@pytest.mark.parametrize(
    ("reply", "legal", "action"),
    [
        ("Action: hit\n<reasoning>Action: stand would be timid.</reasoning>", BLACKJACK, "hit"),
        ("<thought>Action: stand</thought><action>hit</action>", BLACKJACK, "hit"),
        ("The final answer is $\\boxed{\\text{hit}}$.", BLACKJACK, "hit"),
        ("So: \\boxed{\\text{hit}}", BLACKJACK, "hit"),
        ("Action: hit\nMy total is \\boxed{12}.", BLACKJACK, "hit"),
        ("\\boxed{hit} or \\boxed{stand}", BLACKJACK, None),
        ("Action: \\boxed{hit} or stand", BLACKJACK, None),
        ("**Decision:** Hit", BLACKJACK, "hit"),
        ("✅ Action → hit", BLACKJACK, "hit"),
        ("Action: hit\n\n| Action | Value |\n| --- | --- |", BLACKJACK, "hit"),
        ('{"action": "hit", "why": "Action: stand. No.", "dealer": {"action": "stand"}}', BLACKJACK, "hit"),
        ('{"action": {"name": "hit"}}', BLACKJACK, "hit"),
        ('{"action": ["hit", "stand"]}', BLACKJACK, None),
        ('{"arguments": "{\\"action\\": \\"hit\\"}"}', BLACKJACK, "hit"),
        ("Action: hit\nDealer Action: stand", BLACKJACK, "hit"),
        ("Action: hit\nThe dealer's next action: stand", BLACKJACK, "hit"),
        ("Action: hit\nAlternative Action: stand", BLACKJACK, "hit"),
        ("Action: hit\nNext action: stand", BLACKJACK, None),
        ("Action: hit\nYou draw a nine.\nAction: stand", BLACKJACK, None),
        ("Action: hit\nIf I draw a nine, action: stand", BLACKJACK, None),
        ("Action 1: hit\nAction 2: stand", BLACKJACK, None),
        ("Observation: I hold twelve.\nAction: hit", BLACKJACK, "hit"),
        ("Action: hit\nFinal answer: split", BLACKJACK, None),
        ("Action: -1", ["+1", "-1"], "-1"),
        ("Action: 1", ["+1", "-1"], None),
        ("Action: A♥", ["A♠", "A♥"], "A♥"),
        ("Action: A", ["A♠", "A♥"], None),
        ("Action: discard 10♦", ["discard TD", "discard TS"], "discard TD"),
        ("Action: 3♠ 3♥", ["3", "33"], "33"),
    ],
)
def test_shapes_beyond_the_list(reply, legal, action):
    assert read_action(reply, legal) == action


DRAFT = "Self-belief: a draft.\nWorld-belief: a draft.\nAction: stand\n"
reasonings = st.sampled_from(
    [
        "",
        *(f"<{tag}>{DRAFT}</{tag}>" for tag in ("think", "Thinking", "seed:think", "scratchpad")),
        f"{DRAFT}</think>",
        f"[THINK]{DRAFT}[/THINK]",
        f"◁think▷{DRAFT}◁/think▷",
        f"<|channel>thought\n{DRAFT}<channel|>",
        f"<|channel|>analysis<|message|>{DRAFT}<|end|><|start|>assistant<|channel|>final<|message|>",
        f"analysis{DRAFT}assistantfinal",
    ]
)
wrappers = st.sampled_from(
    ["%s", "<answer>%s</answer>", "```text\n%s\n```", "<|begin_of_box|>%s<|end_of_box|>", "%s<|im_end|>"]
)
lines = ["%s: %s", "**%s:** %s", "- **%s**: %s", "• %s: %s", "1. %s: %s", "## %s\n%s", "**%s**\r\n%s\r"]
layouts = st.sampled_from(
    [
        *("\n".join(line % pair for pair in BELIEFS.items()) for line in lines),
        " ".join(f"{label}: {value}" for label, value in BELIEFS.items()),
        "".join(f"<{label}>{value}</{label}>" for label, value in BELIEFS.items()),
        "\n".join(f"| {label} | {value} |" for label, value in BELIEFS.items()),
        json.dumps({label.lower().replace("-", "_"): value for label, value in BELIEFS.items()}, indent=1),
        json.dumps({"reply": BELIEFS}),
        repr(BELIEFS),
    ]
)
endings = st.sampled_from(["", f"\nObservation: a nine.\n{DRAFT}", f"\n<|im_start|>user\nAnd now?\n{DRAFT}"])


@settings(seeded, max_examples=400)
@given(reasonings, wrappers, layouts, endings)
def test_any_reasoning_wrapper_and_layout_combine(reasoning, wrapper, layout, ending):
    reply = reasoning + wrapper % layout + ending
    assert read_action(reply, BLACKJACK) == "hit"
    assert read_fields(reply, FORM) == BELIEFS


pieces = [
    "<think>",
    "</think>",
    "{",
    "}",
    '"',
    ":",
    "\n",
    "Action",
    "Why",
    "hit",
    "\\boxed{",
    "\\ud800",
    "[",
    "7",
]


@seeded
@given(st.lists(st.sampled_from(pieces), max_size=25).map("".join))
def test_any_jumble_is_read_without_error(text):
    assert visible(text) in text
    assert read_action(text, BLACKJACK) in ("hit", None)
    assert all(value.encode() for value in read_fields(text, [Field("Why"), Field("A (b")]).values())
    assert set(read_numbers(text, Field("Why"), 9)) <= {7}


def test_deeply_nested_json_is_no_answer():
    assert read_action('{"a":' * 20_000 + "1" + "}" * 20_000, BLACKJACK) is None


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2009", "\u3000"])
def test_any_space_reads_as_a_plain_one(space):
    reply = "Self-belief : my total is low.\n**Action** : hit".replace(" ", space)
    assert read_action(reply, BLACKJACK) == "hit"
    assert read_fields(reply, FORM)["Self-belief"] == "my total is low."


@pytest.mark.parametrize(
    ("reply", "picks"),
    [
        ("Selected: 7 (fits a hard 12 against a 3), 9 (general)", [7, 9]),
        ("Selected:\n7: fits a 12, or a 3\n9 - general", [7, 9]),
        ("**Selected:**\n1. Heuristic 7 [a 12 against a 3]\n2. #9, since 5 is weak", [7, 9]),
        ("Selected: 7, 9 and 2, because I hold 12", [7, 9, 2]),
        ("Selected: [7, 9]", [7, 9]),
        ('{"selected": [7, 9]}', [7, 9]),
        ("7, 9", [7, 9]),
        ("Selected: none of them fits a 12", []),
    ],
)
def test_numbers_in_a_reason_are_not_picks(reply, picks):
    assert read_numbers(reply, Field("Selected"), 20) == picks
