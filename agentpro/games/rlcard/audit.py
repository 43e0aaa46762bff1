"""Faults of a user's env that would make a result wrong without any error, found by random play."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from random import Random
from typing import Any, NamedTuple

from agentpro.core.game import Game
from agentpro.games.cards import FROM_RLCARD, WORDS
from agentpro.games.rlcard.moves import has_hook
from agentpro.games.rlcard.reader import Reader, is_vector, leaves, readable
from agentpro.games.rlcard.state import EnvState
from agentpro.games.sampling import play_at_random, sample_views

_HANDS = 16
_TURNS = 60  # Of each hand.
_SUIT_LETTERS = str.maketrans("♠♥♦♣", "SHDC")
_LISTS_MOVES = re.compile("legal|valid|action")
_HOLDS_CARDS = re.compile("hand|card|hole|tile")


class Flaw(NamedTuple):
    problem: str
    fix: str


def only_numbers(game: Game, reader: Reader) -> Flaw | None:
    """Whether a model would be shown no more than a network's vector, or nothing at all."""
    state: Any = game.deal(0)
    if has_hook(state.env, "describe_state") or state.actor is None:
        return None
    facts = reader.facts(state.env, state.observe().rlcard_state)
    has_named_facts = any(not is_vector(value) for name, value in facts.items() if name != "state")
    # An observation without names says something only if it has words.
    has_words = any(isinstance(leaf, str) or hasattr(leaf, "__dict__") for leaf in leaves(facts.get("state")))
    if has_named_facts or has_words:
        return None
    shown = "only bare numbers" if any(True for _ in leaves(facts)) else "nothing"
    return Flaw(
        f"A model is shown {shown} about the state of {game.name}.",
        "Put named facts in a `raw_obs` dict, or give the env a `describe_state`.",
    )


def held_back_moves(game: Game, reader: Reader) -> Flaw | None:
    """Whether the other seats are told nothing of some moves, only because the env has not said."""
    state: Any = game.deal(0)
    if game.seats == 1 or getattr(state.env, "public_moves", None) is False:
        return None
    if not (held_back := sample_moves(game, reader).get(None)):
        return None
    return Flaw(
        f"{game.name} does not say which moves are public, so a seat learns of another's, such as "
        f"`{held_back[0]}`, only from its own state.",
        "Set `public_moves = True` on the env, and mark the secret ones with `private_move`. "
        "If each state shows all that its seat has seen, set `public_moves = False`.",
    )


def sample_moves(game: Game, reader: Reader) -> dict[str | bool | None, list[str]]:
    """The distinct moves of some random hands, by what the other seats are told: `EnvMove.private`."""
    moves: dict[str | bool | None, dict[str, None]] = defaultdict(dict)
    for seed in range(_HANDS):
        state: Any = game.deal(seed)
        list(play_at_random(state, Random(seed), _TURNS))
        for move in reversed(list(reader.moves(state.env))):
            moves[move.private][f"P{move.seat}: {reader.action_name(state.env, move.action)}"] = None
    return {told: list(names) for told, names in moves.items()}


def exposed_hand(game: Game, reader: Reader) -> Flaw | None:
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
    if not (exposed := [name for name, count in cases.most_common(1) if count >= _HANDS]):
        return None
    return Flaw(
        f"A seat's observation holds the cards that another seat has as `{exposed[0]}`.",
        "Put in a state only what its seat may see, or give the env a `describe_state`.",
    )


def numbered_actions(game: Game) -> bool:
    """Whether the actions have no names but their ids."""
    named = [pair for view in sample_views(game) for pair in getattr(view, "action_ids", {}).items()]
    return bool(named) and all(name == str(number) for name, number in named)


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
