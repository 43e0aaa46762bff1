"""A control variate for the Hold'em payoff, in the manner of AIVAT (Burch et al., 2018).

The baseline policy is an *imitation*: a model of the agent, fitted to its earlier moves. The agent's expected
payoff is the baseline's, plus the advantage of each move at which it departs from it (Kakade and Langford,
2002). Both are estimated by rollouts against the table's own opponents, with the unseen cards dealt again.
The control variate, or *luck*, is the payoff less their sum.

It has mean zero however poor the baseline is, provided that this was fixed before the cards were dealt. So
the baseline, and the control variate's coefficient, are fitted to earlier deals alone.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random
from statistics import fmean
from typing import TYPE_CHECKING

from agentpro.core.agent import draw
from agentpro.core.records import Decision, Hand, Strategy
from agentpro.core.scorer import FittedScorer
from agentpro.core.seeds import derive
from agentpro.games.cards import DECK
from agentpro.games.holdem.bots import RuleBot
from agentpro.games.holdem.state import ODD_CHIP_DRAWS, HoldemState, HoldemStrategy, Turns, likelihood
from agentpro.games.holdem.view import HoldemView

if TYPE_CHECKING:
    from agentpro.games.holdem.game import Holdem

_ROLLOUT_MOVES = 330  # For each hand, whoever plays it, so that the same play gets the same figure.
_MOVES_IN_A_DEAL = 3  # Dealing takes as long as this many moves.
_MOVES_IN_A_REDEAL = 30
_REDEALS_PER_DEAL = 0.7
_TRIES_AT_A_HOLE = 2
_STRENGTH_BANDS = (0.25, 0.5, 0.7, 0.85, 0.93, 0.98)
_PRIOR_LUCK = 300.0  # In squared big blinds. Until it has seen this much, the weight stays near one.
_MEMORY = 0.995  # The decay rate, per hand, of the regression that gives the weight.
_LEAST_WEIGHT = 0.01

Chances = Mapping[str, float]


class Imitation:
    """A baseline policy: a player's action frequencies in the most alike situations, or else `rule`."""

    def __init__(self) -> None:
        self._rule = RuleBot()
        self._counts: dict[Hashable, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._chances: dict[Hashable, Chances] = {}

    def see(self, view: HoldemView, chances: Chances) -> None:
        for situation in _situations(view, self._rule.strategy(view)):
            counts = self._counts[situation]
            for action, chance in chances.items():
                counts[action] += chance
            total = sum(counts.values())
            self._chances[situation] = {action: count / total for action, count in counts.items()}

    def strategy(self, view: HoldemView) -> Chances:
        usual = self._rule.strategy(view)
        for situation in _situations(view, usual):
            chances = self._chances.get(situation)
            if chances and all(action in view.legal for action in chances):
                return chances
        return usual


def _chances_of(decision: Decision) -> Chances:
    return decision.chances or {decision.action: 1.0}


def _situations(view: HoldemView, usual: Chances) -> tuple[Hashable, ...]:
    """The kinds of situation that this is one of, from the narrowest. `usual` is what `rule` does in it."""
    band = bisect(_STRENGTH_BANDS, view.strength)
    [action] = usual
    return (view.legal, action, view.street > 0, band), (view.legal, action), action, view.legal, "any"


@dataclass(frozen=True)
class _Departure:
    """The total variation distance of a move from the baseline's: `size` went from `fewer` to `more`."""

    size: float
    more: Chances
    fewer: Chances

    @classmethod
    def of(cls, made: Chances, imitated: Chances) -> "_Departure":
        gaps = {action: made.get(action, 0.0) - imitated.get(action, 0.0) for action in {**made, **imitated}}
        size = sum(gap for gap in gaps.values() if gap > 0)
        more = {action: gap / size for action, gap in gaps.items() if gap > 0}
        fewer = {action: -gap / size for action, gap in gaps.items() if gap < 0 < size}
        return cls(size if fewer else 0.0, more, fewer)


class _Weight:
    """The control variate's coefficient: payoff regressed on luck, with recent hands weighted more."""

    def __init__(self) -> None:
        self.value = 1.0
        self._hands = self._payoff = self._luck = self._product = self._square = 0.0

    def see(self, payoff: float, luck: float) -> None:
        self._hands = _MEMORY * self._hands + 1
        self._payoff = _MEMORY * self._payoff + payoff
        self._luck = _MEMORY * self._luck + luck
        self._product = _MEMORY * self._product + payoff * luck
        self._square = _MEMORY * self._square + luck**2
        covariation = self._product - self._payoff * self._luck / self._hands
        best = (covariation + _PRIOR_LUCK) / (self._square + _PRIOR_LUCK)
        self.value = min(1.0, max(_LEAST_WEIGHT, best))


class LuckRemover(FittedScorer):
    """Gives a hand its adjusted payoff. An opponent whose strategy is unknown is imitated as the agent is."""

    removes_luck = True

    def __init__(self, game: "Holdem") -> None:
        self._game = game
        self._imitations = [Imitation() for _ in range(game.seats)]  # From the agent's seat on.
        self._weight = _Weight()
        self._hands, self._moves, self._departures = 1, 15, 1.0  # A first guess, for the budget.

    def unfitted(self) -> "LuckRemover":
        remover = LuckRemover(self._game)
        remover._weight.value = _LEAST_WEIGHT  # On the first deal, the imitation is a mere guess.
        return remover

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        luck = hand.payoff - self._expected_payoff(hand, strategies)
        return {"adjusted_payoff": hand.payoff - self._weight.value * luck}

    def fit(self, deal: Sequence[tuple[Hand, Sequence[Strategy | None]]]) -> None:
        weight = self._weight.value
        for hand, strategies in deal:
            self._weight.see(hand.payoff, luck=(hand.payoff - hand.low_variance_payoff) / weight)
            self._hands += 1
            for state, decision in self._turns(hand):
                self._moves += 1
                if strategies[decision.seat] is None:
                    view, imitation = state.observe(), self._imitation(decision.seat, hand)
                    self._departures += _Departure.of(_chances_of(decision), imitation.strategy(view)).size
                    imitation.see(view, _chances_of(decision))

    def _expected_payoff(self, hand: Hand, strategies: Sequence[Strategy | None]) -> float:
        players = [known or self._imitation(seat, hand).strategy for seat, known in enumerate(strategies)]
        rollouts = _Rollouts(players, hand.seat, Random(derive(hand.seed, "luck", hand.rotation)))
        deals = self._deals_within_budget()
        expected = fmean(rollouts.new_hand(self._game) for _ in range(max(1, round(deals))))

        bots_turns: dict[int, Turns] = {seat: [] for seat, known in enumerate(strategies) if known}
        for state, decision in self._turns(hand):
            view = state.observe()
            if view.seat in bots_turns:
                bots_turns[view.seat].append((view, decision.action))
            else:
                departure = _Departure.of(_chances_of(decision), players[view.seat](view))
                expected += rollouts.advantage(state, bots_turns, departure, _REDEALS_PER_DEAL * deals)
        return expected

    def _deals_within_budget(self) -> float:
        """It rests on earlier hands, since a count that depended on this hand's cards would bias the mean."""
        moves_in_a_hand = _MOVES_IN_A_DEAL + self._moves / self._hands
        redeals = _REDEALS_PER_DEAL * self._departures / self._hands
        return _ROLLOUT_MOVES / (moves_in_a_hand + redeals * _MOVES_IN_A_REDEAL)

    def _imitation(self, seat: int, hand: Hand) -> Imitation:
        return self._imitations[(seat - hand.seat) % len(self._imitations)]

    def _turns(self, hand: Hand) -> Iterator[tuple[HoldemState, Decision]]:
        """Each move with the state before it, until the agent's payoff is settled."""
        state = HoldemState.from_cards(hand.cards, standard=self._game.standard)
        for decision in hand.decisions:
            if hand.seat not in state.live:
                return
            yield state, decision
            state.apply(decision.action)


@dataclass(frozen=True)
class _Rollouts:
    """Plays hands among the known opponents and the imitations, and gives the payoff of the agent's seat."""

    players: Sequence[HoldemStrategy]
    seat: int
    random: Random

    def new_hand(self, game: "Holdem") -> float:
        return self._play_out(game.deal(self.random.getrandbits(53)), self.random)

    def advantage(
        self, state: HoldemState, bots_turns: Mapping[int, Turns], departure: _Departure, redeals: float
    ) -> float:
        """A departure's advantage. A whole one gets about that many re-deals, and a slight one fewer."""
        count = int(departure.size * redeals + self.random.random())
        total = 0.0
        for twin in islice(self._redeals(state, bots_turns), count):
            seed = self.random.getrandbits(53)  # Both ways meet the same draws.
            for sign, chances in (1, departure.more), (-1, departure.fewer):
                after = twin.copy().play([draw(chances, self.random.random())])
                total += sign * self._play_out(after, Random(seed))
        return total / redeals

    def _play_out(self, state: HoldemState, random: Random) -> float:
        while state.actor is not None and self.seat in state.live:
            state.apply(draw(self.players[state.actor](state.observe()), random.random()))
        return state.payoff_of(self.seat)

    def _redeals(self, state: HoldemState, bots_turns: Mapping[int, Turns]) -> Iterator[HoldemState]:
        """The state with the rest of the board dealt again, and the bots' cards as their moves allow.

        This is a Metropolis chain. It starts from the real cards, which are themselves such a deal, so every
        step is a fair one. Other players keep their cards, since what their moves say of them is unknown.
        """
        random, holes, board = self.random, list(state.holes), state.shown_board
        live_bots = [seat for seat in state.live if seat in bots_turns]
        chances = {seat: likelihood(holes[seat], bots_turns[seat], self.players[seat]) for seat in live_bots}
        while True:
            for seat in live_bots:
                free = _cards_besides(board, *holes[:seat], *holes[seat + 1 :])
                for _ in range(_TRIES_AT_A_HOLE):
                    hole = tuple(random.sample(free, 2))
                    chance = likelihood(hole, bots_turns[seat], self.players[seat])
                    if random.random() * chances[seat] < chance:
                        holes[seat], chances[seat] = hole, chance
            to_come = random.sample(_cards_besides(board, *holes), 5 - len(board))
            yield state.with_cards(holes, (*board, *to_come), odd_chip=random.randrange(ODD_CHIP_DRAWS))


def _cards_besides(*held: Sequence[int]) -> list[int]:
    taken = {card for cards in held for card in cards}
    return [card for card in DECK if card not in taken]
