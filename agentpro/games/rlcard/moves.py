"""An env's record of moves, and the marks on those that other seats must not see."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

HIDDEN = "a hidden move"


class Move(NamedTuple):
    """One move of a hand.

    Attributes:
        private: What the other seats are told in its place. False if the env has called it public, and
            None if the env has not said.
    """

    seat: int
    action: Any
    private: str | bool | None = None


class _Marked(tuple[Any, ...]):
    """An entry of `action_recorder` with a mark on it. To the env it is the tuple that it was."""

    private: str | bool


def latest_moves(env: Any) -> Iterator[Move]:
    """The moves so far, newest first. An entry's parts after the seat and the action are ignored."""
    for entry in reversed(env.action_recorder):
        if not isinstance(entry, Sequence) or isinstance(entry, str) or len(entry) < 2:
            raise ValueError(f"each entry of action_recorder must start with a seat and an action: {entry!r}")
        yield Move(entry[0], entry[1], getattr(entry, "private", None))


class MarkingStep:
    """Stands in for one env's `step`, and first asks the env's `private_move` about each move.

    Whether a move is private often depends on the phase of the hand, which the record does not keep.
    """

    def __init__(self, env: Any) -> None:
        self._env = env

    def __call__(self, action: Any, *arguments: Any, **keywords: Any) -> Any:
        env = self._env
        is_raw = arguments[0] if arguments else keywords.get("raw_action", False)
        private = env.private_move(action if is_raw else env._decode_action(action))
        turn = len(env.action_recorder)
        result = type(env).step(env, action, *arguments, **keywords)
        if private is not None and turn < len(env.action_recorder):
            entry = env.action_recorder[turn] = _Marked(env.action_recorder[turn])
            entry.private = private if private and isinstance(private, str) else bool(private) and HIDDEN
        return result


def mark_private_moves(env: Any) -> None:
    """From now on, mark this env's private moves, whoever steps it."""
    if callable(getattr(env, "private_move", None)):
        env.step = MarkingStep(env)
