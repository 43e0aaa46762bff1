"""Players that are neither a model nor one of our bots: an RLCard agent, and a person at the terminal."""

import pickle
import sys
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from typing import Any
from uuid import uuid4

import numpy as np

from agentpro.agents.parser import read_action
from agentpro.core.agent import fallback
from agentpro.core.errors import InputError
from agentpro.core.records import Decision, Observation
from agentpro.core.text import plain


class _Contents(pickle.Pickler):
    """A tensor's own pickle holds its address, which differs from one process to the next."""

    def reducer_override(self, part: Any) -> Any:
        tensor = getattr(sys.modules.get("torch"), "Tensor", ())
        return (list, (part.tolist(),)) if isinstance(part, tensor) else NotImplemented


class _OldArray(np.ndarray):
    """An array with the method that NumPy 2.3 removed, and that RLCard's CFR agent still calls."""

    def tostring(self) -> bytes:
        return self.tobytes()


class FromRLCard:
    """An RLCard agent as one of ours. If it draws from `np.random`, its hands are not repeatable.

    `state` is the env's own state for one turn, where there is one to pass on.
    """

    def __init__(self, agent: Any, *, state: dict[str, Any] | None = None, training: bool = False) -> None:
        self._agent, self._state, self._training = agent, state, training

    @cached_property
    def name(self) -> str:
        """Its own `name`; or its class and a digest of its state, so that checkpoints share no run."""
        if isinstance(name := getattr(self._agent, "name", None), str):
            return name
        try:
            _Contents(state := BytesIO()).dump(self._agent)  # Only hashed, never stored or loaded.
        except (pickle.PicklingError, TypeError, AttributeError):
            state = BytesIO(uuid4().bytes)
        return f"{type(self._agent).__name__}@{sha256(state.getvalue()).hexdigest()[:8]}"

    async def act(self, observation: Any, earlier: Sequence[Decision], seed: int) -> Decision:
        state = self._state or observation.rlcard_state
        if type(state.get("obs")) is np.ndarray:
            state = {**state, "obs": state["obs"].view(_OldArray)}
        answer = self._agent.step(state) if self._training else self._agent.eval_step(state)[0]
        known = observation.raw_actions if self._agent.use_raw else observation.action_ids
        if action := next((name for name, action in known.items() if action == answer), None):
            return Decision(action)
        # RLCard's own rule agents play illegal moves, which its envs turn into a check or a fold.
        return Decision(fallback(observation.legal), fallback=True)


class Human:
    """Asks for each move on standard input. It shows an observation's `compact` text, if it has one."""

    name = "human"

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        legal = observation.legal
        print(f"\n{plain(getattr(observation, 'compact', observation.text))}", file=sys.stderr)
        while True:
            print(f"Your move ({', '.join(legal)}): ", end="", file=sys.stderr, flush=True)
            if not (line := sys.stdin.readline()):
                raise InputError("The input ended during a human's turn. Rerun to resume.")
            started = [action for action in legal if line.strip() and action.startswith(line.strip().lower())]
            if action := read_action(line, legal) or (started[0] if len(started) == 1 else None):
                return Decision(action)
            print("Type one of the moves, or enough of it to tell which. Ctrl-C stops.", file=sys.stderr)
