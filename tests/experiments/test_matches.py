"""Matches, memory and the leaky opponents."""

import asyncio
import io
import re
from dataclasses import dataclass, replace

import pytest
from helpers import ROOT, fill, prompts, records, refusal, stay_in
from small_games import behaviours, game

from agentpro import Decision, ScriptedModel, compare, evaluate, learn, load_game
from agentpro.core import stats
from agentpro.core.sync import wait
from agentpro.games.bots import RandomBot, find_bot
from agentpro.games.cards import DECK, FROM_CODE, spoken
from agentpro.games.solving.walk import game_tree
from agentpro.matches.table import MatchRules, MatchTable

LEDUC = "leduc-holdem"
LEAKS = ["folds-too-much", "calls-too-much", "bluffs-too-much"]


@dataclass(frozen=True)
class Witness:
    """Plays at random, and hands in every memory that it is given."""

    given: list
    name: str = "witness"

    def with_memory(self, memory):
        self.given.append(memory)
        return self

    async def act(self, observation, earlier, seed):
        return Decision(observation.legal[seed % len(observation.legal)])


@dataclass(frozen=True)
class Spy:
    """Plays as another agent does, and hands in every memory that it is given."""

    agent: object
    given: list
    name: str = "spy"

    def with_memory(self, memory):
        self.given.append(memory)
        return self.agent.with_memory(memory)


def one_match(game, agent, opponent, length, seed=0):
    table = MatchTable(game, agent, (opponent,) * (game.seats - 1), seed, rules=MatchRules(length))

    async def hands():
        return [hand async for hand in table.play_in_turn(range(length))]

    return wait(hands())


def remembered(game, length=40, opponent="random"):
    """Each hand of a match but the last, with all that the next hand's memory holds of it, as text."""
    witness = Witness([])
    hands = one_match(game, witness, find_bot(game, opponent), length)
    return [
        (hand, repr(replace(memory, hands=memory.hands[-1:])))
        for hand, memory in zip(hands, witness.given[1:], strict=False)
    ]


def play(name="limit-holdem", **options):
    return evaluate(name, **{"report": False, "adjust": False, **options})


def test_memory_holds_no_holdem_card_that_the_seat_did_not_see():
    showdowns = 0
    for hand, memory in remembered(load_game("limit-holdem", 3), 80, "rule"):
        live = {0, 1, 2} - {made.seat for made in hand.decisions if made.action == "fold"}
        shown = {hand.seat} | (live if len(live) > 1 else set())
        codes = [*hand.cards["board"], *(code for seat in shown for code in hand.cards["holes"][seat])]
        assert {card for card in DECK if spoken([card]) in memory} == {FROM_CODE[code] for code in codes}
        showdowns += len(live) > 1
    assert 0 < showdowns < 79


def test_memory_holds_no_leduc_card_that_was_folded():
    folded = [pair for pair in remembered(game(LEDUC)) if pair[0].decisions[-1].action == "fold"]
    assert folded
    for hand, memory in folded:
        assert re.search(r"P0 held (\w+ of \w+)", hand.revealed)[1] not in memory


def test_memory_holds_no_card_that_another_seat_buried():
    for hand, memory in remembered(load_game(f"{ROOT / 'games' / 'bury.py'}:Bury"), 2):
        burials = hand.decisions[:3]
        assert [made.action in memory for made in burials] == [made.seat == hand.seat for made in burials]


def test_memory_holds_no_move_of_a_game_that_does_not_say_which_are_open():
    for _, memory in remembered(load_game(f"{ROOT / 'games' / 'high_card.py'}:HighCard"), 5):
        assert not re.search("double|check", memory)


def test_the_counts_are_those_of_the_opponents_moves():
    witness = Witness([])
    hands = one_match(game("limit-holdem"), witness, RandomBot(), 30)[:-1]
    counts = witness.given[-1].opponents[0]
    moves = [[(made.seat, made.action) for made in hand.decisions] for hand in hands]
    assert counts.moves["raise"] == sum(played.count((0, "raise")) for played in moves) > 0
    assert (
        counts.after_a_bet["fold"] == sum(played[-2:] == [(1, "raise"), (0, "fold")] for played in moves) > 0
    )
    assert witness.given[-1].winnings == sum(hand.payoff for hand in hands)
    assert list(witness.given[-1].opponents) == [0]


def test_each_match_and_each_rotation_starts_with_an_empty_memory():
    witness = Witness([])
    run = play(agent=witness, match=3, hands=7, rotation="seats", control=False, concurrency=1)
    assert [len(memory.hands) for memory in witness.given] == [0, 1, 2] * 4
    assert [(hand.match, hand.deal) for hand in run.hands()][2:8] == [
        (0, 2),
        (0, 0),
        (0, 1),
        (0, 2),
        (1, 3),
        (1, 4),
    ]


def test_a_model_is_shown_its_memory_and_the_control_is_not():
    model = ScriptedModel(stay_in)
    run = play(model=model, opponents="always-raise", match=4, hands=4, notes=2)
    [notes] = [hand.match_notes for hand in run.hands() if hand.match_notes]
    last = run.call(list(run.hands())[-1].own_decisions[0].calls[0])["messages"][-1]["content"]
    for part in "3 of the 4 hands", "P0: raise ", f"Your notes:\n{notes}", "Hand 3 (", "The hand in play:":
        assert part in last
    assert len(prompts(model, "notes")) == 1
    alone = ScriptedModel(stay_in)
    play(model=alone, opponents="always-raise", hands=4)
    control = [key for hand in run.hands("no-memory") for made in hand.own_decisions for key in made.calls]
    sent = ["\n\n".join(message["content"] for message in run.call(key)["messages"]) for key in control]
    assert sorted(sent) == sorted(prompts(alone))


def test_a_long_match_fits_the_context():
    model = ScriptedModel(stay_in)
    play(
        model=model, opponents="always-call", match=40, hands=40, notes=39, control=False, context_tokens=2048
    )
    assert max(len(request.prompt) for request in model.requests) < 3 * 2048


def test_matches_run_side_by_side_and_resume_to_the_same_hands():
    options = {"opponents": "switches", "match": 4, "hands": 12, "notes": 2}
    waiting, most_at_once = set(), []

    async def slow(request):
        waiting.add(request.seed)
        await asyncio.sleep(0)
        most_at_once.append(len(waiting))
        waiting.remove(request.seed)
        return fill(request)

    whole = play(model=ScriptedModel(slow), out="whole", **options)
    assert max(most_at_once) == 3
    stopped = play(
        model=ScriptedModel(fill), out="parts", max_calls=whole.summary["total_calls"] // 3, **options
    )
    assert stopped.summary["stopped"]
    assert stopped.summary["hands"] % 4 == 0
    resumed = play(model=ScriptedModel(fill), out="parts", concurrency=1, **options)
    assert records(resumed) == records(whole)
    assert resumed.summary["total_calls"] == whole.summary["total_calls"]


def test_the_match_is_the_unit_of_the_interval():
    run = play(LEDUC, agent="random", match=2, hands=60)
    hands = list(run.hands())
    by_match = stats.t_interval(
        [(first.payoff + second.payoff) / 2 for first, second in zip(hands[::2], hands[1::2], strict=True)]
    )
    assert run.summary["payoff"] == pytest.approx(by_match.model_dump())
    assert run.summary["winnings"][-1]["total"]["high"] == pytest.approx(2 * by_match.high)
    assert compare(run, play(LEDUC, agent="always-call", match=2, hands=60))[0]["deals"] == 30
    assert "Too few matches" in play(agent="random", match=3, hands=60).summary["warnings"][0]


@pytest.mark.parametrize("length", [2, 6])
def test_the_allowance_for_rare_hands_counts_hands_and_not_matches(length):
    hands = 30 * length
    options = {"agent": "always-fold", "opponents": "always-raise", "hands": hands, "match": length}
    run, three_hands_of_ten = play(**options), pytest.approx(30 / hands, rel=0.01)
    payoff, winnings = run.summary["payoff"], run.summary["winnings"][-1]["total"]
    assert payoff["high"] - payoff["mean"] == three_hands_of_ten
    assert winnings["high"] == pytest.approx(length * payoff["high"])
    assert compare(run, play(out="again", **options))[0]["difference"]["high"] == three_hands_of_ten


def exact_gain(opponent):
    """By match: what the counting agent's strategy gains in Leduc, exactly, from 30 hands of memory."""
    counter, tree, gains = find_bot(game(LEDUC), "counter"), game_tree(game(LEDUC)), []
    theirs, bot = behaviours(LEDUC, opponent), find_bot(game(LEDUC), opponent)

    def payoff(player):
        return (
            sum(tree.payoff(n, tree.seats[n].behaviour(player.strategy), theirs[1 - n]) for n in (0, 1)) / 2
        )

    for seed in range(3):
        given = []
        one_match(game(LEDUC), Spy(counter, given), bot, 31, seed)
        gains.append(payoff(counter.with_memory(given[-1])) - payoff(counter))
    return gains


@pytest.mark.parametrize("opponent", LEAKS)
def test_counting_pays_against_each_leak(opponent):
    assert sum(exact_gain(opponent)) / 3 > 0.1


def test_counting_gains_nothing_against_the_equilibrium():
    assert max(exact_gain("equilibrium")) < 1e-3


def test_a_run_finds_that_memory_pays(cli):
    players = "--agent counter --opponents folds-too-much"
    shown = cli(f"play limit-holdem {players} --match 15 --hands 450 --no-adjust --no-report")
    assert "With memory, over 30 matches of 15 hands: better." in shown.out


def test_the_switching_bot_changes_its_style_halfway():
    hands = one_match(
        game("limit-holdem"),
        find_bot(game("limit-holdem"), "always-call"),
        find_bot(game("limit-holdem"), "switches"),
        60,
    )
    halves = [
        [made.action for hand in half for made in hand.decisions if made.seat == 0]
        for half in (hands[:30], hands[30:])
    ]
    assert halves[0].count("fold") > 3 * halves[1].count("fold")
    assert halves[1].count("raise") > 3 * halves[0].count("raise")


def test_scoring_again_knows_how_each_opponent_played():
    options = {"agent": "always-call", "opponents": "switches", "match": 4, "hands": 4, "adjust": True}
    before = [hand.adjusted_payoff for hand in play(**options).hands()]
    again = play(scorer=lambda hand: {"place": hand.place}, **options)
    assert [(hand.adjusted_payoff, hand.scores["place"]) for hand in again.hands()] == list(
        zip(before, [1, 2, 3, 4], strict=True)
    )


def test_a_learner_trains_on_single_hands_and_is_tested_in_matches():
    run = learn(LEDUC, method="erl", model=ScriptedModel(fill), train_deals=3, match=2, hands=2, report=False)
    assert [hand.match for hand in run.hands("pool")] == [None] * 3
    assert [hand.place for hand in run.hands()] == [1, 2]


def test_a_person_sees_each_hand_end_before_the_next(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("fold\n"))
    result = cli("play limit-holdem --agent human --opponents always-raise --match 2 --hands 2")
    assert result.err.index("unopposed") < result.err.rindex("Your move") < result.err.index("input ended")


def test_the_dry_run_holds_the_true_count():
    options = {"model": ScriptedModel(fill), "opponents": "rule", "match": 6, "hands": 24, "notes": 2}
    calls = play(dry_run=True, **options).total["calls"]
    assert calls["low"] <= play(**options).summary["total_calls"] <= calls["high"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--notes 3", "Add --match"),
        ("--agent rule --opponents switches", "Add --match"),
        ("--match 1", "match"),
        ("--match 5 --notes 5", "would write none"),
        ("--match 5 --notes 2 --no-memory", "needs memory"),
        ("--match 5 --summarize", "Use --notes"),
    ],
)
def test_options_that_do_not_fit_are_refused(cli, flags, cause):
    assert cause in refusal(cli(f"play limit-holdem {flags}"))


def test_every_seat_that_answers_a_bet_has_a_count_of_it():
    model = ScriptedModel(
        lambda request: f"Action: {'raise' if 'raise' in request.form[-1].choices else 'call'}"
    )
    table = {"opponents": "always-call", "seats": 4, "match": 4, "hands": 4, "control": False}
    evaluate("limit-holdem-standard", model=model, report=False, **table)
    counts = [
        line for line in model.requests[-1].prompt.splitlines() if line.startswith(("P0:", "P1:", "P2:"))
    ]
    assert ["bet" in line for line in counts] == [True] * 3
