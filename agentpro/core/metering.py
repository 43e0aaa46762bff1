"""The one door to models: during a run, every model call passes through that run's journal."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import wraps
from types import MethodType
from typing import Any, TypeVar

from agentpro.core.model import Model, Reply, Request

AnyModel = TypeVar("AnyModel", bound=Model)
Meter = Callable[[Model, Request], Awaitable[Reply]]
Generate = Callable[[AnyModel, Request], Coroutine[Any, Any, Reply]]

_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)
_calls: ContextVar[list[str] | None] = ContextVar("calls", default=None)


@contextmanager
def metering(meter: Meter | None) -> Iterator[None]:
    """Within the block, `meter` answers the calls to metered models. With None, they answer themselves."""
    token = _meter.set(meter)
    try:
        yield
    finally:
        _meter.reset(token)


@contextmanager
def noting_calls() -> Iterator[list[str]]:
    """Gives a list that collects the journal key of each call made within the block."""
    calls: list[str] = []
    token = _calls.set(calls)
    try:
        yield calls
    finally:
        _calls.reset(token)


def metered(generate: Generate[AnyModel]) -> Generate[AnyModel]:
    """Make a model's `generate` pass through the run in progress, whoever calls it."""

    @wraps(generate)
    async def through_the_run(model: AnyModel, request: Request) -> Reply:
        meter = _meter.get()
        if meter is None:
            return await generate(model, request)
        with metering(None):  # The meter calls the model in its turn, and that call must go straight through.
            reply = await meter(model, request)
        if (calls := _calls.get()) is not None:
            calls.append(reply.key)
        return reply

    through_the_run.is_metered = True  # type: ignore[attr-defined]
    return through_the_run


@contextmanager
def made_metered(models: Iterable[Model]) -> Iterator[None]:
    """Within the block, users' own models are metered as ours are.

    They are changed in place, since an agent may hold its model anywhere: in an attribute, a closure or
    a global.
    """
    with ExitStack() as restore:
        for model in models:
            if getattr(model.generate, "is_metered", False):
                continue
            if hasattr(model, "__dict__"):
                restore.enter_context(_metered_instance(model))
            else:  # An instance with slots takes no attribute of its own.
                kind: Any = type(model)
                restore.callback(setattr, kind, "generate", kind.generate)
                kind.generate = metered(kind.generate)
        yield


@contextmanager
def _metered_instance(model: Any) -> Iterator[None]:
    attributes, generate = vars(model), model.generate
    had_its_own = "generate" in attributes
    attributes["generate"] = MethodType(metered(lambda _, request: generate(request)), model)
    try:
        yield
    finally:
        if had_its_own:
            attributes["generate"] = generate
        else:
            del attributes["generate"]
