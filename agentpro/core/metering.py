"""Metering: during a run, every model call passes through its journal, which stores and counts it."""

from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Protocol, TypeVar

from agentpro.core.model import Model, Reply, Request
from agentpro.core.sync import holding

AnyModel = TypeVar("AnyModel", bound=Model)
Meter = Callable[[Model, Request], Awaitable[Reply]]
Generate = Callable[[AnyModel, Request], Coroutine[Any, Any, Reply]]


class RequestCounter(Protocol):
    """Counts the HTTP requests behind one call against a run's budget."""

    def sending(self) -> None:
        """Count a request that is about to leave. Raises BudgetSpent if it may not."""

    def turned_away(self) -> None:
        """Take back the last request, which is sure to have cost nothing."""

    def discarded(self, reply: Reply) -> None:
        """Pay for a reply that is not used, since the request will be sent again."""


request_counter: ContextVar[RequestCounter | None] = ContextVar("request_counter", default=None)
"""The counter of the call in progress, for a model that sets `counts_requests`."""

_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)
_calls: ContextVar[list[str] | None] = ContextVar("calls", default=None)


def metering(meter: Meter | None) -> AbstractContextManager[object]:
    """Within the block, `meter` answers the calls to metered models. With None, they answer themselves."""
    return holding(_meter, meter)


def noting_calls() -> AbstractContextManager[list[str]]:
    """Gives a list that collects the journal key of each call made within the block."""
    return holding(_calls, list[str]())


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

    return forwarding(through_the_run)


def forwarding(generate: Generate[AnyModel]) -> Generate[AnyModel]:
    """Mark a `generate` that hands its request on to the run or to a metered model, so it counts once."""
    generate.is_metered = True  # type: ignore[attr-defined]
    return generate


def is_metered(model: Model) -> bool:
    """Whether the model's calls pass through the run in progress."""
    return hasattr(model.generate, "is_metered")


def as_metered(model: Model) -> Model:
    """The model, or one like it whose calls pass through the run in progress."""
    return model if is_metered(model) else _Metered(model)


class _Metered:
    """Stands in front of a user's own model, and has all of its attributes."""

    def __init__(self, model: Model) -> None:
        self.__wrapped__ = model

    @property
    def name(self) -> str:
        return self.__wrapped__.name

    def __getattr__(self, name: str) -> Any:
        if name == "__wrapped__":  # Asked for before it is set, when a copy is made.
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    @metered
    async def generate(self, request: Request) -> Reply:
        return await self.__wrapped__.generate(request)
