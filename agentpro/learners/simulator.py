"""What each action was worth: deal the unseen cards again, try every action, and play on without a model."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from random import Random
from typing import Self, cast

import numpy as np
from scipy.special import stdtrit

from agentpro.agents.prompts import Prompts
from agentpro.core.agent import Bot, draw
from agentpro.core.errors import GameError, InputError
from agentpro.core.game import MOST_TURNS, Game, Simulation
from agentpro.core.observation import Observation, Strategy
from agentpro.core.policy import Policy
from agentpro.core.records import Features, Hand
from agentpro.core.seeds import derive
from agentpro.core.sync import together
from agentpro.core.table import Table, known_strategies
from agentpro.core.triggers import normalised
from agentpro.learners.host import Host, play_and_keep

_EXPLORING = 0.15
_DEALS_PER_JOB = 50
Position = tuple[Simulation, list[Strategy | None]]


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
        """What the chosen action gave up against the best one."""
        return max(self.values.values()) - self.values[self.chosen]

    def in_words(self, prompts: Prompts) -> str:
        """The action that was chosen, and what each was worth."""
        values = (
            f"{action} {value:+.2f} ± {self.margins[action]:.2f}" for action, value in self.values.items()
        )
        return prompts.text("grounded.measured", action=self.chosen, values="; ".join(values))


@dataclass
class Follower(Bot):
    """Follows a policy's lessons. Where none applies it draws any legal action but the `avoided` one."""

    policy: Policy
    avoided: str = ""
    name = "follower"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        legal = observation.legal
        lesson = self.policy.lesson_for(observation.features, legal) if self.policy.lessons else None
        usual = [lesson.action] if lesson else [name for name in legal if name != self.avoided] or legal
        return {name: (name in usual) / len(usual) for name in legal}


@dataclass
class _Explorer(Bot):
    """Plays as another bot does, except for a share of random moves."""

    player: Bot
    name = "follower"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        legal, usual = observation.legal, self.player.strategy(observation)
        return {name: _EXPLORING / len(legal) + (1 - _EXPLORING) * usual.get(name, 0) for name in legal}


class StandIn(Bot):
    """An opponent that we cannot simulate, replaced by how often it made each choice.

    It is fitted to public actions alone, since the learner never saw most of that opponent's cards.
    """

    name = "stand-in"
    ignores_its_cards = True

    def __init__(self, seen: Iterable[tuple[tuple[str, ...], str]]) -> None:
        self._counts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for legal, action in seen:
            self._counts[legal][action] += 1

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        legal, seen = observation.legal, self._counts[observation.legal]
        return {action: (seen[action] + 0.5) / (seen.total() + 0.5 * len(legal)) for action in legal}


def _lacks(game: Game) -> list[str]:
    """The methods that the game would need for a simulator."""
    state = game.deal(0)
    lacking = {
        "features(self, state)": not state.observe().features,
        "redeal(self, seat, random)": not isinstance(state, Simulation) or not state.can_redeal,
    }
    return [method for method, lacks in lacking.items() if lacks]


def can_simulate(game: Game) -> bool:
    """Whether the game has features, and can deal its unseen cards again."""
    return not _lacks(game)


def require_simulator(game: Game) -> None:
    """Refuse a game that cannot be simulated, saying what it lacks."""
    if missing := _lacks(game):
        raise InputError(
            f"Grounded reflection needs a simulator, which {game.name} lacks. "
            f"Add {' and '.join(missing)} to its env (see docs/custom-games.md), "
            "or use another method."
        )
    features = game.deal(0).observe().features
    if normalised(features) != features:
        raise InputError(
            f"Lessons cannot spell the features of {game.name}. Give its observations as agentpro.View, "
            f"or write them as: {normalised(features)}."
        )


class Simulator:
    """A model-free copy of a lab's table, in which `player` plays on in the agent's seat.

    Get one from `Lab.simulator`.
    """

    def __init__(self, table: Table, player: Bot, observed: Sequence[Hand], redeals: int, host: Host) -> None:
        self.player = player
        self._redeals = redeals
        self._host = host
        self._advantages: dict[Hashable, dict[str, float]] = {}  # Candidates meet the same decisions.
        self._table = table  # Enough for `turns`, which only replays hands.
        opponents = tuple(
            opponent if isinstance(opponent, Bot) else self._stand_in(place, observed)
            for place, opponent in enumerate(table.opponents)
        )
        self._table = table.changed(agent=_Explorer(player), opponents=opponents, scorers=())

    def __getstate__(self) -> dict[str, object]:
        """A worker gets the table alone, and no way back to the run."""
        return vars(self) | {"_host": None}

    # Valuing hands that were played

    def on_training_deals(self) -> Self:
        """The simulator for hands from `Lab.train`, which is what it is at first."""
        return self._at(split="train", rotation="none")

    def on_dev_deals(self) -> Self:
        """The simulator for hands that were played on rotated dev deals."""
        return self._at(split="dev", rotation="paper")

    def turns(self, hand: Hand, seat: int) -> Iterator[tuple[Observation, str]]:
        """What a seat saw at each of its turns in a hand, and the action that it took."""
        state, _ = self._restart(hand)
        for decision in hand.decisions:
            if decision.seat == seat:
                yield state.observe(), decision.action
            state.apply(decision.action)

    def own_turns(self, hand: Hand) -> Iterator[tuple[Observation, str]]:
        """The agent's turns in a hand."""
        return self.turns(hand, hand.seat)

    def measure(self, hand: Hand) -> list[Measured]:
        """Value every legal action at each of the agent's decisions in a hand."""
        return [self._measure(hand, turn, *position) for turn, position in self._choices(hand, first_turn=0)]

    def gain(self, first: Hand, second: Hand) -> float:
        """How much more the agent's play in one hand is worth than in another, on the same deal."""
        pairs = enumerate(zip(first.decisions, second.decisions, strict=False))
        parting = next((turn for turn, (ours, theirs) in pairs if ours.action != theirs.action), None)
        if parting is None:
            return 0.0
        return self._advantage(first, parting) - self._advantage(second, parting)

    # Playing hands of its own, on training deals that are kept apart for each `phase`

    async def explore(self, phase: str, decisions: int) -> list[Measured]:
        """Play hands with some random moves, until that many of the agent's decisions are valued."""
        explore, workers = self._at(split=f"train {phase}")._explore, self._host.workers
        jobs = (range(first, first + _DEALS_PER_JOB) for first in count(0, _DEALS_PER_JOB))
        measured: list[Measured] = []
        while len(measured) < decisions:
            if workers:
                running = [workers.run(explore, phase, next(jobs)) for _ in range(2 * workers.count)]
                batches = await together(running)
            else:
                batches = [await explore(phase, next(jobs))]
            if not any(batches):
                raise InputError(f"The agent's seat never has a choice in {self._table.game.name}.")
            measured += [decision for batch in batches for decision in batch]
        return measured[:decisions]

    async def keep(self, phase: str, deals: Sequence[int]) -> None:
        """Store those of the explored hands, so that the report can replay them."""
        await play_and_keep(self._host, self._table.changed(split=f"train {phase}"), deals, phase)

    async def winnings(self, phase: str, hands: int) -> float:
        """What the player wins per hand."""
        table = self._table.changed(split=f"train {phase}", agent=self.player)
        async with aclosing(self._host.hands(table, range(hands))) as playing:
            return sum([hand.payoff async for hand in playing]) / hands

    def _at(self, **changes: str) -> Self:
        twin = copy(self)
        twin._host = self._host
        twin._table = self._table.changed(**changes)
        return twin

    def _stand_in(self, place: int, observed: Sequence[Hand]) -> StandIn:
        """One that plays like the opponent who sits that many places after the agent, counted from 0."""
        seats = self._table.game.seats
        turns = (turn for hand in observed for turn in self.turns(hand, (hand.seat + 1 + place) % seats))
        return StandIn((view.legal, action) for view, action in turns)

    def _restart(self, hand: Hand) -> Position:
        """The hand before its first move, and the strategy in each seat but the agent's."""
        state, players, _ = self._table.start(hand.deal * self._table.games_per_deal + hand.rotation)
        return cast(Simulation, state), known_strategies(players, hand.seat)

    async def _explore(self, phase: str, deals: range) -> list[Measured]:
        hands = [await self._table.play(deal) for deal in deals]
        for hand in hands:
            hand.id = f"{phase}/{hand.deal}"
        return [measured for hand in hands for measured in self.measure(hand)]

    def _advantage(self, hand: Hand, first_turn: int) -> float:
        """What the agent's actions from that turn on were worth, beyond what the player's would have been."""
        actions = tuple(decision.action for decision in hand.decisions)
        total = 0.0
        for turn, (state, known) in self._choices(hand, first_turn):
            point = hand.seed, hand.rotation, actions[:turn]
            if point not in self._advantages:
                values = self._measure(hand, turn, state, known).values
                chances = self.player.strategy(state.observe())
                players_value = sum(chance * values[action] for action, chance in chances.items())
                self._advantages[point] = {action: value - players_value for action, value in values.items()}
            total += self._advantages[point][actions[turn]]
        return total

    def _choices(self, hand: Hand, first_turn: int) -> Iterator[tuple[int, Position]]:
        """Replay a hand, and pause at each of the agent's choices from that turn on."""
        state, known = self._restart(hand)
        for turn, decision in enumerate(hand.decisions):
            if turn >= first_turn and decision.seat == hand.seat and not decision.forced:
                yield turn, (state, known)
            state.apply(decision.action)

    def _measure(self, hand: Hand, turn: int, state: Simulation, known: list[Strategy | None]) -> Measured:
        view, decision = state.observe(), hand.decisions[turn]
        rollouts = partial(self._try_all, state, known, derive(hand.seed, "redeal", turn))
        try:
            payoffs = self._table.game.roll_out(rollouts)
        except Exception as error:
            raise self._table.failure(error, hand.seed) from error
        errors = payoffs.std(0, ddof=1) / np.sqrt(self._redeals)
        values = dict(zip(view.legal, payoffs.mean(0).tolist(), strict=True))
        margins = dict(zip(view.legal, (stdtrit(self._redeals - 1, 0.975) * errors).tolist(), strict=True))
        return Measured(hand.id, decision.situation, view.features, decision.action, values, margins)

    def _try_all(self, state: Simulation, known: Sequence[Strategy | None], seed: int) -> np.ndarray:
        """The payoffs, by re-deal and action. Within a re-deal, all actions meet the same luck."""
        view, random = state.observe(), Random(seed)
        strategies = [strategy or self.player.strategy for strategy in known]
        payoffs = []
        for world in islice(state.redeals(random, known), self._redeals):
            luck: list[float] = []
            ends = [_play_on(world.copy(), action, strategies, luck, random) for action in view.legal]
            payoffs.append([end[view.seat] for end in ends])
        return np.array(payoffs)


def _play_on(
    state: Simulation, action: str, strategies: Sequence[Strategy], luck: list[float], random: Random
) -> tuple[float, ...]:
    """The payoffs after that action. `luck` holds each turn's random draw, and grows as turns need them."""
    for turn in range(MOST_TURNS):
        state.apply(action)
        if (actor := state.actor) is None:
            return state.payoffs()
        if turn == len(luck):
            luck.append(random.random())
        action = draw(strategies[actor](state.observe()), luck[turn])
    raise GameError(f"a simulated hand had not ended after {MOST_TURNS} turns")
