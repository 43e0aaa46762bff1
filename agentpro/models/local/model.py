"""`hf:` models, run in this process. Requests from many hands join one running batch."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from agentpro.core.errors import AgentProError, InputError, ServiceError
from agentpro.core.metering import metered
from agentpro.core.model import Reply, Request
from agentpro.models.local.checkpoints import checkpoint_digest, configured_context
from agentpro.models.providers import clean_spec
from agentpro.models.settings import ModelSettings

if TYPE_CHECKING:
    from agentpro.models.local.engine import Engine

Answer = asyncio.Future[Reply]
Waiting = dict[Answer, Request]

SMALLEST_POOL = 8192
"""The fewest tokens that the engine holds at once, unless `batch_tokens` says otherwise."""

# Torch already uses every core, so models take turns on one thread.
_thread = ThreadPoolExecutor(1, thread_name_prefix="agentpro-model")


class LocalModel:
    """A chat model that transformers runs in this process. It loads its weights at its first call.

    Args:
        spec: hf:NAME_OR_FOLDER.
        settings: The settings, if they are already gathered.
        options: Or else any that a config file's model may have, such as `dtype` or `think`.
    """

    lanes = 1
    counts_requests = True  # It sends none, so a call that is interrupted has cost nothing.

    def __init__(self, spec: str, settings: ModelSettings | None = None, **options: Any) -> None:
        spec = clean_spec(spec)
        if not spec.startswith("hf:"):
            raise InputError(f"{spec} runs on a server. Use ServedModel.")
        settings = settings or ModelSettings.of(spec, **options)
        self.name = settings.identify(spec)
        self.prices, self.context_tokens = settings.prices, settings.context_tokens
        self.greedy = not settings.temperature
        self.gives_chances = not (self.greedy or settings.think)
        self.spec, self.settings = spec, settings
        self._engine: Engine | None = None
        self._waiting: Waiting = {}
        self._servers: list[asyncio.Task[None]] = []

    @property
    def fingerprint(self) -> str | None:
        """A digest of the weights and chat template behind the name. None until they are downloaded."""
        return checkpoint_digest(self.spec.removeprefix("hf:"))

    @metered
    async def generate(self, request: Request) -> Reply:
        answer: Answer = asyncio.get_running_loop().create_future()
        self._waiting[answer] = request
        self._servers = [server for server in self._servers if not server.done()]
        if len(self._servers) < self.lanes:
            self._servers.append(asyncio.create_task(self._serve()))
        try:
            return await answer
        finally:
            del self._waiting[answer]

    async def find_context(self) -> int | None:
        """The model's context in tokens, or as much of it as the engine is sure to have memory for."""
        own = await asyncio.to_thread(configured_context, self.spec.removeprefix("hf:"))
        return own and min(own, max(self.settings.batch_tokens or 0, SMALLEST_POOL))

    def take(self, waiting: Waiting) -> Waiting:
        return waiting

    async def advance(self, wanted: Waiting) -> dict[Answer, Reply]:
        """Do some work on the requests, and return the replies that it finished."""
        return await asyncio.get_running_loop().run_in_executor(_thread, self._step, wanted)

    async def _serve(self) -> None:
        """Work on whoever is waiting, with no timer, until nobody is."""
        while wanted := self.take(
            {answer: asked for answer, asked in self._waiting.items() if not answer.done()}
        ):
            try:
                replies = await self.advance(wanted)
            except Exception as error:
                failure = ServiceError(f"{self.spec} failed: {error} Rerun to resume.")
                for answer in wanted:
                    if not answer.done():
                        answer.set_exception(error if isinstance(error, AgentProError) else failure)
                continue
            for answer, reply in replies.items():
                if not answer.done():
                    answer.set_result(reply)

    def _step(self, wanted: Waiting) -> dict[Answer, Reply]:
        if self._engine is None:
            from agentpro.models.local.engine import Engine

            self._engine = Engine(self.spec.removeprefix("hf:"), self.settings)
        return self._engine.step(wanted)
