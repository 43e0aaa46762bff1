"""`hf:` models, run in this process. Requests from many hands join one running batch."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from agentpro.errors import AgentProError, ServiceError
from agentpro.models import Backend
from agentpro.records import Reply, Request

if TYPE_CHECKING:
    from agentpro.models.engine import Engine

# Torch already uses every core, so models take turns on one thread.
_thread = ThreadPoolExecutor(1, thread_name_prefix="agentpro-model")


class LocalModel:
    def __init__(self, spec: str, backend: Backend) -> None:
        self.name = backend.identify(spec)
        self.greedy = not backend.temperature
        self.spec, self.backend = spec, backend
        self._engine: Engine | None = None
        self._waiting: dict[asyncio.Future[Reply], Request] = {}
        self._server: asyncio.Task[None] | None = None

    async def generate(self, request: Request) -> Reply:
        answer: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting[answer] = request
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        try:
            return await answer
        finally:
            self._waiting.pop(answer, None)

    async def _serve(self) -> None:
        """Step the engine over whoever is waiting, with no timer, until nobody is."""
        loop = asyncio.get_running_loop()
        while wanted := {answer: request for answer, request in self._waiting.items() if not answer.done()}:
            try:
                replies = await loop.run_in_executor(_thread, self._step, wanted)
            except Exception as error:
                failure = ServiceError(f"{self.spec} failed: {error} Rerun to resume.")
                for answer in wanted:
                    if not answer.done():
                        answer.set_exception(error if isinstance(error, AgentProError) else failure)
                continue
            for answer, reply in replies.items():
                if not answer.done():
                    answer.set_result(reply)

    def _step(self, wanted: dict[asyncio.Future[Reply], Request]) -> dict[asyncio.Future[Reply], Reply]:
        if self._engine is None:
            from agentpro.models.engine import Engine

            self._engine = Engine(self.spec.removeprefix("hf:"), self.backend)
        return self._engine.step(wanted)
