"""An env's action history, with each move marked as public or private.

RLCard records every move, secret or not, and nothing in an env's state says for sure which are which. So
another seat's move is told only if the env declares what may be told.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from rlcard.envs import Env

HIDDEN = "a hidden move"

Marker = Callable[[Any, Any], Callable[[], dict[str, Any]]]
"""Given an env and an action about to be made: a function that then gives the move's `sequel` or `street`."""


class EnvMove(NamedTuple):
    """One move of a hand.

    Attributes:
        private: What the other seats are told in its place. False if the move is public. None if the env
            has not said, in which case they are not even told that there was a move.
        sequel: What the engine did as part of the move, such as to play a card that was drawn.
        street: The round of betting in which it was made, if that was noted.
    """

    seat: int
    action: Any
    private: str | bool | None = None
    sequel: str = ""
    street: str = ""

    def is_known_to(self, seat: int | None) -> bool:
        """Whether the seat is told of it at all. None stands for one who sees everything."""
        return self.private is not None or seat in (None, self.seat)

    def is_shown_to(self, seat: int | None) -> bool:
        return self.private is False or seat in (None, self.seat)


class _Marked(tuple[Any, ...]):
    """An entry of `action_recorder` with marks on it. To the env it is the tuple that it was."""

    marks: dict[str, Any]


def has_public_moves(env: Any) -> bool:
    """Whether a move is public unless marked: because the env says so, or plays one of RLCard's own games."""
    declared = getattr(env, "public_moves", None)
    if isinstance(declared, bool):
        return declared
    engine = type(getattr(env, "game", None))
    return engine.__module__.startswith("rlcard.") and type(env).step is Env.step


def latest_moves(env: Any) -> Iterator[EnvMove]:
    """The moves so far, newest first. An entry's parts after the seat and the action are ignored."""
    unmarked = False if has_public_moves(env) else None
    for entry in reversed(env.action_recorder):
        if not isinstance(entry, Sequence) or isinstance(entry, str) or len(entry) < 2:
            raise ValueError(f"each entry of action_recorder must start with a seat and an action: {entry!r}")
        marks: dict[str, Any] = {"private": unmarked} | getattr(entry, "marks", {})
        yield EnvMove(entry[0], entry[1], **marks)


class MarkingStep:
    """Stands in for one env's `step`, and marks each move with what the record does not keep.

    Whether a move is private often depends on the phase of the hand, so `private_move` is asked before it.
    """

    def __init__(self, env: Any, marker: Marker | None) -> None:
        self._env, self._marker = env, marker

    def __call__(self, action: Any, *arguments: Any, **keywords: Any) -> Any:
        env = self._env
        is_raw = arguments[0] if arguments else keywords.get("raw_action", False)
        raw_action = action if is_raw else env._decode_action(action)
        private = env.private_move(raw_action) if has_hook(env, "private_move") else None
        marks_after = self._marker(env, raw_action) if self._marker else dict
        turn = len(env.action_recorder)
        result = type(env).step(env, action, *arguments, **keywords)
        if turn < len(env.action_recorder):
            entry = env.action_recorder[turn] = _Marked(env.action_recorder[turn])
            entry.marks = marks_after()
            if private is not None:
                is_text = private and isinstance(private, str)
                entry.marks["private"] = private if is_text else bool(private) and HIDDEN
        return result


def has_hook(env: Any, name: str) -> bool:
    """Whether the env has that optional method. An attribute that only shares its name does not count."""
    return callable(getattr(env, name, None))
