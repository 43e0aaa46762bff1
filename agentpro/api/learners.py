"""Turn what a user names as a method into a learner."""

import inspect
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

from agentpro.core.errors import InputError, describe_exception, unknown
from agentpro.core.loading import load_from_file, names_a_file
from agentpro.core.options import OptionGroup
from agentpro.core.policy import Policy, normalize_name
from agentpro.learners import METHODS
from agentpro.learners.lab import Lab
from agentpro.learners.learner import Learner
from agentpro.learners.online import REVIEWS


class _FunctionLearner:
    """A learner made from an async generator function, which may carry `name` and `style` as attributes."""

    def __init__(self, function: Callable[[Lab, Policy], AsyncIterator[Policy]]) -> None:
        self.__wrapped__ = function
        self.name = getattr(function, "name", getattr(function, "func", function).__name__)
        self.style = getattr(function, "style", "vanilla")

    def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        return self.__wrapped__(lab, policy)


def is_learner(source: object) -> bool:
    """Whether an object, class or function is a learner, and not an agent."""
    return isinstance(source, Learner) or inspect.isasyncgenfunction(source)


def make_learner(spec: Any, given: Mapping[str, Any]) -> Learner:
    """The learner for a name, a `FILE.py:NAME` or an object. Ours take their options from those `given`."""
    if names_a_file(spec):
        spec = load_from_file(spec, "learner")
    elif isinstance(spec, str):
        known = {**METHODS, **REVIEWS}
        if normalize_name(spec) not in known:
            raise unknown("method", spec, known, ", or FILE.py:NAME")
        spec = known[normalize_name(spec)]
    if not is_learner(spec):
        raise InputError(
            f"{spec!r} is not a learner: it must be an async function of (lab, policy) that yields "
            "policies, or have such a method, named `learn`."
        )
    if not isinstance(spec, Learner):
        return _FunctionLearner(spec)
    try:
        learner: Any = spec() if isinstance(spec, type) else spec
    except TypeError as error:
        raise InputError(f"Cannot make the learner without arguments: {describe_exception(error)}") from error
    if isinstance(learner, OptionGroup):
        learner = learner.pick({**learner.model_dump(exclude_unset=True), **given})
    return learner


def learner_name(learner: Learner) -> str:
    """Its own name, or that of its class or function."""
    inherits_our_name = type(learner) not in METHODS.values() and getattr(learner, "name", "") in METHODS
    name = getattr(learner, "name", None)
    return normalize_name(name if isinstance(name, str) and not inherits_our_name else type(learner).__name__)
