"""The game of Limit Hold'em."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from random import Random
from types import MappingProxyType
from typing import Any, Self

from agentpro.core.agent import Agent, Bot
from agentpro.core.errors import InputError
from agentpro.core.files import DATA
from agentpro.core.game import Ending, Game, Scene, check_seats
from agentpro.core.records import Decision, Encoding, Features, Hand, Strategy
from agentpro.core.scorer import Scorer
from agentpro.forecasts.questions import Quiz
from agentpro.games.cards import DECK, from_rlcard
from agentpro.games.holdem.bots import CFRBot, RuleBot
from agentpro.games.holdem.encoding import ENCODING
from agentpro.games.holdem.luck import LuckRemover
from agentpro.games.holdem.records import Habits, hand_histories, scene_of
from agentpro.games.holdem.state import BIG_BLIND, ODD_CHIP_DRAWS, HoldemState
from agentpro.games.holdem.view import ACTIONS, STREETS, HoldemView
from agentpro.games.networks import NETWORK_KINDS, NetworkBot
from agentpro.matches.bots import match_bots

_RULES = """\
The game is Limit Texas Hold'em for {seats} players, with unlimited chips. Win as many chips as you can; \
results are counted in big blinds, of 2 chips each.
Each player has two private cards. Five shared board cards come in turn: three on the flop, one on the \
turn, one on the river. There is a round of betting before the flop and after each of these.
The blinds are 1 and 2 chips. A raise adds 2 chips preflop and on the flop, and 4 on the turn and river, \
with at most four raises a round. An opening bet is also called a raise.
You may check when there is nothing to call, call, raise, or fold and give up the pot. {order}
The last player left wins the pot. Otherwise the best five cards out of a player's two and the board win, \
and equal hands split the pot. From low to high: high card, one pair, two pair, three of a kind, straight, \
flush, full house, four of a kind, straight flush."""
_RLCARD_ORDER = (
    "A round ends after {seats} checks or calls in a row, or a raise and {others} more of them. Folds do not "
    "count, so after a fold the others get extra turns, and you may act again after your raise was called. "
    "The player after the last to act opens the next round."
)
_HEADS_UP_ORDER = (
    "A round ends when a raise is called, or when both players have acted and neither has raised. "
    "The player after the last to act opens the next round."
)
_STANDARD_ORDER = (
    "You cannot fold when you can check. A round ends when everyone still in has acted and matched the "
    "last raise. After the flop, the first player after the button opens."
)


class Holdem(Game):
    """Limit Texas Hold'em, by RLCard's order of betting or, with `standard`, by the usual one."""

    example_bank = DATA / "analogies-limit-holdem.json"
    rotates_cards = True
    built_in = vetted = True
    family = "limit-holdem"
    unit = "big blinds"
    stake = 10.0
    words = MappingProxyType(
        {"street": STREETS, "position": ("small_blind", "big_blind", "early", "middle", "button")}
    )
    meanings = MappingProxyType(
        {
            "strength": "the percentage of all hands that yours is ahead of now, 0 to 100",
            "draw": "yes or no, whether you have a straight or flush draw",
            "to_call": "the chips that a call costs",
            "paid": "the chips that you have put in",
            "pot_odds": "the price of a call as a percentage of the pot after it",
            "players": "how many are still in, you included",
            "raises": "the raises by others in this street",
            "all_raises": "the raises by others in this hand",
        }
    )

    def __init__(self, seats: int = 2, *, standard: bool = False) -> None:
        self.name = "limit-holdem-standard" if standard else "limit-holdem"
        check_seats(self.name, seats, 2, 9)
        self.seats, self.standard = seats, standard
        order = _HEADS_UP_ORDER if seats == 2 else _RLCARD_ORDER.format(seats=seats, others=seats - 1)
        self.rules = _RULES.format(seats=seats, order=_STANDARD_ORDER if standard else order)

    @classmethod
    def named(cls, name: str, seats: int | None) -> Self | None:
        """The game whose `name` that is, if it is a Limit Hold'em."""
        if name not in ("limit-holdem", "limit-holdem-standard"):
            return None
        return cls(seats or 2, standard=name.endswith("standard"))

    def deal(self, seed: int) -> HoldemState:
        return self.deal_rotated(seed, 0)

    def deal_rotated(self, seed: int, shift: int) -> HoldemState:
        """The blinds stay where they are."""
        random, seats = Random(seed), self.seats
        cards = random.sample(DECK, 2 * seats + 5)
        dealt_to = [(seat - shift) % seats for seat in range(seats)]
        holes = [(cards[seat], cards[seats + seat]) for seat in dealt_to]
        small_blind, odd_chip = random.randrange(seats), random.randrange(ODD_CHIP_DRAWS)
        return HoldemState(holes, cards[-5:], small_blind, standard=self.standard, odd_chip=odd_chip)

    def action_names(self) -> Sequence[str]:
        return ACTIONS

    def certain_payoffs(self, features: Features) -> Mapping[str, float]:
        return {"fold": -int(features["paid"]) / BIG_BLIND}

    def bots(self) -> Mapping[str, Callable[[], Agent]]:
        bots: dict[str, Callable[[], Agent]] = {"rule": RuleBot}
        size = 2 if self.seats == 2 else 4  # Tables of three or more seats use the four-seat networks.
        for kind in NETWORK_KINDS:
            bots[kind] = partial(NetworkBot, kind, DATA / f"{kind}-limit-holdem-{size}.safetensors", self)
        return {**bots, "cfr": self.cfr_bot, **match_bots(RuleBot, attrgetter("strength"))}

    def cfr_bot(self, file: Path | None = None) -> CFRBot:
        """The shipped `cfr` opponent, or one from a file that train_examples/train_cfr.py wrote."""
        if self.seats != 2:
            raise InputError(f"cfr plays heads-up only, not at {self.seats} seats.")
        if self.standard and not file:
            raise InputError(
                f"cfr is shipped for limit-holdem. For {self.name}, make a table with "
                "train_examples/train_cfr.py --standard, and give it as cfr@FILE."
            )
        return CFRBot(file or DATA / "cfr-limit-holdem.npz", standard=self.standard)

    def bot_files(self) -> Mapping[str, Callable[[Path], Agent]]:
        return {"cfr": self.cfr_bot}

    def encoding(self) -> Encoding:
        return ENCODING

    def local_best_response(self, strategy: Strategy) -> Bot | None:
        from agentpro.exploitability.local_best_response import LocalBestResponse  # It imports this folder.

        return LocalBestResponse(strategy, standard=self.standard) if self.seats == 2 else None

    def scorers(self) -> Sequence[Scorer]:
        return [LuckRemover(self)]

    def moves_seen(self, state: HoldemState, seat: int) -> Sequence[tuple[int, str]]:
        return [(move.seat, move.action) for move in state.moves]

    def quiz(self) -> Quiz:
        from agentpro.forecasts.poker import HoldemQuiz  # It imports this folder.

        return HoldemQuiz()

    def scenes(self, hand: Hand) -> list[Scene] | None:
        if "holes" not in hand.cards:
            return None
        state = HoldemState.from_cards(hand.cards, standard=self.standard)
        return [scene_of(state), *(scene_of(state.play([made.action])) for made in hand.decisions)]

    def play_style(self) -> Habits:
        return Habits(standard=self.standard)

    def hand_histories(self, hands: Iterable[Hand], names: Sequence[str]) -> Iterator[str] | None:
        return hand_histories(hands, names) if self.standard else None

    def observe_env(self, env: Any, state: dict[str, Any]) -> HoldemView:
        return HoldemState.from_rlcard(state).observe()

    def read_ending(self, env: Any, decisions: Sequence[Decision]) -> Ending:
        holes = [from_rlcard(player.hand) for player in env.game.players]
        small_blind = (decisions[0].seat - 2) % len(holes)
        state = HoldemState(holes, from_rlcard(env.game.public_cards), small_blind)
        state.play(decision.action for decision in decisions)
        return Ending(state.cards(), state.outcome)
