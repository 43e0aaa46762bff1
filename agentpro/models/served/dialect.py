"""The body of a chat request, spelled as one server turns out to want it."""

import json
import re
from typing import Any

from agentpro.core.model import Request
from agentpro.models.served.endpoint import Endpoint
from agentpro.models.served.faults import Fault
from agentpro.models.settings import ModelSettings

REPLY_LIMIT = 2048
"""The tokens allowed for a reply where the user sets no limit. It ends one that runs away."""

REASONING_LIMIT = 32_768
"""The same, once a model has shown that it reasons, since its reasoning counts against the limit."""

SYSTEM_ROLE = "the system role"

_LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
_SEEDS = 2**31  # Some servers hold a seed in 32 bits, with a sign.
_NO_REPLY = "(no reply)"
_UNSUPPORTED = re.compile(r"unsupported|not supported|unrecognized|unknown|not permitted", re.IGNORECASE)
_STREAM_ONLY = re.compile(
    r"only supports? stream|enable the stream|non-streaming|stream\W{0,2} must be (?:set to )?true",
    re.IGNORECASE,
)
_NO_SYSTEM_ROLE = re.compile(
    r"system.{0,40}(?:not supported|unsupported|not allowed)|not support.{0,20}system"
    r"|roles must alternate|developer instruction is not enabled",
    re.IGNORECASE,
)
_LIMIT_TOO_HIGH = re.compile(r"max_?(?:completion_|new_|output_)?tokens|context|in the output", re.IGNORECASE)


class Dialect:
    """Writes the requests to one model, and learns from its server's refusals how to write them.

    It never leaves out a setting that the user gave.

    Attributes:
        streams: Whether replies are asked for as streams.
        limit_name: The name under which the token limit is sent.
        limit: The token limit that is sent, if any.
    """

    def __init__(self, model: str, settings: ModelSettings, endpoint: Endpoint) -> None:
        self._model, self._settings, self._endpoint = model, settings, endpoint
        self._extra = json.loads(settings.extra_body or "{}")
        self._has_own_limit = bool(settings.max_tokens or self._extra.keys() & set(_LIMIT_NAMES))
        self._refused: set[str] = set()
        self.streams = bool(settings.stream or self._extra.get("stream"))
        self.limit_name = endpoint.token_limit_name
        self.limit = settings.max_tokens if self._has_own_limit else REPLY_LIMIT

    @property
    def dropped(self) -> list[str]:
        """What the server refused and so is not sent, where that changes what the model says."""
        return sorted(self._refused - {"seed"})

    def body(self, request: Request) -> dict[str, Any]:
        """The JSON to send for a request."""
        settings = self._settings
        greedy = settings.temperature == 0
        fields: dict[str, Any] = {
            "model": self._model,
            "messages": self._messages(request),
            "temperature": None if greedy and request.varied else settings.temperature,
            "top_p": settings.top_p,
            "seed": None if greedy and not request.varied else request.seed % _SEEDS,
            self.limit_name: self.limit,
        }
        if self.streams:
            fields |= {"stream": True, "stream_options": {"include_usage": True}}
        sent = {name: value for name, value in fields.items() if value is not None}
        return {name: value for name, value in sent.items() if name not in self._refused} | self._extra

    def allow_reasoning(self) -> None:
        """Raise the token limit, unless it is the user's."""
        if self.limit and not self._has_own_limit:
            self.limit = REASONING_LIMIT

    def learn(self, fault: Fault, body: dict[str, Any]) -> None:
        """Change later requests if the fault says that this body was spelled wrongly."""
        detail = fault.detail
        if fault.status in (400, 422, 500) and _NO_SYSTEM_ROLE.search(detail):
            self._refused.add(SYSTEM_ROLE)  # A chat template's own error may come as a 500.
        elif fault.status not in (400, 422):
            return
        elif fault.hit_token_limit:
            self.allow_reasoning()
        elif _STREAM_ONLY.search(detail):
            self.streams = True
        elif self._refuses_the_usual_limit_name(detail, body):
            [self.limit_name] = set(_LIMIT_NAMES) - {self._endpoint.token_limit_name}
        elif setting := self._optional_setting_in(detail, body):
            self._refused.add(setting)
        elif _LIMIT_TOO_HIGH.search(detail) and not self._has_own_limit:
            self.limit = None  # The server's own limit is lower still.

    def _refuses_the_usual_limit_name(self, detail: str, body: dict[str, Any]) -> bool:
        usual = self._endpoint.token_limit_name
        return usual in body and usual in detail and bool(_UNSUPPORTED.search(detail))

    def _optional_setting_in(self, detail: str, body: dict[str, Any]) -> str | None:
        """The first that the message names. Where a server takes temperature or top_p, temperature stays."""
        for name in "seed", "top_p", "temperature":
            optional = name == "seed" or name in self._settings.optional
            if optional and name in body and re.search(rf"\b{name}\b", detail):
                return name
        return None

    def _messages(self, request: Request) -> list[dict[str, str]]:
        # Some servers refuse a blank turn.
        messages = [
            message if message["content"].strip() else message | {"content": _NO_REPLY}
            for message in request.messages
        ]
        if SYSTEM_ROLE in self._refused and len(messages) > 1 and messages[0]["role"] == "system":
            system, user, *rest = messages
            return [user | {"content": f"{system['content']}\n\n{user['content']}"}, *rest]
        return messages
