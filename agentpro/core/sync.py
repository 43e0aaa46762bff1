"""The process during a run: its event loop, which stops on Ctrl-C, and settings that make it quicker."""

import asyncio
import atexit
import gc
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from time import monotonic
from types import FrameType
from typing import Any, Protocol, TypeVar
from weakref import WeakSet

from threadpoolctl import ThreadpoolController

from agentpro.core.errors import BudgetSpent

T = TypeVar("T")

_turn = threading.Lock()
_UNWINDINGS = 5
_GRACE_SECONDS = 10
_paid_for: WeakSet[asyncio.Task[Any]] = WeakSet()

_ALLOCATIONS_A_COLLECTION = 100_000


class Workers(Protocol):
    """Other processes that can run a coroutine function for us."""

    @property
    def count(self) -> int: ...

    async def run(self, function: Callable[..., Coroutine[Any, Any, T]], *arguments: Any) -> T: ...


@cache
def _loop() -> asyncio.AbstractEventLoop:
    # One loop for the process, since a model's connections and queue belong to the loop that made them.
    loop = asyncio.new_event_loop()
    atexit.register(loop.close)
    return loop


def wait(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end, even from inside a notebook's running event loop."""
    try:
        running = asyncio.get_running_loop()
    except RuntimeError:
        return _run(work)
    if running is _loop():
        work.close()
        raise RuntimeError("An agent or model cannot call agentpro's blocking functions during a run.")
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(_run, work).result()
        except KeyboardInterrupt:
            _loop().call_soon_threadsafe(_cancel_unpaid)
            raise


def wait_at_exit(work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run `work`, such as closing connections, just before the loop closes."""
    _loop()
    atexit.register(lambda: wait(work()))


@contextmanager
def holding(variable: ContextVar[Any], value: T) -> Iterator[T]:
    """Within the block, the context variable has that value."""
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def let_finish(wanted: bool) -> None:
    """Say whether this task awaits a reply that is paid for. If the work stops, it then gets time to end."""
    task = asyncio.current_task()
    if task and wanted:
        _paid_for.add(task)
    elif task:
        _paid_for.discard(task)


def _run(work: Coroutine[Any, Any, T]) -> T:
    with _turn:
        try:
            with _interrupts_repeated():
                return _loop().run_until_complete(work)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                # It lands at any line of any task, and asyncio would log each thing that it left half done.
                _loop().set_exception_handler(lambda *_: None)
            _unwind()
            _wait_for_replies(announce=isinstance(error, KeyboardInterrupt))
            _unwind()
            raise


def _unwind() -> None:
    for _ in range(_UNWINDINGS):
        if tasks := _cancel_unpaid():
            with suppress(KeyboardInterrupt):  # Raised again by each task that awaited the one it hit.
                _loop().run_until_complete(asyncio.wait(tasks, timeout=1))


def _wait_for_replies(*, announce: bool) -> None:
    """Let the requests that are paid for end and be stored, unless Ctrl-C is pressed again."""
    give_up_at = monotonic() + _GRACE_SECONDS
    with suppress(KeyboardInterrupt):
        if announce and not all(task.done() for task in _paid_for):
            print("Waiting for the replies that are paid for. Ctrl-C drops them.", file=sys.stderr)
        while (tasks := {task for task in _paid_for if not task.done()}) and monotonic() < give_up_at:
            _loop().run_until_complete(asyncio.wait(tasks, timeout=0.05))
            _cancel_unpaid()
    _paid_for.clear()


@contextmanager
def _interrupts_repeated() -> Iterator[None]:
    """Python drops a Ctrl-C that lands in a finalizer. Hide its traceback, and have the loop raise it."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def interrupt(number: int, frame: FrameType | None) -> None:
        repeat = _loop().call_soon_threadsafe(signal.default_int_handler, number, frame)
        afterwards.callback(repeat.cancel)
        raise KeyboardInterrupt

    def report(dropped: Any, usual_report: Callable[[Any], Any] = sys.unraisablehook) -> None:
        if dropped.exc_type is not KeyboardInterrupt:
            usual_report(dropped)

    with ExitStack() as afterwards:
        afterwards.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
        sys.unraisablehook = report
        afterwards.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGINT, interrupt)
        yield


def _cancel_unpaid() -> set[asyncio.Task[Any]]:
    tasks = asyncio.all_tasks(_loop()) - set(_paid_for)
    for task in tasks:
        task.cancel()
    return tasks


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Results in the order given. The first failure cancels the rest and is raised as it is.

    A spent budget lets the rest take the replies that are paid for, as they would in a replay.
    """
    tasks = [asyncio.ensure_future(item) for item in work]
    try:
        return await asyncio.gather(*tasks)
    except BudgetSpent:
        await asyncio.wait(tasks)
        raise
    finally:
        await cancel(tasks)


async def cancel(tasks: Iterable[asyncio.Future[Any]]) -> None:
    """Cancel the tasks and wait until they have stopped."""
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@contextmanager
def tuned() -> Iterator[None]:
    """Within the block, collect garbage less often, and keep NumPy to one thread."""
    usual = gc.get_threshold()
    # At the usual threshold, hundreds of waiting hands are searched for garbage over and over.
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION, *usual[1:])
    try:
        # Our numpy products are small: more threads gain nothing, and spin on cores that others need.
        # The prefix picks numpy's own BLAS, and leaves torch's alone.
        with ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1):
            yield
    finally:
        gc.set_threshold(*usual)
