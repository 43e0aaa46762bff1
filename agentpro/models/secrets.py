"""Keep keys out of names, messages and stored replies."""

import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote, urlsplit

HIDDEN = "[key]"

_SHORTEST = 8  # Placeholders such as "x" or "ollama" are no secret, and are parts of ordinary words.
_SECRET_NAME = re.compile(
    r"^(?:key|token|auth)$|authorization|secret|password|credential|connection.?string"
    r"|(?:api|access|auth|subscription|private|session|bearer|security|hf).?(?:key|token)$",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"^(?:sk-|hf_|AIza|Bearer )\S{8}|://[^/]*@|[?&][\w-]*(?:key|token)=")


class Redactor:
    """Replaces each of the secrets in a text, even where JSON, a URL or HTML has escaped its characters."""

    def __init__(self, secrets: Iterable[str]) -> None:
        longest_first = sorted(set(secrets), key=len, reverse=True)
        spellings = ["".join(map(_spellings, secret)) for secret in longest_first if len(secret) >= _SHORTEST]
        self._pattern = re.compile("|".join(spellings)) if spellings else None

    def __call__(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text) if self._pattern else text


def _spellings(character: str) -> str:
    code = ord(character)
    escapes = rf"\\{{1,4}}u{code:04x}|%{code:02x}|&#x{code:x};|&#{code};"
    backslashes = "" if character.isalnum() else r"\\{0,4}"
    return f"(?:{backslashes}{re.escape(character)}|(?i:{escapes}))"


def without_secrets(extra_body: str | None) -> str | None:
    """An extra body that is safe to store.

    >>> without_secrets('{"api_key": "abc", "top_k": 5}')
    '{"api_key": "[key]", "top_k": 5}'
    """
    for secret in body_secrets(extra_body):
        extra_body = extra_body and extra_body.replace(json.dumps(secret), json.dumps(HIDDEN))
    return extra_body


def body_secrets(extra_body: str | None) -> list[str]:
    """The texts in an extra body that are keys, going by their names or their looks."""
    return list(_secrets_in(json.loads(extra_body or "{}"), named_secret=False))


def _secrets_in(value: object, named_secret: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _secrets_in(item, named_secret or bool(_SECRET_NAME.search(name)))
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item, named_secret)
    elif isinstance(value, str) and value and (named_secret or _SECRET_VALUE.search(value)):
        yield value
        yield value.removeprefix("Bearer ")


def url_secrets(url: str, query: Iterable[tuple[str, str]], model: str) -> list[str]:
    """The parts of a URL that may be keys: query values, and path segments that are not plain words."""
    segments = [unquote(segment) for segment in urlsplit(url).path.split("/")]
    odd = [segment for segment in segments if len(segment) >= 16 or re.search(r"[0-9]|^sk-", segment)]
    values = [value for name, value in query if name != "api-version"]
    return [part for part in (*odd, *values) if part != model]
