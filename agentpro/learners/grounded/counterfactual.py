"""What each action was worth: deal the unseen cards again, try every action, and play on without a model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random
from typing import cast

import numpy as np
from scipy.special import stdtrit

from agentpro.agents import prompts
from agentpro.core.agent import Bot, draw
from agentpro.core.errors import GameError, InputError
from agentpro.core.game import Game, Simulation
from agentpro.core.observation import Observation, Strategy
from agentpro.core.policy import Policy
from agentpro.core.records import Features, Hand
from agentpro.core.seeds import derive
from agentpro.core.table import MOST_TURNS, Table, known_strategies

_EXPLORING = 0.15


@dataclass(slots=True)
class Measured:
    """A decision, with each action's mean payoff over the re-deals and that mean's 95% margin."""

    hand: str
    situation: str
    features: Features
    chosen: str
    values: dict[str, float]
    margins: dict[str, float]

    @property
    def cost(self) -> float:
        return max(self.values.values()) - self.values[self.chosen]

    @property
    def worth(self) -> str:
        return prompts.measured(
            self.chosen, ((name, value, self.margins[name]) for name, value in self.values.items())
        )

    @property
    def text(self) -> str:
        return f"{self.situation}\n{self.worth}"


@dataclass
class Follower(Bot):
    """Follows the lessons, except for a share of random moves.

    Where no lesson applies it draws any legal action but the `avoided` one.
    """

    policy: Policy
    avoided: str = ""
    exploring: float = 0.0
    name = "follower"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        legal = observation.legal
        lesson = self.policy.lesson_for(observation.features, legal) if self.policy.lessons else None
        usual = [lesson.action] if lesson else [name for name in legal if name != self.avoided] or legal
        share = (1 - self.exploring) / len(usual)
        return {name: self.exploring / len(legal) + share * (name in usual) for name in legal}


class StandIn(Bot):
    """An opponent that we cannot simulate, replaced by how often it made each choice.

    It is fitted to public actions alone, since the learner never saw most of that opponent's cards.
    """

    name = "stand-in"

    def __init__(self, seen: Iterable[tuple[tuple[str, ...], str]]) -> None:
        self._counts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for legal, action in seen:
            self._counts[legal][action] += 1

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        legal, seen = observation.legal, self._counts[observation.legal]
        return {action: (seen[action] + 0.5) / (seen.total() + 0.5 * len(legal)) for action in legal}


class Simulator:
    """A model-free copy of a table, whose stand-ins are fitted to the `observed` hands played at it."""

    def __init__(self, table: Table, player: Follower, observed: Sequence[Hand], redeals: int) -> None:
        opponents = tuple(
            opponent if isinstance(opponent, Bot) else StandIn(choices(table, observed, seat))
            for seat, opponent in enumerate(table.opponents)
        )
        self.table = table.changed(
            agent=replace(player, exploring=_EXPLORING), opponents=opponents, scorers=()
        )
        self._known = known_strategies([*opponents, self.table.agent], len(opponents))
        self._strategies = cast(list[Strategy], [*self._known[:-1], player.strategy])
        self.player, self._redeals = player, redeals

    @staticmethod
    def require(game: Game) -> None:
        """Refuse a game that cannot be simulated, saying what it lacks."""
        state = game.deal(0)
        lacks = {
            "features(self, state)": not state.observe().features,
            "redeal(self, seat, random)": not isinstance(state, Simulation) or not state.can_redeal,
        }
        if missing := [method for method, lacking in lacks.items() if lacking]:
            raise InputError(
                f"Grounded reflection needs a simulator, which {game.name} lacks. "
                f"Add {' and '.join(missing)} to its env (see docs/custom-games.md), "
                "or use another method."
            )

    def measure(self, hand: Hand) -> list[Measured]:
        """Value each of the agent's decisions in a hand that was played at this table."""
        state = cast(Simulation, self.table.start(hand.deal)[0])
        measured = []
        for turn, decision in enumerate(hand.decisions):
            if decision.seat == hand.seat and not decision.forced:
                view = state.observe()
                try:
                    payoffs = self._try_all(state, view, Random(derive(hand.seed, "redeal", turn)))
                except Exception as error:
                    raise self.table.failure(error, hand.seed) from error
                margins = stdtrit(self._redeals - 1, 0.975) * payoffs.std(0, ddof=1) / np.sqrt(self._redeals)
                by_action = (
                    dict(zip(view.legal, row.tolist(), strict=True)) for row in (payoffs.mean(0), margins)
                )
                measured.append(
                    Measured(hand.id, decision.situation, view.features, decision.action, *by_action)
                )
            state.apply(decision.action)
        return measured

    async def explore(self, phase: str, deals: range) -> list[Measured]:
        """Play those deals without a model, and value every decision met."""
        hands = [await self.table.play(deal) for deal in deals]
        for hand in hands:
            hand.id = f"{phase}/{hand.deal}"
        return [measured for hand in hands for measured in self.measure(hand)]

    def _try_all(self, state: Simulation, view: Observation, random: Random) -> np.ndarray:
        """The payoffs, by re-deal and action. Within a re-deal, all actions meet the same luck."""
        payoffs = []
        for world in islice(state.redeals(random, self._known), self._redeals):
            luck: list[float] = []
            payoffs.append(
                [self._play_on(world.copy(), action, view.seat, luck, random) for action in view.legal]
            )
        return np.array(payoffs)

    def _play_on(self, state: Simulation, action: str, seat: int, luck: list[float], random: Random) -> float:
        for turn in range(MOST_TURNS):
            state.apply(action)
            if (actor := state.actor) is None:
                return state.payoffs()[seat]
            if turn == len(luck):
                luck.append(random.random())
            action = draw(self._strategies[actor](state.observe()), luck[turn])
        raise GameError(f"a simulated hand had not ended after {MOST_TURNS} turns")


def choices(table: Table, hands: Sequence[Hand], seat: int) -> Iterable[tuple[tuple[str, ...], str]]:
    """The legal actions at each of a seat's turns, and the one it took."""
    for hand in hands:
        state = table.start(hand.deal)[0]
        for decision in hand.decisions:
            if decision.seat == seat:
                yield state.observe().legal, decision.action
            state.apply(decision.action)
