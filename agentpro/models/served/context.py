"""A served model's context: ask the server for its size, and notice a prompt that did not fit."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from agentpro.models.served.connection import Connection
from agentpro.models.served.faults import Fault

OLLAMA_CONTEXT = 4096
"""What Ollama gives a model on a small machine, whatever the model could hold."""

# In a list of models, as vLLM, llama-server, OpenRouter, Groq and Mistral name it.
_CONTEXT_FIELDS = ("max_model_len", "n_ctx", "context_length", "context_window", "max_context_length")
_LISTING_SECONDS = 20

_PIECE = re.compile(r"[^\W_]+|[^\w\s]+")
_FEWEST_PIECES = 600  # No context is too small for a prompt shorter than this.
_FEWEST_TOKENS_PER_PIECE = 0.75  # A word or a run of punctuation nearly always takes a token of its own.
_CONTEXT_SIZES = {2**power - spare for power in range(10, 18) for spare in (0, 1)}


async def listed_context(connection: Connection, url: str, model: str) -> int | None:
    """The context that the server's list of models gives, if any. A server with one model ignores names."""
    entries = _entries(await connection.send(f"{url}/models", None, _LISTING_SECONDS), "data")
    named = [entry for entry in entries if entry.get("id") == model or len(entries) == 1]
    return _context_in(named)


async def ollama_context(connection: Connection, url: str, model: str, timeout: float) -> int:
    """Ollama chooses a model's context when it loads it, which a request with no prompt makes it do."""
    root = url.removesuffix("/v1")
    with suppress(Fault):
        await connection.send(f"{root}/api/generate", {"model": model, "stream": False}, timeout)
        entries = _entries(await connection.send(f"{root}/api/ps", None, _LISTING_SECONDS), "models")
        named = [entry for entry in entries if entry.get("name") in (model, f"{model}:latest")]
        return _context_in(named) or OLLAMA_CONTEXT
    return OLLAMA_CONTEXT


def _entries(text: str, name: str) -> list[dict[str, Any]]:
    try:
        return [entry for entry in json.loads(text)[name] if isinstance(entry, dict)]
    except (ValueError, KeyError, TypeError, RecursionError):
        return []


def _context_in(entries: list[dict[str, Any]]) -> int | None:
    for entry in entries:
        fields = entry | entry["meta"] if isinstance(entry.get("meta"), dict) else entry
        for name in _CONTEXT_FIELDS:
            if isinstance(size := fields.get(name), int) and size > 0:
                return size
    return None


class TruncationCheck:
    """Compares each prompt with the number of tokens that the server says it read."""

    def __init__(self) -> None:
        self._first_length: dict[int, int] = {}

    def was_cut(self, prompt: str, prompt_tokens: int | None) -> bool:
        if not prompt_tokens or len(prompt) < _FEWEST_PIECES:
            return False
        if prompt_tokens in _CONTEXT_SIZES:
            # One prompt may fill a context by chance, but not two of clearly different lengths.
            first_length = self._first_length.setdefault(prompt_tokens, len(prompt))
            if abs(len(prompt) - first_length) > 0.1 * first_length:
                return True
        pieces = sum(map(_pieces_in, prompt.splitlines()))
        return pieces >= _FEWEST_PIECES and prompt_tokens < _FEWEST_TOKENS_PER_PIECE * pieces


@lru_cache(maxsize=4096)  # Most lines of a prompt are those of the last one.
def _pieces_in(line: str) -> int:
    return len(_PIECE.findall(line))
