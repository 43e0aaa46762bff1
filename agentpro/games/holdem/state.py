"""A hand of Limit Hold'em in progress. RLCard's engine runs the betting and splits the pot.

The cards are kept beside the engine, so that they can be rotated and dealt again.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from random import Random
from typing import Any, NamedTuple, Self

from rlcard.games.limitholdem import Game as RLCardEngine

from agentpro.core.records import Strategy, check_legal
from agentpro.games.cards import DECK, FROM_CODE, FROM_RLCARD, codes, spoken
from agentpro.games.holdem.strength import category, score
from agentpro.games.holdem.view import BOARD_SIZES, HoldemView, Move, describe_betting
from agentpro.games.rlcard import shallow

BIG_BLIND = 2
ODD_CHIP_DRAWS = 2520  # Any number of winners, up to nine, divides it.

_MOST_CANDIDATE_HOLES = 48
_ENOUGH_WEIGHT = 3
_REDEALS_FROM_ONE_RANGE = 4
_SLIP = 0.002  # The weight left to cards with which a known strategy would not have acted so.

HoldemStrategy = Callable[[HoldemView], Mapping[str, float]]
Turns = list[tuple[HoldemView, str]]


class _FixedDraws(NamedTuple):
    """Stands in for the engine's random generator, so that our own seeds decide the deal."""

    small_blind: int = 0
    odd_chip: int = 0

    def shuffle(self, deck: object) -> None:
        """The engine's own cards are never looked at."""

    def randint(self, _low: int, _high: int) -> int:
        return self.small_blind

    def choice(self, winners: list[int]) -> int:
        return winners[self.odd_chip % len(winners)]


class _Engine(RLCardEngine):
    def get_state(self, player: int) -> None:
        """A state is never read from the engine, so none is built."""


@cache
def _new_engine(seats: int, small_blind: int) -> _Engine:
    """An engine with the blinds posted. To copy one is much quicker than to set one up."""
    engine = shallow(_Engine(), num_players=seats, np_random=_FixedDraws(small_blind=small_blind))
    engine.init_game()
    return engine


def _copied(engine: _Engine, odd_chip: int | None = None) -> _Engine:
    """A copy of the engine and, with `odd_chip`, another draw for who gets a split pot's odd chip."""
    judger = engine.judger
    return shallow(
        engine,
        judger=judger if odd_chip is None else shallow(judger, np_random=_FixedDraws(odd_chip=odd_chip)),
        round=shallow(engine.round, raised=engine.round.raised[:]),
        players=[shallow(player) for player in engine.players],
        dealer=shallow(engine.dealer, deck=engine.dealer.deck[:5]),
        public_cards=[],
        history_raise_nums=[0, 0, 0, 0],
    )


class HoldemState:
    can_redeal = True

    def __init__(
        self,
        holes: Sequence[tuple[int, ...]],
        board: Sequence[int],
        small_blind: int,
        *,
        standard: bool = False,
        odd_chip: int = 0,
    ) -> None:
        self.holes, self.board = list(holes), tuple(board)
        self.small_blind, self.standard = small_blind, standard
        self.moves: tuple[Move, ...] = ()
        self.live = tuple(range(len(holes)))
        self._engine = _copied(_new_engine(len(holes), small_blind), odd_chip)
        self._refresh()

    @classmethod
    def from_cards(cls, cards: dict[str, Any], *, standard: bool) -> Self:
        """The start of the hand that ended with these `cards()`."""
        holes = [tuple(FROM_CODE[code] for code in hole) for hole in cards["holes"]]
        board = [FROM_CODE[code] for code in cards["board"]]
        return cls(holes, board, cards["small_blind"], standard=standard)

    @classmethod
    def from_rlcard(cls, state: dict[str, Any]) -> Self:
        """Rebuild a hand from an RLCard state, which omits the seat and street. All seats get its cards."""
        raw, record = state["raw_obs"], state["action_record"]
        seats = len(raw["all_chips"])
        small_blind = int(record[0][0] - 2) % seats if record else raw["all_chips"].index(1)
        hole, board = ([FROM_RLCARD[code] for code in raw[name]] for name in ("hand", "public_cards"))
        return cls([tuple(hole)] * seats, board, small_blind).play(action for _, action in record)

    @property
    def street(self) -> int:
        return self._engine.round_counter

    @property
    def chips(self) -> tuple[int, ...]:
        return tuple([player.in_chips for player in self._engine.players])

    @property
    def shown_board(self) -> tuple[int, ...]:
        # RLCard may deal the next street after the last fold; nobody sees those cards.
        return self.board[: BOARD_SIZES[self.moves[-1].street if len(self.live) == 1 else self.street]]

    def observe(self) -> HoldemView:
        seat = self._engine.game_pointer
        return HoldemView(
            seat, self.legal, self.holes[seat], self.shown_board, self.street,
            self.chips, self.live, self.moves, self.small_blind,
        )  # fmt: skip

    def play(self, actions: Iterable[str]) -> Self:
        for action in actions:
            self.apply(action)
        return self

    def apply(self, action: str) -> None:
        check_legal(action, self.legal)
        seat = self._engine.game_pointer
        self.moves += (Move(self.street, seat, action),)
        if action == "fold":
            self.live = tuple(other for other in self.live if other != seat)
        if self.standard:
            self._step_by_standard_rules(action)
        else:
            self._engine.step(action)
        self._refresh()

    def _step_by_standard_rules(self, action: str) -> None:
        engine, street = self._engine, self.street
        # RLCard waits for as many actions as there are seats, so count the folded seats as having acted.
        folded = 0 if action == "raise" else len(self.holes) - len(self.live)
        engine.round.not_raise_num += folded
        engine.step(action)
        if self.street == street:
            engine.round.not_raise_num -= folded
        else:
            engine.game_pointer = engine.round.game_pointer = self.after_button(self.live)[0]

    def _refresh(self) -> None:
        over = len(self.live) == 1 or self.street == 4
        self.actor: int | None = None if over else self._engine.game_pointer
        legal = [] if over else self._engine.round.get_legal_actions()
        if self.standard and "check" in legal:
            legal.remove("fold")
        self.legal: tuple[str, ...] = tuple(legal)

    def after_button(self, seats: Iterable[int]) -> list[int]:
        """The seats in order from the button's left. Heads-up, the small blind has the button."""
        first = self.small_blind + (len(self.holes) == 2)
        return sorted(seats, key=lambda seat: (seat - first) % len(self.holes))

    def payoffs(self) -> tuple[float, ...]:
        winners, chips = list(self.live), self.chips
        if len(winners) > 1:
            scores = {seat: score(self.holes[seat] + self.board) for seat in self.live}
            winners = [seat for seat in self.live if scores[seat] == max(scores.values())]
        if self.standard or len(winners) == 1:
            share, odd = divmod(sum(chips), len(winners))
            won = [share * (seat in winners) for seat in range(len(chips))]
            won[self.after_button(winners)[0]] += odd
        else:
            flags = [int(seat in winners) for seat in range(len(chips))]
            won = self._engine.judger.split_pots_among_players(chips, flags)
        return tuple([float(gain - paid) / BIG_BLIND for gain, paid in zip(won, chips, strict=True)])

    def payoff_of(self, seat: int) -> float:
        """The seat's payoff, which is known as soon as it has folded."""
        return self.payoffs()[seat] if seat in self.live else -self.chips[seat] / BIG_BLIND

    def outcome(self, seat: int | None) -> str:
        showdown = len(self.live) > 1
        lines = describe_betting(self.moves, seat)
        if self.shown_board:
            lines.append(f"Board: {spoken(self.shown_board)}.")
        for other, hole in enumerate(self.holes):
            who = "You" if other == seat else f"P{other}"
            if showdown and other in self.live:
                lines.append(f"{who} showed {spoken(hole)}: {category(hole + self.board)}.")
            elif seat in (None, other):
                lines.append(f"{who} held {spoken(hole)}.")
        if not showdown:
            lines.append(f"{'You' if self.live[0] == seat else f'P{self.live[0]}'} took the pot unopposed.")
        return "\n".join(lines)

    def cards(self) -> dict[str, Any]:
        holes = [codes(hole) for hole in self.holes]
        return {"holes": holes, "board": codes(self.shown_board), "small_blind": self.small_blind}

    def copy(self) -> Self:
        return shallow(self, _engine=_copied(self._engine), holes=self.holes[:])

    def with_cards(self, holes: Sequence[tuple[int, ...]], board: Sequence[int], odd_chip: int) -> Self:
        """A copy with the same betting, and another deal."""
        return shallow(self, _engine=_copied(self._engine, odd_chip), holes=list(holes), board=tuple(board))

    def redeals(self, random: Random, strategies: Sequence[Strategy | None]) -> Iterator[Self]:
        seat = self._engine.game_pointer
        unseen = [card for card in DECK if card not in self.holes[seat] + self.shown_board]
        turns = self.opponents_turns()
        bots = {other: (turns[other], strategy) for other in turns if (strategy := strategies[other])}
        for number in count():
            if number % _REDEALS_FROM_ONE_RANGE == 0:
                ranges = {other: _range(random, unseen, *known) for other, known in bots.items()}
            twin, left = self.copy(), unseen[:]
            for other, (holes, weights) in ranges.items():
                tries = random.choices(holes, cum_weights=weights, k=8)
                hole = next((hole for hole in tries if hole[0] in left and hole[1] in left), None)
                twin.holes[other] = hole or tuple(random.sample(left, 2))
                left = [card for card in left if card not in twin.holes[other]]
            random.shuffle(left)
            for other in range(len(self.holes)):
                if other != seat and other not in ranges:
                    twin.holes[other] = (left.pop(), left.pop())
            twin.board = (*self.shown_board, *left)[:5]
            yield twin

    def opponents_turns(self) -> dict[int, Turns]:
        """By seat, what each opponent who is still in saw and did."""
        turns: dict[int, Turns] = {}
        replay = type(self)(self.holes, self.board, self.small_blind, standard=self.standard)
        for move in self.moves:
            if move.seat in self.live and move.seat != self.actor:
                turns.setdefault(move.seat, []).append((replay.observe(), move.action))
            replay.apply(move.action)
        return turns


def _range(
    random: Random, unseen: list[int], played: Turns, strategy: Strategy
) -> tuple[list[tuple[int, ...]], list[float]]:
    """An importance sample of the cards that a player may hold, with their cumulative weights."""
    holes, weights = [], [0.0]
    while weights[-1] < _ENOUGH_WEIGHT and len(weights) <= _MOST_CANDIDATE_HOLES:
        holes.append(tuple(random.sample(unseen, 2)))
        weights.append(weights[-1] + likelihood(holes[-1], played, strategy, _SLIP))
    return holes, weights[1:]


def likelihood(hole: tuple[int, ...], played: Turns, strategy: HoldemStrategy, slip: float = 0.0) -> float:
    """The chance that a bot with those cards would have played those turns; about `slip` if it could not."""
    chance = 1.0
    for view, action in reversed(played):  # Its latest moves rule out the most.
        view.hole = hole
        if not (step := strategy(view).get(action, 0.0)):
            return chance * slip
        chance *= step
    return chance
