"""Draw the stored hands of any game that can be drawn. No user's code is run."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, cast

from agentpro.core.errors import AgentProError
from agentpro.core.game import Scene, Spot
from agentpro.core.records import Hand
from agentpro.core.text import counted
from agentpro.games import load_game, stored_game
from agentpro.games.poker_scene import poker_scene
from agentpro.games.rlcard.bundled import MahjongReader, UnoReader
from agentpro.games.rlcard.moves import latest_moves
from agentpro.games.rlcard.reader import readable
from agentpro.games.rlcard.state import EnvState

SceneMaker = Callable[[Hand], list[Scene] | None]
"""Gives the table before each of a hand's decisions and at its end, or None if it cannot be drawn."""

_stock_game = cache(load_game)


_KUHN_CARDS = re.compile(r"P0 held the (jack|queen|king)\. P1 held the (jack|queen|king)\.")
_KUHN_CHIPS = {"check": 0, "bet": 1, "call": 1, "fold": 0}

Drawing = Callable[[Any, Sequence[Scene]], Scene]
"""Draws one of RLCard's own envs as it stands, given the scenes so far."""

_STREETS = {0: "Preflop", 3: "Flop", 4: "Turn", 5: "River"}
_JOKERS = {"BJ": "black joker", "RJ": "red joker"}
_PILE_SHOWN = 6


def scene_maker(name: str, seats: int, *, own_code: bool = False) -> SceneMaker:
    """What draws the hands of a stored run of that game. `own_code` marks a user's game of the same name."""
    if name == "kuhn-poker":
        return kuhn_scenes
    if name in DRAWINGS:
        return partial(_if_same_rules, partial(_replayed, name, seats, own_code))
    return partial(_if_same_rules, stored_game(name, seats).scenes)


def _if_same_rules(draw: SceneMaker, hand: Hand) -> list[Scene] | None:
    """A user's changed game may bear the name of one of ours, which then refuses its seats or its moves."""
    try:
        return draw(hand)
    except AgentProError:
        return None


def _replayed(name: str, seats: int, own_code: bool, hand: Hand) -> list[Scene] | None:
    """Deal the hand again from its seed. None if it then goes otherwise than its record says."""
    draw = DRAWINGS[name]
    state = cast(EnvState, _stock_game(name, seats).deal(hand.seed))
    scenes: list[Scene] = []
    for decision in hand.decisions:
        if state.actor != decision.seat or (
            decision.legal and tuple(decision.legal) != state.observe().legal
        ):
            return None
        # Our own words for a stock game may have changed since the hand was stored.
        if own_code and decision.situation not in ("", state.observe().text):
            return None
        scenes.append(draw(state.env, scenes))
        state.apply(decision.action)
    if state.actor is not None or state.payoffs() != hand.payoffs:
        return None
    return [*scenes, draw(state.env, scenes)]


def kuhn_scenes(hand: Hand) -> list[Scene] | None:
    """A hand of games/kuhn_poker.py, drawn from its record. None if it was played by other rules."""
    held = _KUHN_CARDS.search(hand.revealed)
    if not held or len(hand.payoffs) != 2 or any(made.action not in _KUHN_CHIPS for made in hand.decisions):
        return None
    holes = [[card[0].upper()] for card in held.groups()]
    chips, live, scenes = [1, 1], {0, 1}, []
    for decision in hand.decisions:
        scenes.append(poker_scene(holes=holes, chips=chips, live=live, over=False))
        chips[decision.seat] += _KUHN_CHIPS[decision.action]
        if decision.action == "fold":
            live.discard(decision.seat)
    if max(hand.payoffs) != min(chips):
        return None
    return [*scenes, poker_scene(holes=holes, chips=chips, live=live, over=True)]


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
    name = UnoReader().label
    hands = [sorted(name(card.str).partition(" as ")[0] for card in one.hand) for one in env.game.players]
    top = UnoReader().top_card(env)
    move = next(latest_moves(env), None)
    last_move = f"{move.action}{move.sequel}" if move and move.sequel else ""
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
