"""The Strategy view (strategy.js, situations.js): an agent's moves by situation, and its habits.

A situation is a trigger over a game's features, as in a tally. The built-in games have a fixed set of them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

from agentpro.core import triggers
from agentpro.core.agent import Agent, Bot
from agentpro.core.errors import InputError
from agentpro.core.records import Decision, Hand, View
from agentpro.core.stats import FEWEST_DEALS
from agentpro.core.text import counted
from agentpro.games import load_game, stored_game
from agentpro.games.bots import find_bot, trivial_bots
from agentpro.games.solving.regret import RegretScorer
from agentpro.learners.tally.situations import find_situations
from agentpro.learners.tally.table import MOST_SITUATIONS
from agentpro.learners.tally.values import Sample
from agentpro.report import words
from agentpro.report.page.packing import HandLink, Json
from agentpro.report.page.records import Records
from agentpro.report.phases import Group
from agentpro.storage.runs import Run

CHARTED_HANDS = 1000  # Of each test. A bot's hands must be replayed for their features.

_LEDUC = "leduc-holdem"
_STRENGTHS = ("90–100", "70–89", "40–69", "0–39")
_ALIKE = 0.95
_ROUNDING = 1e-6
_LEAST_COST = 0.001  # Per hand.

# By the start of a game's name: its axes, each with a title and a trigger for every step along it.
_AXES = {
    "blackjack": [
        {"hard": "soft = no", "soft": "soft = yes"},
        {f"total {total}": f"total = {total}" for total in range(4, 51)},
    ],
    _LEDUC: [
        {"round 1": "board = none", "round 2": "always"},
        {"pair": "pair = yes"} | {card: f"card = {card}" for card in ("king", "queen", "jack")},
        {f"{chips} to call": f"to_call = {chips}" for chips in range(5)},
    ],
    "limit-holdem": [
        {street: f"street = {street}" for street in ("preflop", "flop", "turn", "river")},
        {f"strength {band}": f"strength >= {band.partition('–')[0]}" for band in _STRENGTHS},
    ],
}


class Choice(NamedTuple):
    """One of the agent's decisions, with its features, and its place in its hand."""

    hand: Hand
    turn: int
    decision: Decision


class _Row(NamedTuple):
    """A situation in a chart. `legal` is the set of actions that it is confined to, if it is."""

    title: str
    trigger: triggers.Trigger
    legal: frozenset[str] | None = None

    def holds(self, decision: Decision) -> bool:
        with suppress(KeyError, TypeError):  # A user's game may give other features from turn to turn.
            has_the_actions = self.legal in (None, frozenset(decision.legal))
            return has_the_actions and triggers.matches(self.trigger, decision.features)
        return False


class Play:
    """Sums up the agent's play in one group of hands, as they stream past.

    Attributes:
        choices: Its decisions in the first hands, unless they were played against other opponents.
    """

    def __init__(self, records: Records, group: Group) -> None:
        self.group, self._records = group, records
        self.choices: list[Choice] = []
        self._hands_left = CHARTED_HANDS if group.opponents == records.run.summary["opponents"] else 0
        self._actions: Counter[str] = Counter()
        settings = records.run.settings
        game = stored_game(settings["game"], settings["seats"])
        # A user's changed game may bear a built-in game's name, and yet have no such scores or cards.
        self._style = None if settings.get("game_code") else game.play_style()

    def add_hand(self, hand: Hand) -> None:
        self._actions.update(decision.action for decision in hand.own_decisions)
        if self._hands_left:
            self._hands_left -= 1
            self.choices += [Choice(hand, *choice) for choice in self._records.choices(hand).items()]
        if self._style:
            self._style.add_hand(hand)

    def strategy(self) -> Json:
        """The counts of its moves, and the `style` that the game's `PlayStyle` describes, if it has one."""
        style = self._style.describe() if self._style else None
        for rate in style.get("rates", ()) if style else ():
            rate[-1] = rate[-1] and words.figure(rate[-1], "win_rate")
        actions = dict(self._actions.most_common())
        return {"key": self.group.key, "title": self.group.title, "actions": actions, "style": style}


def situation_charts(records: Records, plays: Sequence[Play]) -> Iterator[Json]:
    """A chart by the game's own situations, and one by the tally's. Each has a column for every test."""
    run, columns = records.run, {play.group.title: play.choices for play in plays if play.choices}
    everything = [choice for choices in columns.values() for choice in choices]
    own = _situations_of_the_game(run)
    last_tally = [row for tally in records.events("tally")[-1:] for row in tally.get("situations", ())]
    tallied = _titled([(row["trigger"], [value["action"] for value in row["values"]]) for row in last_tally])
    layouts = {"Play by situation": own or tallied or _situations_of_the_play(everything)}
    if run.settings["game"].startswith("blackjack") and own:  # It has a chart by total and up card.
        layouts = {}
    if own and tallied:
        layouts["Play in the tally's situations"] = tallied
    if best := _best_responses(run, everything):
        columns["Best response"] = best
    for title, situations in layouts.items():
        grouped = [_grouped(situations, choices) for choices in columns.values()]
        met = [one.title for one in situations if any(one.title in groups for groups in grouped)]
        rows = {name: [_bar(groups.get(name, ())) for groups in grouped] for name in met}
        for bars in rows.values() if best else ():
            del bars[-1]["example"]  # No hand was played by the best response.
        if rows:
            yield {"title": title, "columns": list(columns), "rows": rows}


def _situations_of_the_game(run: Run) -> list[_Row]:
    known = [axes for name, axes in _AXES.items() if run.settings["game"].startswith(name)]
    if not known or run.settings.get("game_code"):
        return []
    situations = []
    for steps in product(*(axis.items() for axis in known[0])):
        titles, conditions = zip(*steps, strict=True)
        situations.append(_Row(", ".join(titles), sum(map(triggers.parse, conditions), ())))
    return situations


def _situations_of_the_play(choices: Sequence[Choice]) -> list[_Row]:
    """The tally's tree, grown on the moves that were made. It splits where the usual move changes."""
    samples = [
        Sample(hand.id, made.features, {action: float(action == made.action) for action in made.legal}, ())
        for hand, _, made in choices
        if made.features
    ]
    groups = find_situations(samples, MOST_SITUATIONS // 2)
    commonest = sorted(groups, key=lambda group: -len(group.samples))[:MOST_SITUATIONS]
    return _titled([(triggers.write(group.trigger), group.legal) for group in commonest])


def _titled(rows: Sequence[tuple[str, Sequence[str]]]) -> list[_Row]:
    """Situations from triggers and legal actions. A title names the actions where the sets differ."""
    has_one_choice = len({frozenset(legal) for _, legal in rows}) == 1
    situations = []
    for when, legal in rows:
        title = when if has_one_choice else f"{when} ({', '.join(sorted(legal))})"
        situations.append(_Row(title, triggers.parse(when), frozenset(legal)))
    return situations


def _grouped(situations: Sequence[_Row], choices: Sequence[Choice]) -> dict[str, list[Choice]]:
    """The choices, by the title of the first situation that holds."""
    groups, titles = defaultdict(list), {}
    for choice in choices:
        seen = choice.decision.legal, repr(choice.decision.features)
        if seen not in titles:
            titles[seen] = next((one.title for one in situations if one.holds(choice.decision)), None)
        if title := titles[seen]:
            groups[title].append(choice)
    return groups


def _bar(choices: Sequence[Choice]) -> Json:
    """How often each action was taken in one situation, and a decision at which the commonest was."""
    moves = dict(Counter(choice.decision.action for choice in choices).most_common())
    usual = (one for one in choices if one.decision.action == next(iter(moves)))
    return {"moves": moves, "example": next((HandLink(one.hand.id, one.turn) for one in usual), None)}


def _best_responses(run: Run, choices: Sequence[Choice]) -> list[Choice]:
    """In Leduc against one of our bots, the same choices as the best response makes them. Otherwise none."""
    is_leduc = run.settings["game"] == _LEDUC and not run.settings.get("game_code")
    if not (choices and is_leduc and "regret" in run.summary):
        return []
    scorer, bot = _leduc_solver(run.summary["opponents"][0])
    if not isinstance(bot, Bot):
        return []
    best: dict[tuple[int, str], Decision] = {}
    for hand, turn, made in (one for one in choices if (one.hand.seat, one.decision.situation) not in best):
        options = [replace(made, action=action, cost=None) for action in (made.action, *made.legal)]
        for option in options:
            earlier = map(copy, hand.decisions[:turn])
            scorer.score(replace(hand, decisions=[*earlier, option]), [bot.strategy] * 2)
        if options[0].cost is None or abs(options[0].cost - (made.cost or 0)) > _ROUNDING:
            return []  # The run had another wording of the game, or a user's bot of the same name.
        best[hand.seat, made.situation] = min(options, key=lambda option: round(option.cost or 0, 6))
    return [one._replace(decision=best[one.hand.seat, one.decision.situation]) for one in choices]


@cache
def _leduc_solver(opponent: str) -> tuple[RegretScorer, Agent | None]:
    game = load_game(_LEDUC)
    with suppress(InputError):  # A user's bot may bear the name of a kind of network.
        return RegretScorer(game), find_bot(game, opponent)
    return RegretScorer(game), None


def habits(run: Run, choices: Sequence[Choice], hands: int) -> Iterator[Json]:
    """The costliest habit in the choices of so many hands, and any likeness to a trivial bot."""
    if costliest := _costliest_habit(run, choices, hands):
        yield costliest
    decisions = [choice.decision for choice in choices if choice.decision.legal]
    for bot in trivial_bots({action for made in decisions for action in made.legal}):
        same = sum(made.action in bot.strategy(View(made.seat, made.legal, "")) for made in decisions)
        if same >= max(FEWEST_DEALS, _ALIKE * len(decisions)) and bot.name != run.summary["agent"]:
            share = f"{same:,} of {len(decisions):,} decisions"
            yield {"text": f"It plays like {bot.name}: the same move in {share}."}


def _costliest_habit(run: Run, choices: Sequence[Choice], hands: int) -> Json | None:
    """The situation and action that gave up the most: by a solver, or in Hold'em against folding.

    Elsewhere there is none, since a lost hand does not show that any move in it was wrong.
    """
    game, is_graded = stored_game(run.settings["game"], run.settings["seats"]), "regret" in run.summary
    situations = _situations_of_the_game(run) or (_situations_of_the_play(choices) if is_graded else [])
    losses: dict[tuple[str, str], dict[str, tuple[float, int]]] = defaultdict(dict)
    for title, group in _grouped(situations, choices).items():
        for hand, turn, made in group:
            over_folding = game.certain_payoffs(made.features).get("fold", hand.payoff) - hand.payoff
            loss = (made.cost or 0) if is_graded else over_folding
            losses[title, made.action].setdefault(hand.id, (loss, turn))
    totals = {habit: sum(loss for loss, _ in by_hand.values()) for habit, by_hand in losses.items()}
    if max(totals.values(), default=0) < _LEAST_COST * max(1, hands):
        return None
    title, action = habit = max(totals, key=totals.__getitem__)
    worst = max(losses[habit], key=losses[habit].__getitem__)
    against = "optimal play" if is_graded else "folding there, luck included"
    text = (
        f"Its costliest habit is “{action}” at “{title}”, in {counted(len(losses[habit]), 'hand')}. "
        f"Over all {hands:,}, that lost {totals[habit] / hands:.3f} {run.summary['unit']} per hand "
        f"against {against}."
    )
    return {"text": text, "example": HandLink(worst, losses[habit][worst][1])}
