"""A model that says what you tell it to, for tests."""

import inspect
from collections.abc import Awaitable, Callable, Sequence

from agentpro.core.metering import metered
from agentpro.core.model import Reply, Request

Script = Callable[[Request], str | Reply | Awaitable[str | Reply]]


class ScriptedModel:
    """Answers with a fixed text, with a list of texts in turn (the last repeats), or by a function.

    `requests` lists all that it was asked. A list is used in the order calls arrive, so give it
    `concurrency=1`.
    """

    def __init__(
        self, script: str | Sequence[str] | Script, *, name: str = "scripted", greedy: bool = False
    ) -> None:
        self.name = name
        self.greedy = greedy
        self.requests: list[Request] = []
        self._script = [script] if isinstance(script, str) else script

    @metered
    async def generate(self, request: Request) -> Reply:
        self.requests.append(request)
        if not callable(self._script):
            return Reply(self._script[min(len(self.requests), len(self._script)) - 1])
        answer = self._script(request)
        if inspect.isawaitable(answer):
            answer = await answer
        return Reply(answer) if isinstance(answer, str) else answer
