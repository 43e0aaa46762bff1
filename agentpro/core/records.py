"""The plain data that passes between games, agents, scorers and the store: observations, moves and hands."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Protocol

from agentpro.core.errors import GameError

Feature = int | float | bool | str
Features = Mapping[str, Feature]

NET_WINS = "net_wins"
"""The score of a game that names its winners: 1 for a win, 0 for a draw and -1 for a loss."""

MARGIN = "margin_over_others"
"""The score of a game whose payoffs are not centred on zero: the payoff, less the other seats' average."""

SIGNS_OF_WINNING = (NET_WINS, MARGIN, "payoff")
"""A hand is won if the first of these scores that it has is above zero, and lost if it is below."""

TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_BETS = ("bet", "raise", "all")  # The first words of the actions that put more in the pot.


class Observation(Protocol):
    """What one seat knows at its turn. A snapshot: later play never changes it."""

    @property
    def seat(self) -> int: ...

    @property
    def legal(self) -> tuple[str, ...]: ...

    @property
    def text(self) -> str:
        """The situation, as a person could play from it."""

    @property
    def features(self) -> Features:
        """Named facts that lessons can test. Empty if the game has none."""


@dataclass
class View:
    """A ready-made `Observation`, for a game that needs no more than these four fields."""

    seat: int
    legal: tuple[str, ...]
    text: str
    features: Features = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.legal = tuple(self.legal)
        self.features = normalised(self.features)


Strategy = Callable[[Observation], Mapping[str, float]]
"""A way of playing that needs no model: the chance of each action it may take."""


def check_legal(action: str, legal: Sequence[str]) -> None:
    # RLCard turns many illegal actions into other ones without a word.
    if action not in legal:
        raise GameError(f"{action!r} is not legal now; the legal actions are: {', '.join(legal) or 'none'}")


class Encoding(NamedTuple):
    """For a network: `encode` turns an observation into `inputs` float32 numbers.

    An observation's `action_ids` maps its legal actions to numbers below `actions`.
    """

    inputs: int
    actions: int
    encode: Callable[[Any], Any]


@dataclass(frozen=True, slots=True)
class Truth:
    """The true chance of an event, given what a seat knew.

    Attributes:
        cards_only: The chance if all unseen cards are equally likely, whatever has been bet.
        informed: The chance for one who also knows how the bots at the table play. None without bots.
    """

    cards_only: float
    informed: float | None = None

    @property
    def chance(self) -> float:
        """The better informed of the two, which forecasts are graded against."""
        return self.cards_only if self.informed is None else self.informed


@dataclass(slots=True)
class Decision:
    """One move and what led to it. An agent need only give `action`.

    Attributes:
        action: One of the observation's legal actions.
        seat: Who moved.
        situation: What that seat saw, in words.
        notes: What the agent wrote on the way, such as its thoughts and beliefs, by label.
        lessons: The lessons and heuristics that were in its prompt.
        advised: The action of the lesson that it was shown, if any.
        calls: The journal keys of the model calls behind the move.
        fallback: Whether the move stands in for an answer that could not be read.
        forced: Whether it was the only legal move.
        cost: The expected payoff given up against optimal play, where a scorer knows it.
        legal: The actions that it could take. A built-in game leaves out a bot's, as a replay gives them.
        features: The observation's features, which are left out likewise.
        forecasts: The chance, from 0 to 1, that the agent gave for each of the game's questions, by name.
        truths: With `--forecast`, the truth of each question that was asked, or None where it is unknown.
        chances: If the action was drawn at random, the chance that each had. The luck of that draw can then
            be taken out of a Hold'em payoff.
    """

    action: str
    seat: int = 0
    situation: str = ""
    notes: dict[str, str] = field(default_factory=dict)
    lessons: tuple[str, ...] = ()
    advised: str = ""
    calls: tuple[str, ...] = ()
    fallback: bool = False
    forced: bool = False
    cost: float | None = None
    legal: tuple[str, ...] = ()
    features: dict[str, Feature] = field(default_factory=dict)
    forecasts: dict[str, float] = field(default_factory=dict)
    truths: dict[str, Truth | None] = field(default_factory=dict)
    chances: dict[str, float] = field(default_factory=dict)


@dataclass(slots=True)
class Hand:
    """One finished game, as seen by the agent under study, who sat at `seat`.

    Games of one `deal` share their cards, and `rotation` tells them apart. `outcome` holds only what
    that seat saw at the end; `revealed` and `cards` hold everything. Scorers fill in `adjusted_payoff`,
    `regret` and, for any other name, `scores`.

    In a match, `match` is that match's number, `place` counts its hands from 1, and `match_notes` has any
    notes that the agent wrote after this hand.
    """

    deal: int
    seed: int
    seat: int
    payoffs: tuple[float, ...]
    decisions: list[Decision]
    rotation: int = 0
    outcome: str = ""
    revealed: str = ""
    cards: dict[str, Any] = field(default_factory=dict)
    adjusted_payoff: float | None = None
    regret: float | None = None
    id: str = ""
    scores: dict[str, float] = field(default_factory=dict)
    match: int | None = None
    place: int = 0
    match_notes: str = ""

    @property
    def sample(self) -> int:
        """Equal for hands that are one observation to an interval: those of a deal, or of a match."""
        return self.seed if self.match is None else self.match

    @property
    def payoff(self) -> float:
        return self.payoffs[self.seat]

    @property
    def all_scores(self) -> dict[str, float]:
        """Every score that the hand has, by name, starting with its payoff."""
        usual = {"payoff": self.payoff, "adjusted_payoff": self.adjusted_payoff, "regret": self.regret}
        return {name: value for name, value in usual.items() if value is not None} | self.scores

    @property
    def result(self) -> Literal["won", "lost", "drew"]:
        """How the hand went for the agent. With points or places, to win is to beat the other seats."""
        if self.winning_score == 0:
            return "drew"
        return "won" if self.winning_score > 0 else "lost"

    @property
    def winning_score(self) -> float:
        """The score whose sign gives the result: the payoff, unless the game has a better one."""
        return next((self.scores[name] for name in SIGNS_OF_WINNING if name in self.scores), self.payoff)

    @property
    def low_variance_payoff(self) -> float:
        """The payoff with the luck taken out, where the game can do that, and otherwise the payoff."""
        return self.payoff if self.adjusted_payoff is None else self.adjusted_payoff

    @property
    def own_decisions(self) -> list[Decision]:
        """The agent's decisions, less the moves where it had no choice."""
        return [decision for decision in self.decisions if decision.seat == self.seat and not decision.forced]


def facing_a_bet(moves: Sequence[tuple[int, str]]) -> Iterator[bool]:
    """For each seat and action, whether it answers another player's bet or raise.

    >>> list(facing_a_bet([(0, "raise"), (1, "call"), (2, "fold"), (1, "check")]))
    [False, True, True, False]
    """
    settled: set[int] | None = None  # The seats that have moved since the last bet, if there was one.
    for seat, action in moves:
        yield settled is not None and seat not in settled
        if action.lower().replace("_", " ").partition(" ")[0] in _BETS:
            settled = {seat}
        elif settled is not None:
            settled.add(seat)


def normalised(features: Mapping[Any, Any]) -> Features:
    """A game's features, with names and values spelled so that a trigger can hold them.

    >>> normalised({"Top Card": "A♠", "2nd": "Yes", "trump": None})
    {'top_card': 'a_black_spade_suit', '_2nd': True, 'trump': 'none'}
    """
    return {_as_word(str(name)).replace("-", "_"): _as_value(value) for name, value in features.items()}


def _as_value(value: Any) -> Feature:
    plain = value.item() if hasattr(value, "item") else value  # NumPy's scalars.
    if isinstance(plain, int | float):
        return plain
    word = _as_word(str(plain))
    return TRUTHS.get(word, word)


@lru_cache(maxsize=4096)
def _as_word(text: str) -> str:
    spelled_out = re.sub(r"[^\w\s-]", lambda sign: f" {unicodedata.name(sign[0], 'sign')} ", text.lower())
    word = "_".join(spelled_out.lower().split())
    return word if word[:1].isalpha() and word not in ("and", "or") else f"_{word.removeprefix('_')}"
