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
        self.__wrapped__ = [script] if isinstance(script, str) else script  # Its fingerprint is of this.

    @metered
    async def generate(self, request: Request) -> Reply:
        self.requests.append(request)
        script = self.__wrapped__
        if not callable(script):
            return Reply(script[min(len(self.requests), len(script)) - 1])
        answer = script(request)
        if inspect.isawaitable(answer):
            answer = await answer
        return Reply(answer) if isinstance(answer, str) else answer
