"""Any RLCard env as a `Game`, with scorers that say who won where its payoffs do not."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from random import Random
from statistics import fmean, pstdev
from typing import Any, TypeVar

import numpy as np

from agentpro.core.dice import Dice
from agentpro.core.errors import GameError
from agentpro.core.game import Ending, Game
from agentpro.core.records import MARGIN, NET_WINS, Decision, Encoding, Features, Hand, Strategy
from agentpro.core.scorer import Scorer, as_scorer
from agentpro.core.seeds import derive
from agentpro.forecasts.questions import Quiz
from agentpro.games.rlcard.audit import Flaw, held_back_moves, only_numbers
from agentpro.games.rlcard.moves import has_hook
from agentpro.games.rlcard.poker import Leduc
from agentpro.games.rlcard.reader import EnvView, Reader, ending_data
from agentpro.games.rlcard.seeding import all_chance_from, without_seeding_steps
from agentpro.games.rlcard.state import EnvState
from agentpro.games.sampling import failures_explained, play_at_random, random_turns, sample_views

T = TypeVar("T")

_SAMPLED_HANDS = 50

_CENTRING_HANDS = 100
_CENTRING_TURNS = 2000  # Fewer hands are played where they are long.
_LARGEST_OFFSET = 0.5  # Of the mean payoff from zero, in standard deviations.


class EnvGame(Game):
    """The game that `sample` plays. `make` builds a fresh env like it from a seed."""

    _has_stray_chance = False

    def __init__(self, name: str, sample: Any, make: Callable[[int], Any], reader: Reader) -> None:
        self._make, self.reader = make, reader
        self.name, self.family = name, reader.family or name
        self.seats = int(sample.num_players)
        self.rules = own_text(sample, "rules") or reader.rules_of(sample)
        self.unit = own_text(sample, "unit") or reader.unit
        self.most_turns = int(getattr(sample, "most_turns", self.most_turns))
        self.words, self.meanings = reader.words, reader.meanings
        self.example_bank = reader.example_bank
        parts = sample, getattr(sample, "game", sample)
        self.vetted = all(type(part).__module__.partition(".")[0] in ("rlcard", "agentpro") for part in parts)

    def deal(self, seed: int) -> EnvState:
        if self.vetted:
            return EnvState(self._make(seed), self.reader)
        with all_chance_from(derive(seed, "make")):
            env = self._make(seed)
        return EnvState(env, self.reader, seed)

    def roll_out(self, rollouts: Callable[[], T]) -> T:
        if not self.vetted and not self._has_stray_chance:
            result, stands = without_seeding_steps(rollouts)
            if stands:
                return result
            self._has_stray_chance = True
        return rollouts()

    def action_names(self) -> Sequence[str] | None:
        """Known only if random play meets every action id, each under a single name."""
        views = (view for seed in range(_SAMPLED_HANDS) for view, _ in random_turns(self, seed))
        named = {(number, name) for view in views for name, number in view.action_ids.items()}
        every_id_once = sorted(number for number, _ in named) == list(range(self._make(0).num_actions))
        return [name for _, name in sorted(named)] if every_id_once else None

    def certain_payoffs(self, features: Features) -> Mapping[str, float]:
        return self.reader.certain_payoffs(self._listing_env, features)

    def bots(self) -> Mapping[str, Any]:
        return {**self.reader.bots(self), **self._from_env("bots", {})}

    def encoding(self) -> Encoding | None:
        return self._encoding

    @cached_property
    def _encoding(self) -> Encoding | None:
        state = self.deal(0)
        if own := self.reader.encoding(state.env):
            return own
        try:
            longest = max(len(view.vector) for view in sample_views(self))
        except (KeyError, TypeError, ValueError):  # Its states have no `obs` of numbers.
            return None
        encode = partial(_seat_and_vector, self.seats, longest)
        return Encoding(self.seats + longest, int(state.env.num_actions), encode) if longest else None

    def deal_with(self, dice: Dice) -> EnvState:
        env = self._listing_env
        dice.cards_dealt = vars(type(env)).get("cards_dealt")  # Not inherited: a subclass may deal more.
        env.np_random = env.game.np_random = dice
        return EnvState(env, self.reader, redeals=False)

    @cached_property
    def _listing_env(self) -> Any:
        """One env for all listed deals, since making an env costs more than playing a hand."""
        return self._make(0)

    def scorers(self) -> Sequence[Scorer]:
        own = [as_scorer(scorer) for scorer in self._from_env("scorers", ())]
        return [*self._scorers_of_winning, *own]

    @cached_property
    def _scorers_of_winning(self) -> list[Scorer]:
        """One that says who won, where the sign of a payoff does not."""
        if has_hook(self._make(0), "winners"):
            return [NetWins()]
        if self.seats == 1:
            return []
        sign_tells_winner = self.reader.sign_tells_winner if self.vetted or self.reader.family else None
        if sign_tells_winner is None:
            try:
                sign_tells_winner = is_centred_on_zero(self)
            except Exception:  # The run will meet the same error, and report it with the seed of its deal.
                return []
        return [] if sign_tells_winner else [Margin()]

    def moves_seen(self, state: EnvState, seat: int) -> Sequence[tuple[int, str]]:
        seen = [move for move in self.reader.moves(state.env) if move.is_shown_to(seat)]
        return [(int(move.seat), self.reader.action_name(state.env, move.action)) for move in reversed(seen)]

    def quiz(self) -> Quiz | None:
        return self._quiz

    @cached_property
    def _quiz(self) -> Quiz | None:
        from agentpro.forecasts.envs import EnvQuiz, LeducQuiz  # It imports this folder.

        if questions := self._from_env("questions", ()):
            return EnvQuiz(questions)
        return LeducQuiz() if type(self._listing_env) is Leduc else None

    def caveats(self) -> Sequence[str]:
        return [*self.reader.caveats, *(" ".join(fault) for fault in self._faults)]

    @cached_property
    def _faults(self) -> list[Flaw]:
        if self.vetted:
            return []
        with failures_explained(self):
            found = only_numbers(self, self.reader), held_back_moves(self, self.reader)
        return [fault for fault in found if fault]

    def observe_env(self, env: Any, state: dict[str, Any]) -> EnvView:
        return self.reader.view(env, state)

    def read_ending(self, env: Any, decisions: Sequence[Decision]) -> Ending:
        outcomes = {seat: self.reader.outcome(env, seat) for seat in (None, *range(self.seats))}
        return Ending(ending_data(env), outcomes.__getitem__)

    def _from_env(self, name: str, default: Any) -> Any:
        """What the env gives under that name, as an attribute or by a method."""
        given = getattr(self._make(0), name, default)
        return given() if callable(given) else given


def own_text(env: Any, name: str) -> str:
    """The env's `rules` or `unit`. Some envs use those names for objects of their own."""
    text = getattr(env, name, "")
    return text if isinstance(text, str) else ""


def _seat_and_vector(seats: int, longest: int, view: Any) -> np.ndarray:
    """The seat, then the env's own vector. Dou Dizhu's differ in length by seat, so they are padded."""
    vector = view.vector
    if len(vector) > longest:
        raise GameError(f"its `obs` grew from {longest} to {len(vector)} numbers; a network needs one size")
    inputs = np.zeros(seats + longest, np.float32)
    inputs[view.seat] = 1
    inputs[seats : seats + len(vector)] = vector
    return inputs


class Margin(Scorer):
    """Scores how much more the agent was paid than the average of the other seats."""

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        others = [payoff for seat, payoff in enumerate(hand.payoffs) if seat != hand.seat]
        return {MARGIN: fmean(hand.payoff - payoff for payoff in others)}


class NetWins(Scorer):
    """Scores 1 if the env named the agent among its `winners`, 0 if it named nobody, and otherwise -1."""

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        winners = hand.cards["winners"]
        return {NET_WINS: (1 if hand.seat in winners else -1) if winners else 0}


def is_centred_on_zero(game: Game) -> bool:
    """Whether random play has a mean payoff near zero, as at poker, and not as for points or places."""
    payoffs: list[float] = []
    random, turns = Random(0), 0
    for seed in range(_CENTRING_HANDS):
        state = game.deal(seed)
        turns += sum(1 for _ in play_at_random(state, random, game.most_turns))
        if state.actor is None:
            payoffs += state.payoffs()
        if turns >= _CENTRING_TURNS:
            break
    if not any(payoffs):
        return True
    has_both_signs = min(payoffs) < 0 < max(payoffs)
    return has_both_signs and abs(fmean(payoffs)) <= _LARGEST_OFFSET * pstdev(payoffs)
