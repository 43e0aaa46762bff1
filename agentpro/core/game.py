"""The contract of a game: its rules, its hands in progress, and all else that is particular to it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from pathlib import Path
from random import Random
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, Self, TypeVar, runtime_checkable

from agentpro.core.agent import Agent, Bot
from agentpro.core.dice import Dice
from agentpro.core.errors import GameError, InputError
from agentpro.core.records import Decision, Encoding, Features, Hand, Observation, Strategy
from agentpro.core.scorer import Scorer
from agentpro.forecasts.questions import Quiz

T = TypeVar("T")

MOST_TURNS = 10_000
UNKNOWN_CARD = ""


class State(Protocol):
    """One hand in progress."""

    @property
    def actor(self) -> int | None:
        """The seat to act, or None once the hand is over."""

    def observe(self) -> Observation: ...

    def apply(self, action: str) -> None:
        """Play one of the actor's legal actions."""

    def payoffs(self) -> tuple[float, ...]: ...

    def outcome(self, seat: int | None) -> str:
        """How the hand ended, as `seat` saw it, or with every card shown for None."""

    def cards(self) -> dict[str, Any]:
        """The finished hand's cards as data, for scorers and for `Game.scenes`. It may be empty."""


@runtime_checkable
class Simulation(State, Protocol):
    """A state that can show what other actions would have been worth."""

    can_redeal: bool

    def copy(self) -> Self: ...

    def redeals(self, random: Random, strategies: Sequence[Strategy | None]) -> Iterator[Self]:
        """Endless copies that the actor cannot tell from this one, with the unseen cards dealt again.

        Where a seat's strategy is given, its cards are weighed by how it has acted so far.
        """


class PlayStyle(Protocol):
    """Sums up how an agent played, for the Strategy view of the report page."""

    def add_hand(self, hand: Hand) -> None: ...

    def describe(self) -> dict[str, Any]:
        """What the page draws, as JSON."""


class Spot(NamedTuple):
    """A place on the table: a player's seat, the board, or a pile.

    Attributes:
        cards: Each a code such as "Ah", a rank such as "K", other words such as "red 5", or `UNKNOWN_CARD`.
        hidden: How many of the cards, counted from the first, only their owner may see.
        caption: The words under the cards, such as a total or a number of chips.
        badge: A seat's position or role, or the name of a pile.
        empty: The places left for cards still to come.
    """

    cards: tuple[str, ...] = ()
    hidden: int = 0
    caption: str = ""
    badge: str = ""
    folded: bool = False
    empty: int = 0


class Scene(NamedTuple):
    """The table as the page draws it at one move: a spot for each seat, and those in the `middle`.

    `stage` is such as "Flop". `last_move` tells the move that led here, where its action's name does not.
    """

    seats: tuple[Spot, ...]
    middle: tuple[Spot, ...] = ()
    stage: str = ""
    last_move: str = ""


class Ending(NamedTuple):
    """A finished hand of a user's env: its cards for a replay, and its outcome as a seat saw it."""

    cards: dict[str, Any]
    outcome: Callable[[int | None], str]


class Game:
    """A card game. A subclass sets `name`, `seats` and `rules`, and defines `deal`; the rest is optional.

    Attributes:
        name: What runs and messages call it.
        seats: The number of players.
        rules: The rules in words, which start every prompt.
        unit: What its payoffs count.
        stake: About what a hand that is played out wins or loses, if a tight player plays few out.
            The interval of a payoff allows for such hands, even where a short run has none.
        words: For each feature whose values are words, all of those words.
        meanings: What each feature means, for a model that writes rules, where its name does not say.
        example_bank: A file of finished hands for the analogy flag. Without one, random hands are used.
        constant_actions: Whether every turn offers the same actions. Prompts then list them before the
            situation, in the part that a model can cache.
        rotates_cards: Whether it defines `deal_rotated`, which the paper's rotation needs.
        built_in: Whether its name says all there is to know about it. Other games are also known by
            their code and by a sample of their hands.
        vetted: Whether it is known to repeat by seed and to hide what it should. Others are sampled.
        most_turns: A hand that lasts longer is taken to be stuck, and stops the run.
    """

    name: str
    seats: int
    rules: str = ""
    unit: str = "points"
    stake = 0.0
    words: Mapping[str, Sequence[str]] = MappingProxyType({})
    meanings: Mapping[str, str] = MappingProxyType({})
    example_bank: Path | None = None
    constant_actions = False
    rotates_cards = False
    built_in = False
    vetted = False
    most_turns = MOST_TURNS

    @cached_property
    def family(self) -> str:
        """A policy learned in one game can be played in any other of its family. By default, its name."""
        return self.name

    def deal(self, seed: int) -> State:
        """A new hand. All of its chance must come from `seed`."""
        raise NotImplementedError

    def deal_rotated(self, seed: int, shift: int) -> State:
        """The same hand, with everyone's cards passed `shift` seats along."""
        raise NotImplementedError

    def roll_out(self, rollouts: Callable[[], T]) -> T:
        """Run a batch of simulated hands. A game may try a quicker way first, and so call it twice."""
        return rollouts()

    def action_names(self) -> Sequence[str] | None:
        """Every action that can ever be legal, or None if they cannot be listed."""
        return None

    def certain_payoffs(self, features: Features) -> Mapping[str, float]:
        """The payoff of each action that leaves nothing to chance, such as a fold. It is never explored."""
        return {}

    def bots(self) -> Mapping[str, Agent | Callable[[], Agent]]:
        """The game's own opponents by name: each an agent, or a class or function that makes one."""
        return {}

    def bot_files(self) -> Mapping[str, Callable[[Path], Agent]]:
        """The game's own opponents that can be loaded as `name@FILE`, each by a function of that path."""
        return {}

    def scorers(self) -> Sequence[Scorer]:
        """The scorers that every hand of the game gets."""
        return ()

    def sound_advice(self) -> str:
        """A strategy in words that is known to be nearly optimal, if there is one. No learner is shown it."""
        return ""

    def caveats(self) -> Sequence[str]:
        """Warnings that belong with any result of the game."""
        return ()

    def quiz(self) -> Quiz | None:
        """The questions that `--forecast` asks, if the game has any."""
        return None

    def moves_seen(self, state: Any, seat: int) -> Sequence[tuple[int, str]]:
        """The seat and action of each move that `seat` saw in a finished hand, for a match's counts."""
        return ()

    # Training networks for the game, and solving it.

    def encoding(self) -> Encoding | None:
        """How a network reads the game, if one can."""
        return None

    def deal_with(self, dice: Dice) -> State | None:
        """A new hand, all of whose chance comes from `dice`, so that every deal can be listed.

        None if the game cannot deal so. The hand need only last until the next call.
        """
        return None

    def local_best_response(self, strategy: Strategy) -> Bot | None:
        """A bot that exploits that strategy, for a game too large for an exact best response."""
        return None

    # How the game is shown.

    def scenes(self, hand: Hand) -> list[Scene] | None:
        """The table before each decision and at the end. Without them, a replay shows it in words."""
        return None

    def play_style(self) -> PlayStyle | None:
        """A new, empty summary of how an agent plays, if the game has one."""
        return None

    def strategy_chart(self) -> Any:
        """A new, empty chart with `questions()`, `answer(question, action)` and `describe()`, if any."""
        return None

    def hand_histories(self, hands: Iterable[Hand], names: Sequence[str]) -> Iterator[str] | None:
        """The hands in the PHH format, if the game follows real poker rules. The agent is named first."""
        return None

    # Playing inside an RLCard env that the user runs.

    def observe_env(self, env: Any, state: dict[str, Any]) -> Observation:
        """The acting seat's view of one of the env's states."""
        raise NotImplementedError

    def read_ending(self, env: Any, decisions: Sequence[Decision]) -> Ending:
        """How the env's finished hand ended."""
        raise NotImplementedError


def deal_in_rotation(game: Game, seed: int, rotation: int) -> State:
    """The start of one of a deal's games. Each turn of the seats is followed by a shift of the cards."""
    shift = rotation // game.seats
    return game.deal_rotated(seed, shift) if shift else game.deal(seed)


def replay(game: Game, hand: Hand, actions: Sequence[str] = ()) -> Iterator[State]:
    """A stored hand's state before each decision, and then at its end. It is one object, which moves on.

    `actions` replaces the hand's own, where its record hides some.
    """
    state = deal_in_rotation(game, hand.seed, hand.rotation)
    for action in actions or [decision.action for decision in hand.decisions]:
        yield state
        state.apply(action)
    yield state


def check_seats(name: str, seats: int, least: int, most: int) -> None:
    if not least <= seats <= most:
        span = least if least == most else f"{least} to {most}"
        raise InputError(f"{name} seats {span}, not {seats}. Change --opponents or --seats.")


def checked_payoffs(given: Any, seats: int) -> tuple[float, ...]:
    """A finished hand's payoffs in seat order, from a sequence or from a dict by seat.

    >>> checked_payoffs({1: -2, 0: 2}, seats=2)
    (2.0, -2.0)
    """
    try:
        in_order = [given[seat] for seat in range(len(given))] if isinstance(given, Mapping) else given
        payoffs = () if isinstance(given, Set | str) else tuple(map(float, in_order))
    except (KeyError, TypeError, ValueError):
        payoffs = ()
    if len(payoffs) != seats or not all(map(math.isfinite, payoffs)):
        raise GameError(f"it must give one finite payoff for each seat, not {str(given)[:200]}")
    return payoffs


def never_ending(most_turns: int) -> GameError:
    return GameError(f"the hand had not ended after {most_turns} turns. If it may, raise its `most_turns`")
