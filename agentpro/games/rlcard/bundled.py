"""The rules, words and scenes of RLCard's envs, as RLCard 1.2.0 plays them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from agentpro.core.game import Game, Scene, Spot
from agentpro.core.text import counted
from agentpro.games.blackjack.game import EXAMPLE_BANK, NO_REGRET, blackjack_bots
from agentpro.games.blackjack.rules import count, standard_text
from agentpro.games.blackjack.view import BlackjackView, describe_end
from agentpro.games.cards import RANKS, from_rlcard, rlcard_faces
from agentpro.games.rlcard.moves import EnvMove
from agentpro.games.rlcard.poker import LeducReader, LimitReader, NoLimitReader
from agentpro.games.rlcard.reader import Reader, readable

_JOKERS = {"BJ": "black joker", "RJ": "red joker"}
_PILE_SHOWN = 6


def _held(cards: Iterable[str], badge: str = "") -> Spot:
    """A hand that only its owner sees."""
    hand = tuple(cards)
    return Spot(hand, hidden=len(hand), caption=counted(len(hand), "card"), badge=badge)


def _by_suit(cards: Any) -> list[str]:
    return sorted(rlcard_faces(cards), key=lambda code: (code[1], RANKS.index(code[0])))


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
            "top card": self.top_card(env),
            "your hand": self._hand(raw["hand"]),
        }

    def _hand(self, codes: Iterable[str]) -> list[str]:
        return sorted(self.label(code).partition(" as ")[0] for code in codes)

    def scene(self, env: Any, earlier: Sequence[Scene]) -> Scene:
        seats = tuple(_held(self._hand(card.str for card in one.hand)) for one in env.game.players)
        move = next(self.moves(env), None)
        last_move = f"{move.action}{move.sequel}" if move and move.sequel else ""
        return Scene(seats, (Spot((self.top_card(env),), badge="Top card"),), last_move=last_move)

    def marker(self, env: Any, action: str) -> Callable[[], dict[str, str]]:
        """RLCard records only "draw" when it plays the card that was drawn."""
        hand = env.game.players[env.get_player_id()].hand
        size = len(hand) if action == "draw" else None
        return lambda: {"sequel": f", and play {self.top_card(env)}"} if len(hand) == size else {}

    def top_card(self, env: Any) -> str:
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
        others = sorted(raw["others_hand"], key="3456789TJQKA2BR".index)
        return {
            "landlord": f"P{raw['landlord']}",
            "cards held by each player": raw["num_cards_left"],
            "cards the other two hold between them": " ".join(others),
            "your hand": " ".join(raw["current_hand"]),
        }

    def scene(self, env: Any, earlier: Sequence[Scene]) -> Scene:
        seats = tuple(
            _held((_JOKERS.get(card.suit, card.rank) for card in player.current_hand), player.role)
            for player in env.game.players
        )
        if not (play := next((move for move in self.moves(env) if move.action != "pass"), None)):
            return Scene(seats)
        cards = tuple(_JOKERS.get(f"{rank}J", rank) for rank in play.action)
        return Scene(seats, (Spot(cards, badge="Last play", caption=f"by P{play.seat}"),))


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

    def moves(self, env: Any) -> Iterator[EnvMove]:
        # A declined claim would tell what the decliner holds.
        return (move for move in super().moves(env) if move.action != "stand")

    def facts(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        raw = state["raw_obs"]
        facts: dict[str, Any] = {
            f"sets shown by player {seat}": [[self.label(tile) for tile in tiles] for tiles in sets]
            for seat, sets in raw["players_pile"].items()
        }
        return facts | {"your tiles": sorted(map(self.label, raw["current_hand"]))}

    def scene(self, env: Any, earlier: Sequence[Scene]) -> Scene:
        seats, dealer = [], env.game.dealer
        for player in env.game.players:
            tiles = sorted(map(self.label, player.hand))
            shown = [self.label(tile) for meld in player.pile for tile in meld]
            seats.append(Spot((*tiles, *shown), hidden=len(tiles), caption=counted(len(player.pile), "set")))
        discards = tuple(map(self.label, dealer.table[-_PILE_SHOWN:]))
        wall = f"{counted(len(dealer.deck), 'tile')} in the wall"
        return Scene(tuple(seats), (Spot(discards, badge="Latest discards", caption=wall),))


def _card(card: Any) -> str:
    return readable(card.suit + card.rank)


def _hand(cards: Any) -> list[str]:
    return list(map(_card, sorted(cards, key=lambda card: (card.suit, "A23456789TJQK".index(card.rank)))))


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

    def scene(self, env: Any, earlier: Sequence[Scene]) -> Scene:
        table = env.game.round
        seats = tuple(_held(_by_suit(player.hand)) for player in table.players)
        discards = rlcard_faces(table.dealer.discard_pile[-_PILE_SHOWN:])
        stock = f"{counted(len(table.dealer.stock_pile), 'card')} in the stock"
        return Scene(seats, (Spot(discards, badge="Latest discards", caption=stock),))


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

    def scene(self, env: Any, earlier: Sequence[Scene]) -> Scene:
        table = env.game.round
        seats = [_held(_by_suit(player.hand)) for player in table.players]
        if not (table.is_bidding_over() and table.contract_bid_move):
            return Scene(tuple(seats), stage="Bidding")
        if table.play_card_count:
            dummy = table.get_dummy().player_id
            seats[dummy] = seats[dummy]._replace(hidden=0, badge="dummy")
        contract = f"Contract: {table.contract_bid_move.action} by P{table.get_declarer().player_id}"
        tricks = "Tricks: {} to P0 and P2, {} to P1 and P3".format(*table.won_trick_counts)
        trick = Spot(rlcard_faces(move.card for move in table.get_trick_moves()), 0, tricks, contract)
        return Scene(tuple(seats), (trick,), f"Trick {table.play_card_count // 4 + 1}")


READERS: dict[str, Reader] = {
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
    return READERS.get(getattr(env, "name", ""), Reader())
