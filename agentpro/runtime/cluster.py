"""Spread work over a Dask cluster.

Workers play model-free hands, run rollouts and answer batches of local-model calls. Hands that need a
model stay in this process with the journal, so resume and budgets work just as they do without a cluster.
"""

import asyncio
import logging
import os
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from agentpro.core.errors import AgentProError, InputError, ServiceError
from agentpro.core.files import MODULE_PREFIX
from agentpro.core.sync import Workers, wait
from agentpro.models import ModelSettings
from agentpro.models.local.model import LocalModel, Waiting

T = TypeVar("T")

_BATCH = 64
_SPAWN_WITH = "distributed.nanny.pre-spawn-environ"


class _Cluster:
    def __init__(self, client: Any) -> None:
        self._executor = client.get_executor(pure=False)
        self.count = max(1, len(client.nthreads()))

    async def run(self, function: Callable[..., Coroutine[Any, Any, T]], *arguments: Any) -> T:
        import cloudpickle
        from distributed import KilledWorker

        # Workers cannot import a game that was loaded from a file, so its code travels with the job.
        for name in [name for name in sys.modules if name.startswith(MODULE_PREFIX)]:
            cloudpickle.register_pickle_by_value(sys.modules[name])
        job = cloudpickle.dumps((function, arguments))
        try:
            result = cloudpickle.loads(await asyncio.wrap_future(self._executor.submit(_work, job)))
        except KilledWorker:
            raise ServiceError("Dask workers keep dying, perhaps out of memory. Rerun to resume.") from None
        if isinstance(result, AgentProError):
            raise result
        return result


def _work(job: bytes) -> bytes:
    import cloudpickle

    function, arguments = cloudpickle.loads(job)
    try:
        return cloudpickle.dumps(wait(function(*arguments)))
    except AgentProError as error:  # Returned, since Dask would log a traceback for it.
        return cloudpickle.dumps(error)


@contextmanager
def connect(workers: int | None, scheduler: str | None) -> Iterator[Workers | None]:
    """Start that many workers, or join the scheduler. With neither, gives None."""
    if not workers and not scheduler:
        yield None
        return
    try:
        import dask
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError("--workers and --scheduler need Dask: pip install 'dask[distributed]'.") from None
    with ExitStack() as stack:
        if workers:
            # Dask limits the workers' threads through our environment, where it would slow a later model.
            stack.callback(_unset_all_but, set(os.environ))
            # By default workers hand back freed memory at once, and spend a quarter of their time on it.
            stack.enter_context(dask.config.set({f"{_SPAWN_WITH}.MALLOC_TRIM_THRESHOLD_": None}))
            quiet = {"dashboard_address": None, "silence_logs": logging.CRITICAL, "host": "127.0.0.1"}
            try:
                local = LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit=0, **quiet)
            except RuntimeError as error:
                raise ServiceError(
                    "The Dask workers did not start. Each imports your script, so in a script "
                    'the call must stand under `if __name__ == "__main__":`.'
                ) from error
            scheduler = stack.enter_context(local)
        try:
            client = stack.enter_context(Client(scheduler, timeout=10, set_as_default=False))
        except (OSError, ValueError):
            raise ServiceError(f"No Dask scheduler answers at {scheduler}. Check the address.") from None
        client.wait_for_workers(workers or 1)
        yield _Cluster(client)


def _unset_all_but(names: set[str]) -> None:
    for name in os.environ.keys() - names:
        del os.environ[name]


class ClusterModel(LocalModel):
    """A local model that every worker loads once. Each free worker takes its share of those waiting."""

    def __init__(self, model: LocalModel, workers: Workers) -> None:
        super().__init__(model.spec, model.settings)
        self._workers, self.lanes = workers, workers.count
        self._sent: set[Any] = set()

    def take(self, waiting: Waiting) -> Waiting:
        unsent = [answer for answer in waiting if answer not in self._sent]
        share = min(_BATCH, -(-len(waiting) // self.lanes))
        return {answer: waiting[answer] for answer in unsent[:share]}

    async def advance(self, wanted: Waiting) -> dict[Any, Any]:
        self._sent |= set(wanted)
        try:
            replies = await self._workers.run(_answer, self.spec, self.settings, list(wanted.values()))
        finally:
            self._sent -= set(wanted)
        return dict(zip(wanted, replies, strict=True))


async def _answer(spec: str, settings: ModelSettings, requests: list[Any]) -> list[Any]:
    return _engine(spec, settings).complete(requests)


@lru_cache(maxsize=3)
def _engine(spec: str, settings: ModelSettings) -> Any:
    from agentpro.models.local.engine import Engine

    return Engine(spec.removeprefix("hf:"), settings)
