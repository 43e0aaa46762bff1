"""The exact solution of one-player Blackjack. It only grades: no learner may import it.

With one deck, a hand is a count of each of the ten card values, from ace (index 0) to ten, and every array
has one entry for each up card, in that order. With an endless deck, a hand is its total and its high aces.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product

import numpy as np

from agentpro.core.agent import Bot
from agentpro.core.records import Hand, Observation, Strategy
from agentpro.core.scorer import Scorer
from agentpro.games.blackjack.rules import POINTS, STANDARD, Rules, count_aces, within
from agentpro.games.blackjack.view import BlackjackView
from agentpro.games.cards import FROM_CODE

Counts = tuple[int, ...]

DECK = np.array([4] * 9 + [16])
_BUST = 22
_NO_CARDS: Counts = (0,) * 10
_MOST_DRAWS = 12

_ENDLESS_DECK = {points: POINTS.count(points) / len(POINTS) for points in sorted(set(POINTS))}


def value_index(card: int) -> int:
    return (POINTS[card] - 1) % 10


def total(hand: Counts) -> tuple[int, bool]:
    hard = sum((value + 1) * count for value, count in enumerate(hand))
    return (hard + 10, True) if hand[0] and hard <= 11 else (hard, False)


def _with(hand: Counts, *values: int) -> Counts:
    return tuple(count + values.count(value) for value, count in enumerate(hand))


def counts_of(cards: Iterable[int]) -> Counts:
    return _with(_NO_CARDS, *map(value_index, cards))


@cache
def _hands() -> list[Counts]:
    """Every hand that has not bust, with more cards before fewer."""
    layers = [{_with(_NO_CARDS, first, second) for first in range(10) for second in range(10)}]
    while layers[-1]:
        left = ((hand, value) for hand in layers[-1] for value in range(10) if hand[value] < DECK[value])
        grown = {_with(hand, value) for hand, value in left}
        layers.append({hand for hand in grown if total(hand)[0] <= 21})
    return [hand for layer in reversed(layers) for hand in sorted(layer)]


def _dealer_draws(up: int, stands: int) -> Iterator[tuple[Counts, int, int]]:
    """Each set of cards the dealer can add: the set, how many orders lead to it, and the final total."""
    drawing = Counter({_NO_CARDS: 1})
    while drawing:
        grown: Counter[Counts] = Counter()
        for drawn, orders in drawing.items():
            for value in range(10):
                if drawn[value] + (value == up) < DECK[value]:
                    grown[_with(drawn, value)] += orders
        drawing = Counter()
        for drawn, orders in grown.items():
            if (reached := total(_with(drawn, up))[0]) >= stands:
                yield drawn, orders, min(reached, _BUST)
            else:
                drawing[drawn] = orders


def _log_falling(counts: np.ndarray) -> np.ndarray:
    """log(n * (n-1) * ... * (n-k+1)) for k from 0 up, along a new last axis."""
    factors = counts[..., None] - np.arange(_MOST_DRAWS)
    logs = np.where(factors > 0, np.log(np.maximum(factors, 1)), -100.0)
    return np.concatenate([np.zeros((*counts.shape, 1)), logs.cumsum(-1)], -1)


@cache
def _standing(stands: int) -> np.ndarray:
    """By hand and up card, the chances of winning and of losing by standing."""
    hands = np.array(_hands())
    totals = np.array([total(hand)[0] for hand in _hands()])[:, None]
    finals = np.arange(_BUST + 1)
    chances = np.zeros((len(hands), 10, 2))
    for up in range(10):
        drawn, orders, reached = map(np.array, zip(*_dealer_draws(up, stands), strict=True))
        left = DECK - hands - np.eye(10)[up]
        # One order's chance is a product of falling factorials, so its log is one matrix product.
        factors = [_log_falling(left), -_log_falling(left.sum(1))[:, None]]
        logs = np.concatenate(factors, 1).reshape(len(hands), -1)
        picks = np.eye(_MOST_DRAWS + 1)[np.column_stack([drawn, drawn.sum(1)])].reshape(len(drawn), -1)
        ends = np.exp(logs @ picks.T) @ (np.eye(_BUST + 1)[reached] * orders[:, None])
        chances[:, up, 0] = (ends * ((finals < totals) | (finals == _BUST))).sum(1)
        chances[:, up, 1] = (ends * ((finals > totals) & (finals != _BUST))).sum(1)
    return chances


def _next_card(hand: Counts) -> np.ndarray:
    """By up card, the chance of drawing each value."""
    left = np.maximum(DECK - hand - np.eye(10), 0)
    return left / left.sum(1, keepdims=True)


def _openings() -> dict[Counts, np.ndarray]:
    """The chance of each first two cards together with each up card."""
    chances: dict[Counts, np.ndarray] = {}
    for first, second in product(range(10), repeat=2):
        hand = _with(_NO_CARDS, first, second)
        chance = DECK[first] / 52 * (DECK[second] - (first == second)) / 51 * (DECK - hand) / 50
        chances[hand] = chances.get(hand, 0) + chance
    return chances


HitChance = Callable[[Counts, np.ndarray, np.ndarray], np.ndarray | float]
"""Given a hand and the (win, lose) chances of hitting and of standing: how often to hit, by up card."""


def solve(hit_chance: HitChance, stands: int = 17) -> tuple[float, float, dict[Counts, np.ndarray]]:
    """A policy's exact payoff and win rate, and the payoff of hitting and of standing in every hand."""
    outcomes: dict[Counts, np.ndarray] = {}
    values = {}
    bust = np.tile([0.0, 1.0], (10, 1))
    for hand, stand in zip(_hands(), _standing(stands), strict=True):
        after = np.array([outcomes.get((*hand[:v], hand[v] + 1, *hand[v + 1 :]), bust) for v in range(10)])
        hit = np.einsum("uv,vuo->uo", _next_card(hand), after)
        chance = np.asarray(hit_chance(hand, hit, stand), dtype=float)[..., None]
        outcomes[hand] = chance * hit + (1 - chance) * stand
        values[hand] = np.array([hit @ [1, -1], stand @ [1, -1]])
    win, lose = np.sum([chance @ outcomes[hand] for hand, chance in _openings().items()], axis=0)
    return float(win - lose), float(win), values


def best_payoff(hand: Counts, hit: np.ndarray, stand: np.ndarray) -> np.ndarray:
    return (hit - stand) @ [1, -1] > 0


@cache
def _optimal(stands: int) -> dict[Counts, np.ndarray]:
    return solve(best_payoff, stands)[2]


def hit_and_stand(cards: Sequence[int], up_card: int, rules: Rules = STANDARD) -> tuple[float, float]:
    """The expected payoff of hitting and then playing optimally, and that of standing."""
    if rules.house:
        return endless_values(*count_aces(cards, rules.limit), POINTS[up_card], rules)
    hit, stand = _optimal(rules.dealer_stands)[counts_of(cards)][:, value_index(up_card)].tolist()
    return hit, stand


def costs(cards: Sequence[int], up_card: int, rules: Rules = STANDARD) -> dict[str, float]:
    """The expected payoff that each action gives up against optimal play."""
    hit, stand = hit_and_stand(cards, up_card, rules)
    return {"hit": max(0.0, stand - hit), "stand": max(0.0, hit - stand)}


class BlackjackRegret(Scorer):
    """Gives each decision its cost against optimal play, and the hand their sum, its regret."""

    lower_is_better = ("regret",)
    oracle = True

    def __init__(self, rules: Rules = STANDARD) -> None:
        self._rules = rules

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        cards = [FROM_CODE[code] for code in hand.cards["hands"][0]]
        up_card = FROM_CODE[hand.cards["dealer"][1]]
        for held, decision in enumerate(hand.decisions, 2):
            decision.cost = costs(cards[:held], up_card, self._rules)[decision.action]
        return {"regret": sum(decision.cost or 0.0 for decision in hand.decisions)}


class OptimalBot(Bot):
    name = "optimal"

    def __init__(self, rules: Rules = STANDARD) -> None:
        self._rules = rules

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        assert isinstance(observation, BlackjackView)
        return {"hit" if costs(observation.hand, observation.up_card, self._rules)["stand"] else "stand": 1.0}


def _draws(total: int, high_aces: int, limit: int) -> Iterator[tuple[int, int, float]]:
    """Each hand that one more card can make, and its chance."""
    for points, chance in _ENDLESS_DECK.items():
        yield *within(total + points, high_aces + (points == 11), limit), chance


@cache
def _dealer_ends(total: int, high_aces: int, rules: Rules) -> dict[int, float]:
    """The chance of each total that a dealer with this hand ends on."""
    if total >= rules.dealer_stands:
        return {total: 1.0}
    ends: dict[int, float] = defaultdict(float)
    for grown, aces, chance in _draws(total, high_aces, rules.limit):
        for end, later_chance in _dealer_ends(grown, aces, rules).items():
            ends[end] += chance * later_chance
    return ends


@cache
def endless_values(total: int, high_aces: int, up_card: int, rules: Rules) -> tuple[float, float]:
    """`hit_and_stand` under house rules. The up card is given by its points."""
    if total > rules.limit:
        return -1.0, -1.0
    dealer_ends = _dealer_ends(up_card, int(up_card == 11), rules)
    stand = sum(chance * rules.payoff(total, end) for end, chance in dealer_ends.items())
    draws = _draws(total, high_aces, rules.limit)
    hit = sum(chance * max(endless_values(grown, aces, up_card, rules)) for grown, aces, chance in draws)
    return hit, stand
