"""The tables of RLCard's own envs. Each function draws an env as it stands, given the scenes so far."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from agentpro.core.scene import Scene, Spot
from agentpro.core.text import counted
from agentpro.games.poker_scene import poker_scene
from agentpro.games.rlcard.bundled import MahjongReader, UnoReader
from agentpro.games.rlcard.words import readable

Drawing = Callable[[Any, Sequence[Scene]], Scene]

_STREETS = {0: "Preflop", 3: "Flop", 4: "Turn", 5: "River"}
_JOKERS = {"BJ": "black joker", "RJ": "red joker"}
_PILE_SHOWN = 6


def _codes(cards: Iterable[Any]) -> tuple[str, ...]:
    return tuple(card.rank + card.suit.lower() for card in cards)


def _by_suit(cards: Iterable[Any]) -> tuple[str, ...]:
    return tuple(sorted(_codes(cards), key=lambda code: (code[1], "23456789TJQKA".index(code[0]))))


def _held(cards: Iterable[str], badge: str = "") -> Spot:
    """A hand that only its owner sees."""
    hand = tuple(cards)
    return Spot(hand, hidden=len(hand), caption=counted(len(hand), "card"), badge=badge)


def _poker(env: Any, earlier: Sequence[Scene], holes: list[Any], dealt: list[Any], **more: Any) -> Scene:
    players = env.game.players
    live = [seat for seat, player in enumerate(players) if readable(player.status) != "folded"]
    chips = [int(player.in_chips) for player in players]
    # RLCard may deal more of the board after the last fold, and nobody sees that.
    board = earlier[-1].middle[0].cards if len(live) == 1 else _codes(dealt)
    return poker_scene(
        holes=list(map(_codes, holes)), chips=chips, live=live, over=env.is_over(), board=board, **more
    )


def _leduc(env: Any, earlier: Sequence[Scene]) -> Scene:
    game = env.game
    holes = [[player.hand] for player in game.players]
    board = [game.public_card] if game.public_card else []
    stage = "Second round" if board else "First round"
    return _poker(env, earlier, holes, board, board_size=1, big_blind=game.big_blind, stage=stage)


def _no_limit(env: Any, earlier: Sequence[Scene]) -> Scene:
    board = env.game.public_cards
    holes = [player.hand for player in env.game.players]
    return _poker(env, earlier, holes, board, board_size=5, stage=_STREETS[len(board)])


def _uno(env: Any, earlier: Sequence[Scene]) -> Scene:
    name, table = UnoReader().label, env.game.round
    hands = [sorted(name(card.str).partition(" as ")[0] for card in one.hand) for one in env.game.players]
    top = name(f"{table.target.color}-{table.target.trait}")
    last_move = ""
    if earlier:
        seat, action = env.action_recorder[-1]
        kept_nothing = len(hands[seat]) == len(earlier[-1].seats[seat].cards)
        if action == "draw" and kept_nothing:
            last_move = f"draw, and play {top}"
    return Scene(tuple(map(_held, hands)), (Spot((top,), badge="Top card"),), last_move=last_move)


def _dou_dizhu(env: Any, earlier: Sequence[Scene]) -> Scene:
    seats = tuple(
        _held((_JOKERS.get(card.suit, card.rank) for card in player.current_hand), player.role)
        for player in env.game.players
    )
    plays = [(seat, action) for seat, action in env.action_recorder if action != "pass"]
    if not plays:
        return Scene(seats)
    seat, ranks = plays[-1]
    cards = tuple(_JOKERS.get(f"{rank}J", rank) for rank in ranks)
    return Scene(seats, (Spot(cards, badge="Last play", caption=f"by P{seat}"),))


def _mahjong(env: Any, earlier: Sequence[Scene]) -> Scene:
    name, dealer = MahjongReader().label, env.game.dealer
    seats = []
    for player in env.game.players:
        tiles = sorted(map(name, player.hand))
        shown = [name(tile) for meld in player.pile for tile in meld]
        seats.append(Spot((*tiles, *shown), hidden=len(tiles), caption=counted(len(player.pile), "set")))
    discards = tuple(map(name, dealer.table[-_PILE_SHOWN:]))
    wall = f"{counted(len(dealer.deck), 'tile')} in the wall"
    return Scene(tuple(seats), (Spot(discards, badge="Latest discards", caption=wall),))


def _gin_rummy(env: Any, earlier: Sequence[Scene]) -> Scene:
    table = env.game.round
    seats = tuple(_held(_by_suit(player.hand)) for player in table.players)
    discards = _codes(table.dealer.discard_pile[-_PILE_SHOWN:])
    stock = f"{counted(len(table.dealer.stock_pile), 'card')} in the stock"
    return Scene(seats, (Spot(discards, badge="Latest discards", caption=stock),))


def _bridge(env: Any, earlier: Sequence[Scene]) -> Scene:
    table = env.game.round
    seats = [_held(_by_suit(player.hand)) for player in table.players]
    if not (table.is_bidding_over() and table.contract_bid_move):
        return Scene(tuple(seats), stage="Bidding")
    if table.play_card_count:
        dummy = table.get_dummy().player_id
        seats[dummy] = seats[dummy]._replace(hidden=0, badge="dummy")
    contract = f"{table.contract_bid_move.action} by P{table.get_declarer().player_id}"
    even, odd = table.won_trick_counts
    trick = Spot(
        _codes(move.card for move in table.get_trick_moves()),
        badge=f"Contract: {contract}",
        caption=f"Tricks: {even} to P0 and P2, {odd} to P1 and P3",
    )
    return Scene(tuple(seats), (trick,), f"Trick {table.play_card_count // 4 + 1}")


DRAWINGS: dict[str, Drawing] = {
    "leduc-holdem": _leduc,
    "no-limit-holdem": _no_limit,
    "uno": _uno,
    "doudizhu": _dou_dizhu,
    "mahjong": _mahjong,
    "gin-rummy": _gin_rummy,
    "bridge": _bridge,
}
