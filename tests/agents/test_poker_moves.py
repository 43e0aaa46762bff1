"""How models phrase card moves. None means that the model is asked again."""

import pytest

from agentpro import read_action

FACING, FREE = ["call", "raise", "fold"], ["raise", "fold", "check"]
NO_LIMIT = ["fold", "check call", "raise half pot", "raise pot", "all in"]
DOU_DIZHU = ["3", "33", "333", "3334", "3444", "4", "J", "JJ", "TT", "AA", "34567", "BR", "pass"]


@pytest.mark.parametrize(
    "reply",
    [
        "Action: fold 10%, call 60%, raise 30%",
        "Action: fold (0%), call (100%)",
        "Action:\n- fold: 5%\n- call: 25%\n- raise: 70%",
        "Action:\n1. fold 5%\n2. call 95%",
        '{"action": {"fold": 0.0, "call": 0.2, "raise": 0.8}}',
        '{"action": {"fold": 0, "call": 1}}',
        "Action: fold with probability 0.3 and call with probability 0.7",
        "Action: fold 1/3, raise 2/3",
        "Action: raise 70% of the time, otherwise call",
        "Action: 60% call, 40% fold",
    ],
)
def test_a_mixed_strategy_is_not_played_as_its_first_move(reply):
    assert read_action(reply, FACING) is None


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("Action: 3 3", "33"),
        ("Action: J, J", "JJ"),
        ("Action: [3, 3]", "33"),
        ('{"action": ["3", "3", "3"]}', "333"),
        ("Action: 333 with 4", "3334"),
        ("Action: 444 + 3", "3444"),
        ("Action: 4443", "3444"),
        ("Action: 3,4,5,6,7", "34567"),
        ("Action: 10 10", "TT"),
        ("Action: play A and A", "AA"),
        ("Action: R, B", "BR"),
        ("J, J", "JJ"),
        ("Action: 3, a low card", "3"),
        ("Action: 3 at last", "3"),
        ("Action: pass", "pass"),
        ("Action: 4, 4", None),
        ("Action: 33 or JJ", None),
    ],
)
def test_a_list_of_cards_is_one_move(reply, move):
    assert read_action(reply, DOU_DIZHU) == move


@pytest.mark.parametrize(
    ("legal", "reply", "move"),
    [
        (FACING, "Action: raise to 4", "raise"),
        (FACING, "Action: [Raise 4]", "raise"),
        (FACING, "Final Answer: raise 4", "raise"),
        (FACING, '{"action": "call", "raise_amount": 0}', "call"),
        (FACING, "Action: raise 4, fold to a re-raise", "raise"),
        (FACING, "Action: call (70% sure)", "call"),
        (FACING, "raise 4", "raise"),
        (FACING, "Call 2 chips.", "call"),
        (FACING, "<answer>raise to 4</answer>", "raise"),
        (FACING, "\\boxed{call 2}", "call"),
        (FACING, "Action: re-raise", "raise"),
        (FACING, "Action: 3-bet", "raise"),
        (FACING, "Action: four-bet", "raise"),
        (FACING, "Action: call 3-bet", "call"),
        (FACING, "Action: call or 3-bet", None),
        (FACING, "Action: raises", "raise"),
        (FACING, "Action: limp", "call"),
        (FACING, "Action: check/call", "call"),
        (FACING, "Action: shove", None),
        (FREE, "Action: bet 2", "raise"),
        (FREE, "Action: check/call", "check"),
        (FREE, "Action: value bet", "raise"),
        (FREE, "Action: c-bet", "raise"),
        (NO_LIMIT, "Action: check/call", "check call"),
        (NO_LIMIT, "Action: all-in", "all in"),
        (NO_LIMIT, "Action: raise to 10", None),
        (NO_LIMIT, "Action: go all in", "all in"),
        (NO_LIMIT, "Action: allin", "all in"),
        (NO_LIMIT, "Action: shove", "all in"),
        (NO_LIMIT, "Action: bet pot", "raise pot"),
        (NO_LIMIT, "Action: bet half pot", "raise half pot"),
        (NO_LIMIT, "Action: bet 1/2 pot", "raise half pot"),
        (["fold", "check call"], "Action: all in", "check call"),
        (["raise 2", "raise 4"], "raise 6", None),
    ],
)
def test_sizes_and_table_talk(legal, reply, move):
    assert read_action(reply, legal) == move
