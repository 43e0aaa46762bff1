"""Rules and readers for RLCard's envs, as RLCard 1.2.0 plays them."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from types import MappingProxyType
from typing import Any

from rlcard.envs.leducholdem import LeducholdemEnv
from rlcard.envs.nolimitholdem import NolimitholdemEnv
from rlcard.games import nolimitholdem

from agentpro.core.files import DATA
from agentpro.core.game import Game
from agentpro.core.observation import Encoding
from agentpro.core.text import counted
from agentpro.games.blackjack.bots import blackjack_bots
from agentpro.games.blackjack.game import EXAMPLE_BANK, NO_REGRET
from agentpro.games.blackjack.rules import count, standard_text
from agentpro.games.blackjack.view import BlackjackView, describe_end
from agentpro.games.cards import from_rlcard
from agentpro.games.holdem import strength
from agentpro.games.networks import NETWORK_KINDS, NetworkBot
from agentpro.games.rlcard.encoding import LEDUC_ENCODING
from agentpro.games.rlcard.leduc import Leduc
from agentpro.games.rlcard.moves import Move, mark_moves
from agentpro.games.rlcard.reader import EnvView, Reader
from agentpro.games.rlcard.side_pots import pay_pots
from agentpro.games.rlcard.words import readable
from agentpro.games.solving.equilibrium import EquilibriumBot
from agentpro.matches.bots import match_bots

_RANKS = {"J": "jack", "Q": "queen", "K": "king"}


class BlackjackReader(Reader):
    """For a changed Blackjack env; the stock one is built in."""

    unit = "bets"
    family = "blackjack"
    sign_tells_winner = True
    example_bank = EXAMPLE_BANK
    caveats = (NO_REGRET,)

    def bots(self, game: Game) -> Mapping[str, Any]:
        return blackjack_bots(game)

    def rules_of(self, env: Any) -> str:
        return standard_text(decks=getattr(env.game, "num_decks", 1))

    def facts(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        facts = {name: value for name, value in super().facts(env, state).items() if name != "state"}
        total, soft = count(from_rlcard(env.game.players[env.get_player_id()].hand))
        return facts | {"your total": f"{'soft' if soft else 'hard'} {total}"}

    def features(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        view = BlackjackView.from_rlcard(state, env.get_player_id())
        return {**view.features, **super().features(env, state)}

    def shown(self, env: Any, seat: int | None) -> str:
        hand = env.game.players[-1 if seat is None else seat].hand
        return super().shown(env, seat) or describe_end(from_rlcard(hand), from_rlcard(env.game.dealer.hand))


class PokerReader(Reader):
    sign_tells_winner = True

    def board(self, game: Any) -> Any:
        return game.public_cards

    def shown(self, env: Any, seat: int | None) -> str:
        if own := super().shown(env, seat):
            return own
        hands = dict(enumerate(player.hand for player in env.game.players))
        live = [other for other in hands if readable(env.game.players[other].status) != "folded"]
        showdown = live if len(live) > 1 else []
        lines = []
        for other, hand in hands.items():
            if other in showdown or seat in (None, other):
                who = "You" if other == seat else f"P{other}"
                lines.append(f"{who} {'showed' if other in showdown else 'held'} {readable(hand)}.")
        # RLCard may deal more of the board after the last fold, and nobody sees that.
        return "\n".join([f"Board: {readable(self.board(env.game))}.", *lines] if showdown else lines)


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
        networks = {
            kind: partial(NetworkBot, kind, DATA / f"{kind}-leduc-holdem.safetensors", game)
            for kind in NETWORK_KINDS
        }
        return {**networks, **match_bots(partial(EquilibriumBot, game), _leduc_strength)}

    def encoding(self, env: Any) -> Encoding | None:
        """A subclass may have other cards or longer rounds than the encoding has room for."""
        stock = type(env) in (Leduc, LeducholdemEnv) and env.game.allowed_raise_num == 2
        return LEDUC_ENCODING if stock else None

    def board(self, game: Any) -> Any:
        return game.public_card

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
        return "\n".join(
            f"{name} round: {', '.join(moves) or 'no move yet'}."
            for name, moves in zip(("First", "Second"), rounds, strict=False)
        )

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

    def watch(self, env: Any) -> None:
        mark_moves(env, self._street_and_size)

    def _street_and_size(self, env: Any, action: Any) -> Callable[[], dict[str, str]]:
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

    def rules_of(self, env: Any) -> str:
        chips = env.game.init_chips[: env.num_players]
        blinds = f"{env.game.small_blind} and {env.game.big_blind}"
        sentences = [self.rules.format(stacks=_stacks(chips), blinds=blinds)]
        if len(set(chips)) > 1:
            sentences.append("From each other player you can win only as much as you put in yourself.")
        if env.num_players == 2:
            sentences.append("The small blind acts first in every round, after the flop too.")
        return " ".join(sentences)

    def payoffs(self, env: Any) -> Any:
        game = env.game
        live = {
            seat: player for seat, player in enumerate(game.players) if readable(player.status) != "folded"
        }
        pays_as_rlcard = type(env).get_payoffs is NolimitholdemEnv.get_payoffs and (
            type(game).get_payoffs is nolimitholdem.Game.get_payoffs
        )
        if not pays_as_rlcard or len({player.in_chips for player in live.values()}) == 1:
            return super().payoffs(env)
        scores = {
            seat: strength.score(from_rlcard(player.hand + game.public_cards))
            for seat, player in live.items()
        }
        return pay_pots([int(player.in_chips) for player in game.players], scores, game.dealer_id)


def _stacks(chips: list[int]) -> str:
    if len(set(chips)) == 1:
        return f"Everyone starts with {chips[0]} chips"
    return "The players start with these chips: " + ", ".join(f"P{seat} {n}" for seat, n in enumerate(chips))


class UnoReader(Reader):
    sign_tells_winner = True
    rules = """\
The game is UNO for two. The first to empty their hand wins 1 and the other loses 1.
Play a card of the top card's colour, number or symbol, or a wild, naming a colour. A wild draw four may \
be played only when nothing else can. Skip, draw two and wild draw four cost the opponent a turn; reverse \
does not. With no playable card you draw one, which is played at once if it is wild or matches in colour."""

    def label(self, action: Any) -> str:
        if action == "draw":
            return action
        colour = {"r": "red", "g": "green", "b": "blue", "y": "yellow"}[action[0]]
        face = action[2:].replace("_2", " two").replace("_4", " four").replace("_", " ")
        return f"{face} as {colour}" if "wild" in face else f"{colour} {face}"

    def facts(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        raw = state["raw_obs"]
        return {
            "cards held by each player": raw["num_cards"],
            "top card": self._top_card(env),
            "your hand": sorted(self.label(card).split(" as ")[0] for card in raw["hand"]),
        }

    def watch(self, env: Any) -> None:
        mark_moves(env, self._card_played_at_once)

    def _card_played_at_once(self, env: Any, action: str) -> Callable[[], dict[str, str]]:
        """RLCard records only "draw" when it plays the card that was drawn."""
        hand = env.game.players[env.get_player_id()].hand
        held = len(hand)
        return lambda: (
            {"sequel": f", and play {self._top_card(env)}"} if action == "draw" and len(hand) == held else {}
        )

    def _top_card(self, env: Any) -> str:
        """The raw observation keeps a wild card's printed colour, not the one that was named."""
        top = env.game.round.target
        return self.label(f"{top.color}-{top.trait}")


class DouDizhuReader(Reader):
    sign_tells_winner = False
    rules = """\
The game is Dou Dizhu. The landlord plays against two peasants; the side of the first player to empty \
their hand scores 1, and the other 0.
Cards rank 3 4 5 6 7 8 9 T J Q K A 2 B R, where T is ten and B and R are the jokers. The leader plays any \
pattern: a single, a pair, three of a kind or four of a kind with or without extra cards, or a run of \
singles, pairs or threes. The others pass or play a higher set of the same pattern. Four of a kind alone \
is a bomb and beats other patterns; BR beats everything. After two passes the last to play leads again."""

    def label(self, action: Any) -> str:
        return action

    def facts(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        raw = state["raw_obs"]
        return {
            "landlord": f"P{raw['landlord']}",
            "cards held by each player": raw["num_cards_left"],
            "cards the other two hold between them": " ".join(
                sorted(raw["others_hand"], key="3456789TJQKA2BR".index)
            ),
            "your hand": " ".join(raw["current_hand"]),
        }


class MahjongReader(Reader):
    sign_tells_winner = True
    rules = """\
The game is simple Mahjong for four. The first to show four sets, or to hold four sets and a pair, wins 1 \
and the others lose 1; if the wall runs out, nobody scores. \
A set is three or four equal tiles, or a run of three in a suit.
On your turn a tile is drawn for you and you discard one, by naming it. When another player's discard \
matches tiles of yours, you may claim it with pong (three equal) or gong (four equal), or decline with stand.
Do not count on chow (claiming a discard for a run). It is offered only just after a player has declined \
that tile, never to P0, and only if the tile is a 1 or the highest of the run."""

    def label(self, action: Any) -> str:
        return action if isinstance(action, str) else action.get_str().replace("-", " ")

    def moves(self, env: Any) -> Iterator[Move]:
        # A declined claim would tell what the decliner holds.
        return (move for move in super().moves(env) if move.action != "stand")

    def facts(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        raw = state["raw_obs"]
        return {
            **{
                f"sets shown by player {seat}": [[self.label(tile) for tile in tiles] for tiles in sets]
                for seat, sets in raw["players_pile"].items()
            },
            "your tiles": sorted(self.label(tile) for tile in raw["current_hand"]),
        }


def _card(card: Any) -> str:
    return readable(card.suit + card.rank)


def _hand(cards: Any) -> list[str]:
    return [
        _card(card) for card in sorted(cards, key=lambda card: (card.suit, "A23456789TJQK".index(card.rank)))
    ]


class GinRummyReader(Reader):
    sign_tells_winner = False
    rules = """\
The game is Gin Rummy for two, with ten cards each. Form melds: three or four of a rank, or a run of three \
or more in a suit, ace low. Cards outside melds are deadwood: ace 1, court cards 10, others their number.
On your turn draw a card or pick up the top discard, then discard one. With 10 or less deadwood you may \
knock, which scores 0.2; with none you may declare gin, which scores 1. Anyone who does neither scores \
minus their deadwood divided by 100."""

    def label(self, action: Any) -> str:
        text = str(action).replace("_", " ")
        return f"{text.split()[0]} {_card(action.card)}" if hasattr(action, "card") else text

    def facts(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        table, seat = env.game.round, env.get_player_id()
        return {
            "discards, top last": [_card(card) for card in table.dealer.discard_pile],
            "cards in the stock": len(table.dealer.stock_pile),
            "cards the opponent picked up": _hand(table.players[1 - seat].known_cards),
            "your hand": _hand(table.players[seat].hand),
        }


class BridgeReader(Reader):
    sign_tells_winner = False
    rules = """\
The game is Bridge. P0 and P2 are partners against P1 and P3.
Bid a level and a suit (C, D, H, S, or NT for no trumps), pass, double (dbl) or redouble (rdbl); three \
passes end the bidding. The last bid is the contract, to take its level plus six tricks. In the play, \
follow suit if you can; the highest trump, or else the highest card of the suit led, takes the trick. \
The dummy's cards are shown, and the dummy chooses its own plays.
A side that makes its contract scores the tricks it promised plus 2, or else minus the tricks it fell \
short. The defenders score the tricks they took."""

    def label(self, action: Any) -> str:
        return _card(action.card) if hasattr(action, "card") else str(action)

    def facts(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        table = env.game.round
        facts: dict[str, Any] = {}
        if table.is_bidding_over():
            dummy = table.get_dummy()
            facts["contract"] = f"{table.contract_bid_move.action} by P{table.get_declarer().player_id}"
            facts["tricks taken by the even and the odd seats"] = table.won_trick_counts
            if table.play_card_count:
                facts[f"dummy (player {dummy.player_id})"] = _hand(dummy.hand)
            trick = table.get_trick_moves() if table.play_card_count % 4 else []
            facts["this trick"] = [_card(move.card) for move in trick]
        return facts | {"your hand": _hand(table.get_current_player().hand)}


_READERS: dict[str, Reader] = {
    "blackjack": BlackjackReader(),
    "limit-holdem": LimitReader(),
    "leduc-holdem": LeducReader(),
    "no-limit-holdem": NoLimitReader(),
    "uno": UnoReader(),
    "doudizhu": DouDizhuReader(),
    "mahjong": MahjongReader(),
    "gin-rummy": GinRummyReader(),
    "bridge": BridgeReader(),
}


def reader_for(env: Any) -> Reader:
    return _READERS.get(getattr(env, "name", ""), Reader())
