"""Action values by rollouts: deal the unseen cards again, try every action, and play on with no model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from random import Random
from typing import NamedTuple, cast

import numpy as np

from agentpro.core.agent import Bot, draw
from agentpro.core.errors import GameError, InputError
from agentpro.core.game import MOST_TURNS, Game, Simulation, replay
from agentpro.core.records import Hand, Observation, normalised
from agentpro.core.seeds import derive
from agentpro.core.sync import Workers, together
from agentpro.core.table import Table, known_strategies
from agentpro.learners.tally.values import Sample

_HANDS_PER_JOB = 50


class FrequencyBot(Bot):
    """Stands in for an opponent that cannot be simulated, and makes each choice as often as that did.

    It is fitted to public actions alone, since the learner never saw most of that opponent's cards.
    """

    name = "stand-in"
    ignores_its_cards = True

    def __init__(self, seen: Sequence[tuple[tuple[str, ...], str]]) -> None:
        self._counts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for legal, action in seen:
            self._counts[legal][action] += 1

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        legal, seen = observation.legal, self._counts[observation.legal]
        return {action: (seen[action] + 0.5) / (seen.total() + 0.5 * len(legal)) for action in legal}


def simulator_lacks(game: Game) -> list[str]:
    """The methods that the game's env would need for a simulator."""
    state = game.deal(0)
    lacking = {
        "features(self, state)": not state.observe().features,
        "redeal(self, seat, random)": not isinstance(state, Simulation) or not state.can_redeal,
    }
    return [method for method, lacks in lacking.items() if lacks]


def require_features(game: Game, *, redeals: bool) -> None:
    """Refuse a game whose hands cannot be tallied or, with `redeals`, simulated."""
    missing = [method for method in simulator_lacks(game) if redeals or method.startswith("features")]
    if missing:
        raise InputError(
            f"{game.name} cannot be {'dealt again' if redeals else 'tallied'}. "
            f"Add {' and '.join(missing)} to its env (see docs/custom-games.md), or use another method."
        )
    features = game.deal(0).observe().features
    if normalised(features) != features:
        raise InputError(
            f"Rules cannot spell the features of {game.name}. Give its observations as agentpro.View, "
            f"or write them as: {normalised(features)}."
        )


class SimulatorHost(NamedTuple):
    """What a simulator needs of its lab. `true_actions` has, by id, the moves of hands that hid some."""

    count_rollouts: Callable[[int], object] = int
    workers: Workers | None = None
    true_actions: Mapping[str, Sequence[str]] = {}


class Simulator:
    """A model-free copy of a lab's table, in which `player` plays on in the agent's seat.

    Get one from `Lab.simulator`. It values the decisions of any hand that the lab has played.
    """

    def __init__(
        self, table: Table, player: Bot, observed: Sequence[Hand], redeals: int, host: SimulatorHost
    ) -> None:
        self.player = player
        self._redeals = redeals
        self._host = host
        self._advantages: dict[Hashable, dict[str, float]] = {}  # Candidates meet the same decisions.
        self._game = table.game
        opponents = [
            opponent if isinstance(opponent, Bot) else self._stand_in(place, observed)
            for place, opponent in enumerate(table.opponents)
        ]
        self._table = Table(table.game, player, tuple(opponents))

    def __getstate__(self) -> dict[str, object]:
        """A worker gets the table alone, and no way back to the run."""
        return vars(self) | {"_host": SimulatorHost(true_actions=self._host.true_actions)}

    def own_turns(self, hand: Hand) -> Iterator[tuple[Observation, str]]:
        """What the agent saw at each of its turns in a hand, and the action that it took."""
        return self._turns(hand, hand.seat)

    def measure(self, hand: Hand) -> list[Sample]:
        """For each of the agent's decisions in a hand, every legal action's mean payoff in `values`."""
        return self._counted([self._value(hand, turn, state) for turn, state in self._choices(hand)])

    async def samples(self, hands: Sequence[Hand], most: int) -> list[Sample]:
        """Samples for a tally, from the first hands that hold about `most` decisions."""
        decisions = np.cumsum([len(hand.own_decisions) for hand in hands])
        hands = hands[: int(np.searchsorted(decisions, most)) + 1]
        jobs = [hands[first : first + _HANDS_PER_JOB] for first in range(0, len(hands), _HANDS_PER_JOB)]
        if workers := self._host.workers:
            batches = await together(workers.run(self._value_all, job) for job in jobs)
        else:
            batches = [await self._value_all(hands)]
        return self._counted([sample for batch in batches for sample in batch])

    def gain(self, first: Hand, second: Hand) -> float:
        """How much more the agent's play in one hand is worth than in another, on the same deal."""
        pairs = enumerate(zip(self._actions(first), self._actions(second), strict=False))
        parting = next((turn for turn, (ours, theirs) in pairs if ours != theirs), None)
        if parting is None:
            return 0.0
        return self._advantage(first, parting) - self._advantage(second, parting)

    def _stand_in(self, place: int, observed: Sequence[Hand]) -> FrequencyBot:
        """One that plays like the opponent who sits that many places after the agent, counted from 0."""
        seats = self._game.seats
        turns = (turn for hand in observed for turn in self._turns(hand, (hand.seat + 1 + place) % seats))
        return FrequencyBot([(view.legal, action) for view, action in turns])

    def _actions(self, hand: Hand) -> Sequence[str]:
        return self._host.true_actions.get(hand.id) or [decision.action for decision in hand.decisions]

    def _replay(self, hand: Hand) -> Iterator[tuple[Simulation, str]]:
        """Each move of a hand, with the state before it."""
        actions = self._actions(hand)
        return zip(cast(Iterator[Simulation], replay(self._game, hand, actions)), actions, strict=False)

    def _turns(self, hand: Hand, seat: int) -> Iterator[tuple[Observation, str]]:
        return ((state.observe(), action) for state, action in self._replay(hand) if state.actor == seat)

    def _choices(self, hand: Hand) -> Iterator[tuple[int, Simulation]]:
        """The turns at which the agent had a choice, each with its state."""
        for turn, (state, _) in enumerate(self._replay(hand)):
            if state.actor == hand.seat and not hand.decisions[turn].forced:
                yield turn, state

    async def _value_all(self, hands: Sequence[Hand]) -> list[Sample]:
        return [self._value(hand, turn, state) for hand in hands for turn, state in self._choices(hand)]

    def _counted(self, samples: list[Sample]) -> list[Sample]:
        """Tell the lab of the rollouts behind those samples. A certain payoff takes none."""
        tried = sum(len(one.values.keys() - self._game.certain_payoffs(one.features)) for one in samples)
        self._host.count_rollouts(self._redeals * tried)
        return samples

    def _advantage(self, hand: Hand, first_turn: int) -> float:
        """What the agent's actions from that turn on were worth, beyond what the player's would have been."""
        actions, total = tuple(self._actions(hand)), 0.0
        for turn, state in self._choices(hand):
            if turn < first_turn:
                continue
            point = hand.seed, hand.rotation, actions[:turn]
            if point not in self._advantages:
                [valued] = self._counted([self._value(hand, turn, state)])
                values, chances = valued.values, self.player.strategy(state.observe())
                players_value = sum(chance * values[action] for action, chance in chances.items())
                self._advantages[point] = {action: value - players_value for action, value in values.items()}
            total += self._advantages[point][actions[turn]]
        return total

    def _value(self, hand: Hand, turn: int, state: Simulation) -> Sample:
        view = state.observe()
        with self._table.explaining(hand.seed):
            payoffs = self._game.roll_out(partial(self._try_all, state, derive(hand.seed, "redeal", turn)))
        values = dict(zip(view.legal, payoffs.mean(0).tolist(), strict=True))
        return Sample(hand.id, view.features, values, tuple(values))

    def _try_all(self, state: Simulation, seed: int) -> np.ndarray:
        """The payoffs, by re-deal and action. Within a re-deal, all actions meet the same luck."""
        view, random = state.observe(), Random(seed)
        known = known_strategies(self._table.changed(seat=view.seat).players(0), view.seat)
        strategies = [strategy or self.player.strategy for strategy in known]

        def play_on(state: Simulation, view: Observation, action: str, luck: list[float]) -> float:
            """The agent's payoff after that action. `luck` holds each turn's draw, and grows as needed."""
            seat = view.seat
            for turn in range(MOST_TURNS):
                if view.seat == seat and action in (certain := self._game.certain_payoffs(view.features)):
                    return certain[action]
                state.apply(action)
                if state.actor is None:
                    return state.payoffs()[seat]
                if turn == len(luck):
                    luck.append(random.random())
                view = state.observe()
                action = draw(strategies[view.seat](view), luck[turn])
            raise GameError(f"a simulated hand had not ended after {MOST_TURNS} turns")

        payoffs = []
        for world in islice(state.redeals(random, known), self._redeals):
            luck: list[float] = []
            payoffs.append([play_on(world.copy(), view, action, luck) for action in view.legal])
        return np.array(payoffs)
