"""A server's dialect of the chat API: the request fields that it takes, learned from its refusals."""

import json
import re
from typing import Any

from agentpro.core.model import CUT_OFF, Request
from agentpro.core.text import well_formed
from agentpro.models.providers import Endpoint
from agentpro.models.served.faults import Fault
from agentpro.models.settings import ModelSettings

REPLY_LIMIT = 2048
"""The tokens allowed for a reply where the user sets no limit. It ends one that runs away."""

REASONING_LIMIT = 32_768
"""The most that the limit is doubled to, step by step, while it cuts a model's reasoning short."""

SYSTEM_ROLE = "the system role"

_LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
_SEEDS = 2**31  # Some servers hold a seed in 32 bits, with a sign.
_NO_REPLY = "(no reply)"  # Some servers refuse a blank turn.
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
_OVER_QUOTA = re.compile(r"request too large|fewer max_tokens", re.IGNORECASE)
_SMALLEST_LIMIT = 512
_LIMIT_TOO_HIGH = re.compile(r"max_?(?:completion_|new_|output_)?tokens|context|in the output", re.IGNORECASE)


class Dialect:
    """Writes the requests to one model, and learns from its server's refusals how to write them.

    It never leaves out a setting that the user gave. `limit` is the token limit, sent as `limit_name`.
    """

    def __init__(self, model: str, settings: ModelSettings, endpoint: Endpoint) -> None:
        self._model, self._settings, self._endpoint = model, settings, endpoint
        self._extra = json.loads(settings.extra_body or "{}")
        self._has_own_limit = bool(settings.max_tokens or self._extra.keys() & set(_LIMIT_NAMES))
        self._highest_limit = REASONING_LIMIT
        self._refused: set[str] = set()
        self.streams = bool(settings.stream or self._extra.get("stream"))
        self.limit_name = endpoint.token_limit_name
        self.limit = settings.max_tokens if self._has_own_limit else REPLY_LIMIT

    @property
    def dropped(self) -> list[str]:
        """What the server refused and so is not sent, where that changes what the model says."""
        return sorted(self._refused - {"seed"})

    def body(self, request: Request) -> dict[str, Any]:
        settings = self._settings
        greedy = settings.temperature == 0
        fields: dict[str, Any] = {
            "model": self._model,
            "messages": self._messages(request),
            "temperature": None if greedy and request.varied else settings.temperature,
            "top_p": settings.top_p,
            "seed": None if greedy and not request.varied else request.seed % _SEEDS,
            self.limit_name: self.limit,
            "stream": self.streams,
        }
        if self.streams:
            fields["stream_options"] = {"include_usage": True}
        sent = {name: value for name, value in fields.items() if value is not None}
        return {name: value for name, value in sent.items() if name not in self._refused} | self._extra

    def make_room(self, body: dict[str, Any]) -> None:
        """Double the token limit that cut this body's reply short, unless it is the user's.

        It grows no sooner and no faster, since services reserve the whole limit against quota or credit.
        """
        if self.limit and not self._has_own_limit:
            self.limit = min(max(self.limit, 2 * body.get(self.limit_name, 0)), self._highest_limit)

    def learn(self, fault: Fault, body: dict[str, Any]) -> None:
        """Change later requests if the fault says that this body was spelled wrongly."""
        detail = fault.detail
        if fault.status in (400, 422, 500) and _NO_SYSTEM_ROLE.search(detail):
            self._refused.add(SYSTEM_ROLE)  # A chat template's own error may come as a 500.
        elif fault.status in (402, 413, 429) and _OVER_QUOTA.search(detail) and not self._has_own_limit:
            half = max(body.get(self.limit_name, REPLY_LIMIT) // 2, _SMALLEST_LIMIT)
            self.limit = self._highest_limit = min(half, self._highest_limit)
        elif fault.status not in (400, 422):
            return
        elif fault.problem == CUT_OFF:
            self.make_room(body)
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
        messages = []
        for message in request.messages:
            text = well_formed(message["content"])
            messages.append(message | {"content": text if text.strip() else _NO_REPLY})
        if SYSTEM_ROLE in self._refused and len(messages) > 1 and messages[0]["role"] == "system":
            system, user, *rest = messages
            return [user | {"content": f"{system['content']}\n\n{user['content']}"}, *rest]
        return messages
