"""The adapter that seats an RLCard agent, such as a DQN, at our tables."""

import pickle
import sys
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from typing import Any
from uuid import uuid4

import numpy as np

from agentpro.core.agent import fallback
from agentpro.core.records import Decision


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
        if action := name_action(observation, answer, raw=self._agent.use_raw):
            return Decision(action)
        # RLCard's own rule agents play illegal moves, which its envs turn into a check or a fold.
        return Decision(fallback(observation.legal), fallback=True)


def name_action(observation: Any, answer: Any, *, raw: bool) -> str | None:
    """Our name for what an RLCard agent returned, or None if that is not legal."""
    known = observation.raw_actions if raw else observation.action_ids
    return next((name for name, action in known.items() if action == answer), None)
