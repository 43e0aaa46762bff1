"""Faults of a user's env that would make a result wrong without any error, found by random play."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from random import Random
from typing import Any, NamedTuple

from agentpro.core.game import Game
from agentpro.games.cards import FROM_RLCARD, WORDS
from agentpro.games.rlcard.moves import latest_moves
from agentpro.games.rlcard.reader import Reader, has_hook
from agentpro.games.rlcard.state import EnvState
from agentpro.games.rlcard.words import is_vector, leaves, readable
from agentpro.games.sampling import sample_views

_HANDS = 16
_TURNS = 60  # Of each hand.
_FEWEST_CASES = 3
_USUALLY = 0.75  # A number in a move may match a card by chance, but not this often.
_SUIT_LETTERS = str.maketrans("♠♥♦♣", "SHDC")
_LISTS_MOVES = re.compile("legal|valid|action")
_HOLDS_CARDS = re.compile("hand|card|hole|tile")


class Fault(NamedTuple):
    """What is wrong, and what to change."""

    problem: str
    fix: str


def only_numbers(game: Game, reader: Reader) -> Fault | None:
    """Whether a model would be shown no more than a network's vector, or nothing at all."""
    state: Any = game.deal(0)
    if has_hook(state.env, "describe_state") or state.actor is None:
        return None
    facts = reader.facts(state.env, state.observe().rlcard_state)
    if any(_says_something(name, value) for name, value in facts.items()):
        return None
    shown = "only bare numbers" if any(True for _ in leaves(facts)) else "nothing"
    return Fault(
        f"A model is shown {shown} about the state of {game.name}.",
        "Put named facts in a `raw_obs` dict, or give the env a `describe_state`.",
    )


def _says_something(name: str, value: Any) -> bool:
    if name == "state":  # An observation without names says something only if it has words.
        return any(isinstance(leaf, str) or hasattr(leaf, "__dict__") for leaf in leaves(value))
    return not is_vector(value)


def face_down_move(game: Game, reader: Reader) -> Fault | None:
    """Whether "Moves so far" names a card that the env's own observations keep from some seat."""
    moves = [move for seed in range(_HANDS) for move in _watch_hand(game, reader, seed)]
    held = sorted({move.card for move in moves if move.card}, key=len, reverse=True)
    any_card = re.compile("|".join([*map(re.escape, held), *WORDS, r"\d+"]))
    # Moves are alike if they come at the same turn, and differ only in their card.
    kinds = [(move.turn, any_card.sub("", _spelled(move.name))) for move in moves]
    made = Counter(kinds)
    leaked = Counter(kind for kind, move in zip(kinds, moves, strict=True) if move.leaks)
    for kind, move in zip(kinds, moves, strict=True):
        if move.leaks and leaked[kind] >= max(_FEWEST_CASES, _USUALLY * made[kind]):
            return Fault(
                f"Every seat is told of moves such as `P{move.seat}: {move.name}`, though the observations "
                f"of {game.name} do not show that card to the others.",
                "Give the env a `private_move` that says what they see, or returns False if it is public.",
            )
    return None


class _Watched(NamedTuple):
    """A move, the mover's card that it names if any, and whether it gives that card away."""

    turn: int
    seat: int
    name: str
    card: str
    leaks: bool


def _watch_hand(game: Game, reader: Reader, seed: int) -> Iterator[_Watched]:
    state: Any = game.deal(seed)
    random = Random(seed)
    seen: dict[int, set[str]] = {seat: set() for seat in range(game.seats)}
    for turn in range(_TURNS):
        if state.actor is None:
            return
        view = state.observe()
        own = _things(reader.facts(state.env, view.rlcard_state))
        seen[view.seat] |= own
        name, recorded = random.choice(view.legal), len(state.env.action_recorder)
        state.apply(name)
        made = list(islice(latest_moves(state.env), max(0, len(state.env.action_recorder) - recorded)))
        if state.actor is None or not made or made[-1].private is not None:
            continue
        card = max((thing for thing in sorted(own) if _names(name, thing)), key=len, default="")
        others = seen.keys() - {view.seat}
        leaks = bool(card) and any(card not in seen[seat] | _sees(state, reader, seat) for seat in others)
        yield _Watched(turn, view.seat, name, card, leaks)


def exposed_hand(game: Game, reader: Reader) -> Fault | None:
    """Whether the first seat to act is shown the cards that another seat holds, deal after deal."""
    cases: Counter[str] = Counter()
    for seed in range(_HANDS):
        state: Any = game.deal(seed)
        if state.actor is None:
            continue
        facts = reader.facts(state.env, state.observe().rlcard_state)
        shown = _things(facts)
        for seat in set(range(game.seats)) - {state.actor}:
            for name, value in _facts_of(state, reader, seat).items():
                theirs = _things({name: value})
                is_their_own = _HOLDS_CARDS.search(str(name)) and theirs != _things({name: facts.get(name)})
                cases[str(name)] += bool(is_their_own and theirs and theirs <= shown)
    for name, count in cases.most_common(1):
        if count >= _HANDS:
            return Fault(
                f"A seat's observation holds the cards that another seat has as `{name}`.",
                "Put in a state only what its seat may see, or give the env a `describe_state`.",
            )
    return None


def numbered_actions(game: Game) -> bool:
    """Whether the actions have no names but their ids."""
    named = [pair for view in sample_views(game) for pair in getattr(view, "action_ids", {}).items()]
    return bool(named) and all(name == str(number) for name, number in named)


def _sees(state: EnvState, reader: Reader, seat: int) -> set[str]:
    return _things(_facts_of(state, reader, seat))


def _facts_of(state: EnvState, reader: Reader, seat: int) -> Mapping[str, Any]:
    with suppress(Exception):  # Many envs can describe only the seat that is to act.
        return reader.facts(state.env, state.env.get_state(seat))
    return {}


def _things(facts: Mapping[str, Any]) -> set[str]:
    """The cards, numbers and words in the facts, apart from vectors and lists of moves."""
    values = [value for name, value in facts.items() if not _LISTS_MOVES.search(str(name))]
    return {_spelled(readable(leaf)) for value in values if not is_vector(value) for leaf in leaves(value)}


def _spelled(text: str) -> str:
    """The text with each card code in words, so that S4, 4S and 4♠ are one card."""

    def in_words(found: re.Match[str]) -> str:
        code = found[0].upper().replace("10", "T")
        card = FROM_RLCARD.get(code, FROM_RLCARD.get(code[::-1]))
        return found[0] if card is None else WORDS[card]

    return re.sub(r"[^\W_]+", in_words, text.translate(_SUIT_LETTERS))


def _names(move: str, thing: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(thing)}(?![^\W_])", _spelled(move)))
