"""RLCard's poker envs: their rules, words and scenes, Leduc's encoding, and No-Limit's side pots."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from random import Random
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from rlcard.envs.leducholdem import LeducholdemEnv
from rlcard.envs.nolimitholdem import NolimitholdemEnv
from rlcard.games import nolimitholdem

from agentpro.core.files import DATA
from agentpro.core.game import Game, Scene
from agentpro.core.records import Encoding
from agentpro.core.text import counted
from agentpro.games.cards import from_rlcard, rlcard_faces
from agentpro.games.holdem import strength
from agentpro.games.holdem.records import poker_scene
from agentpro.games.networks import NETWORK_KINDS, NetworkBot
from agentpro.games.rlcard import shallow
from agentpro.games.rlcard.reader import EnvView, Reader, readable
from agentpro.games.solving.equilibrium import EquilibriumBot
from agentpro.matches.bots import match_bots

_LEDUC_ROUND = 4  # The most moves in one round: check, raise, raise, call.
_RANKS = {"J": "jack", "Q": "queen", "K": "king"}


class Leduc(LeducholdemEnv):
    """RLCard's Leduc Hold'em, able to deal its unseen cards again."""

    cards_dealt = 3  # From the end of the deck. The order of the rest need not be listed.

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config | {"game_num_players": 2})  # RLCard crashes with three.

    def copy_for_rollout(self) -> Self:
        """A copy of a hand in progress. It shares the cards and the generator, which play leaves alone."""
        game = self.game
        game = shallow(
            game,
            dealer=shallow(game.dealer, deck=game.dealer.deck[:]),
            players=[shallow(player) for player in game.players],
            round=shallow(game.round, raised=game.round.raised[:]),
        )
        return shallow(self, game=game, action_recorder=self.action_recorder[:])

    def redeal(self, seat: int, random: Random) -> None:
        opponent, dealer = self.game.players[1 - seat], self.game.dealer
        unseen = sorted([opponent.hand, *dealer.deck], key=str)
        random.shuffle(unseen)
        opponent.hand, *dealer.deck = unseen


def _encode_leduc(view: Any) -> np.ndarray:
    """The private card, the public one, the position and every move. RLCard's vector has only the chips."""
    raw, moves = view.rlcard_state["raw_obs"], view.rlcard_state["action_record"]
    card = raw["hand"][1]
    board = raw["public_card"] and raw["public_card"][1]
    small_blind = moves[0][0] if moves else view.seat
    betting = np.zeros((2, _LEDUC_ROUND, 2))
    round_number = turn = 0
    for _, action in moves:
        betting[round_number, turn, int(action == "raise")] = 1
        turn += 1
        if action != "raise" and turn > 1:
            round_number, turn = round_number + 1, 0
    cards = [*(card == rank for rank in _RANKS), *(board == rank for rank in _RANKS)]
    table = [card == board, small_blind == view.seat, raw["my_chips"] / 4, "call" in view.legal]
    return np.array([*cards, *table, *betting.ravel()], np.float32)


def _live(game: Any) -> list[int]:
    return [seat for seat, player in enumerate(game.players) if readable(player.status) != "folded"]


class PokerReader(Reader):
    sign_tells_winner = True

    def board(self, game: Any) -> Any:
        return game.public_cards

    def shown(self, env: Any, seat: int | None) -> str:
        if own := super().shown(env, seat):
            return own
        showdown = live if len(live := _live(env.game)) > 1 else []
        lines = []
        for other, player in enumerate(env.game.players):
            if other in showdown or seat in (None, other):
                who = "You" if other == seat else f"P{other}"
                lines.append(f"{who} {'showed' if other in showdown else 'held'} {readable(player.hand)}.")
        # RLCard may deal more of the board after the last fold, and nobody sees that.
        return "\n".join([f"Board: {readable(self.board(env.game))}.", *lines] if showdown else lines)

    def _scene(self, env: Any, earlier: Sequence[Scene], hands: Iterable[Any], **more: Any) -> Scene:
        live, chips = _live(env.game), [int(player.in_chips) for player in env.game.players]
        board = earlier[-1].middle[0].cards if len(live) == 1 else rlcard_faces(self.board(env.game))
        holes = list(map(rlcard_faces, hands))
        return poker_scene(holes=holes, chips=chips, live=live, over=env.is_over(), board=board, **more)


class LimitReader(PokerReader):
    """For a changed Limit Hold'em env; the stock one is built in."""

    unit = "big blinds"

    def rules_of(self, env: Any) -> str:
        game = env.game
        return f"""\
The game is Limit Texas Hold'em. The blinds are {game.small_blind} and {game.big_blind}.
Each player has two private cards, and five public cards come on the flop, turn and river, with betting \
before and after. A raise adds {game.raise_amount} chips, or twice that on the turn and river, with at most \
{game.allowed_raise_num} raises a round. "All chips" is what each player has put in. The last player in, or \
the best five-card poker hand, wins the pot."""


class LeducReader(PokerReader):
    unit = "big blinds"
    words = MappingProxyType({"card": tuple(_RANKS.values()), "board": (*_RANKS.values(), "none")})
    meanings = MappingProxyType(
        {
            "board": "jack, queen or king, or none in the first round",
            "pair": "yes or no, whether your card pairs the board",
            "to_call": "the chips that a call costs",
            "pot": "the chips in the pot",
        }
    )
    rules = """\
The game is Leduc Hold'em for two players. Win as many chips as you can; results are counted in big blinds, \
of 2 chips each. The deck has two jacks, two queens and two kings.
Each player gets one private card; the blinds are 1 and 2 chips. A round of betting follows, then one \
public card and a second round. You may check when there is nothing to call, call, raise, or fold and give \
up the pot. A raise is 2 chips in the first round and 4 in the second, with at most two raises a round. An \
opening bet is also called a raise.
If nobody folds, a card that pairs the public card wins the pot, or else the higher card. Equal cards \
split it."""

    def bots(self, game: Game) -> Mapping[str, Any]:
        files = {kind: DATA / f"{kind}-leduc-holdem.safetensors" for kind in NETWORK_KINDS}
        networks = {kind: partial(NetworkBot, kind, file, game) for kind, file in files.items()}
        return {**networks, **match_bots(partial(EquilibriumBot, game), _leduc_strength)}

    def encoding(self, env: Any) -> Encoding | None:
        """A subclass may have other cards or longer rounds than the encoding has room for."""
        stock = type(env) in (Leduc, LeducholdemEnv) and env.game.allowed_raise_num == 2
        return Encoding(inputs=26, actions=4, encode=_encode_leduc) if stock else None

    def board(self, game: Any) -> Any:
        return [game.public_card] if game.public_card else []

    def scene(self, env: Any, earlier: Sequence[Scene]) -> Scene:
        hands = ([player.hand] for player in env.game.players)
        stage = "Second round" if env.game.public_card else "First round"
        return self._scene(env, earlier, hands, board_size=1, big_blind=env.game.big_blind, stage=stage)

    def history(self, env: Any, seat: int | None) -> str:
        """The betting, round by round. A subclass may end its rounds otherwise."""
        if type(env) not in (Leduc, LeducholdemEnv):
            return super().history(env, seat)
        rounds: list[list[str]] = [[]]
        settled = 0  # The players who have acted since the last raise, with the one who made it.
        for move in reversed(list(self.moves(env))):
            if settled == env.num_players:
                rounds, settled = [*rounds, []], 0
            rounds[-1].append(f"you {move.action}" if move.seat == seat else f"P{move.seat} {move.action}s")
            settled = 1 if move.action == "raise" else settled + 1
        named = zip(("First", "Second"), rounds, strict=False)
        return "\n".join(f"{name} round: {', '.join(moves) or 'no move yet'}." for name, moves in named)

    def situation(self, env: Any, state: dict[str, Any]) -> list[str]:
        if type(env) not in (Leduc, LeducholdemEnv):
            return super().situation(env, state)
        facts = self.features(env, state)
        first_to_act = next((move.seat for move in reversed(list(self.moves(env)))), env.get_player_id())
        blind = "small" if first_to_act == env.get_player_id() else "big"
        board = "not dealt yet" if facts["board"] == "none" else facts["board"]
        return [
            f"Your blind: {blind}. Pot: {facts['pot']}. To call: {facts['to_call']}.",
            f"Public card: {board}. Your card: {facts['card']}{', a pair' if facts['pair'] else ''}.",
        ]

    def features(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        raw = state["raw_obs"]
        card, board = raw["hand"][1], (raw["public_card"] or "  ")[1]
        return {
            "card": _RANKS[card],
            "board": _RANKS.get(board, "none"),
            "pair": card == board,
            "to_call": max(raw["all_chips"]) - raw["my_chips"],
            "pot": sum(raw["all_chips"]),
        }

    def certain_payoffs(self, env: Any, features: Mapping[str, Any]) -> Mapping[str, float]:
        if type(env) not in (Leduc, LeducholdemEnv):
            return super().certain_payoffs(env, features)
        paid = (features["pot"] - features["to_call"]) / 2
        return {"fold": -paid / env.game.big_blind}


class StockLeducReader(LeducReader):
    """Remembers its views. Unchanged Leduc has about a thousand, and a simulator meets each many times."""

    def __init__(self) -> None:
        self._views: dict[Hashable, EnvView] = {}

    def view(self, env: Any, state: dict[str, Any]) -> EnvView:
        seen, moves = state["raw_obs"], env.action_recorder[:]
        key = env.get_player_id(), seen["hand"], seen["public_card"], *moves
        if key not in self._views:
            self._views[key] = super().view(env, state)
        return replace(self._views[key], rlcard_state=state | {"action_record": moves})


def _leduc_strength(observation: Any) -> float:
    """The share of the unseen cards that the seat's card is ahead of now, with ties as half."""
    card, board = observation.features["card"], observation.features["board"]
    ranks = list(_RANKS.values())
    unseen = [rank for rank in ranks for _ in range(2 - (card, board).count(rank))]
    own, *others = ((rank == board, ranks.index(rank)) for rank in (card, *unseen))
    return sum((own > other) + (own == other) / 2 for other in others) / len(others)


class NoLimitReader(PokerReader):
    unit = "chips"
    rules = """\
The game is No-Limit Texas Hold'em. {stacks}; the blinds are {blinds}.
Each player has two private cards, and five public cards come on the flop, turn and river, with betting \
before and after. "check call" matches the highest bet, "raise half pot" and "raise pot" put in that many \
chips, "all in" puts in all you have, and "fold" gives up. There is no minimum raise. "All chips" is what \
each player has put in and "stakes" what each has left. The last player in, or the best five-card poker \
hand, wins the pot."""

    def marker(self, env: Any, action: Any) -> Callable[[], dict[str, str]]:
        player = env.game.players[env.get_player_id()]
        street, before = readable(env.game.stage), player.in_chips

        def marks() -> dict[str, str]:
            chips = int(player.in_chips - before)
            return {"street": street, "sequel": f" ({counted(chips, 'chip')})" if chips else ""}

        return marks

    def history(self, env: Any, seat: int | None) -> str:
        """The betting, street by street, with the chips that each move put in."""
        moves = [move for move in self.moves(env) if move.is_known_to(seat)][::-1]
        # In a user's own loop, the moves before our agent's first turn may have no marks.
        streets = groupby(moves, lambda move: move.street or "preflop")
        lines = [f"{street.capitalize()}: {self.told(env, made, seat)}." for street, made in streets]
        return "\n".join(lines) or super().history(env, seat)

    def scene(self, env: Any, earlier: Sequence[Scene]) -> Scene:
        stage = {0: "Preflop", 3: "Flop", 4: "Turn", 5: "River"}[len(env.game.public_cards)]
        return self._scene(env, earlier, (one.hand for one in env.game.players), board_size=5, stage=stage)

    def rules_of(self, env: Any) -> str:
        chips = env.game.init_chips[: env.num_players]
        blinds = f"{env.game.small_blind} and {env.game.big_blind}"
        stacks, sentences = f"Everyone starts with {chips[0]} chips", [self.rules]
        if len(set(chips)) > 1:
            each = ", ".join(f"P{seat} {stack}" for seat, stack in enumerate(chips))
            stacks = f"The players start with these chips: {each}"
            sentences.append("From each other player you can win only as much as you put in yourself.")
        if env.num_players == 2:
            sentences.append("The small blind acts first in every round, after the flop too.")
        return " ".join(sentences).format(stacks=stacks, blinds=blinds)

    def payoffs(self, env: Any) -> Any:
        game = env.game
        live, chips = _live(game), [int(player.in_chips) for player in game.players]
        stock = NolimitholdemEnv.get_payoffs, nolimitholdem.Game.get_payoffs
        has_side_pots = len({chips[seat] for seat in live}) > 1
        if (type(env).get_payoffs, type(game).get_payoffs) != stock or not has_side_pots:
            return super().payoffs(env)
        cards = {seat: from_rlcard(game.players[seat].hand + game.public_cards) for seat in live}
        return pay_pots(chips, {seat: strength.score(cards[seat]) for seat in live}, game.dealer_id)


def pay_pots(chips: Sequence[int], scores: Mapping[int, int], button: int) -> list[int]:
    """Each seat's payoff. `chips` is what it put in, and `scores` ranks the hands that were not folded.

    RLCard ranks the hands once, and so hands the side pots back if the best of them is all in for less.

    >>> pay_pots([10, 50, 80], {0: 3, 1: 2, 2: 1}, button=0)
    [20, 30, -50]
    """
    seats = len(chips)
    payoffs = [-paid for paid in chips]
    below = 0
    for level in sorted(set(chips)):
        payers = [seat for seat in range(seats) if chips[seat] >= level]
        best = max((scores[seat] for seat in payers if seat in scores), default=None)
        # Where all who paid this much have folded, nobody matched it, and it goes back to them.
        winners = [seat for seat in payers if scores.get(seat) == best]
        winners.sort(key=lambda seat: (seat - button - 1) % seats)
        share, odd_chips = divmod((level - below) * len(payers), len(winners))
        for place, seat in enumerate(winners):
            payoffs[seat] += share + (place < odd_chips)
        below = level
    return payoffs
