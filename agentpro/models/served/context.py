"""A served model's context: ask the server for its size, and notice a prompt that did not fit."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from agentpro.models.served.faults import Fault

Fetch = Callable[..., Awaitable[dict[str, Any]]]

OLLAMA_CONTEXT = 4096
"""What Ollama gives a model on a small machine, whatever the model could hold."""

# In a list of models, as vLLM, llama-server, OpenRouter, Groq and Mistral name it.
_CONTEXT_FIELDS = ("max_model_len", "n_ctx", "context_length", "context_window", "max_context_length")
_LISTING_SECONDS = 20

_PIECE = re.compile(r"[^\W_]+|[^\w\s]+")
_FEWEST_PIECES = 600  # No context is too small for a prompt shorter than this.
_FEWEST_TOKENS_PER_PIECE = 0.75  # A word or a run of punctuation nearly always takes a token of its own.
_CONTEXT_SIZES = {2**power - spare for power in range(10, 18) for spare in (0, 1)}


async def listed_context(fetch: Fetch, url: str, model: str) -> int | None:
    """The context that the server's list of models gives, if any."""
    entry = _entry(await fetch("/models", _LISTING_SECONDS), "data", "id", model)
    if entry.get("owned_by") == "organization_owner":  # LM Studio says it only in a list of its own.
        listing = await fetch(f"{url.removesuffix('/v1')}/api/v0/models", _LISTING_SECONDS)
        return _size(_entry(listing, "data", "id", model), "loaded_context_length")
    return _size(entry, *_CONTEXT_FIELDS) or _size(entry.get("meta"), *_CONTEXT_FIELDS)


async def ollama_context(fetch: Fetch, url: str, model: str, timeout: float) -> int | None:
    """Ollama chooses a model's context when it loads it, which a request with no prompt makes it do.

    A model in its cloud has its whole context.
    """
    api = f"{url.removesuffix('/v1')}/api"
    in_the_cloud = model.endswith((":cloud", "-cloud")) or api == "https://ollama.com/api"
    with suppress(Fault):
        if in_the_cloud:
            facts = (await fetch(f"{api}/show", timeout, {"model": model})).get("model_info")
            family = facts.get("general.architecture") if isinstance(facts, dict) else None
            return _size(facts, f"{family}.context_length")
        await fetch(f"{api}/generate", timeout, {"model": model, "stream": False})
        loaded = await fetch(f"{api}/ps", _LISTING_SECONDS)
        entry = _entry(loaded, "models", "name", model if ":" in model else f"{model}:latest")
        return _size(entry, "context_length") or OLLAMA_CONTEXT
    return None if in_the_cloud else OLLAMA_CONTEXT


def _entry(listing: dict[str, Any], part: str, field: str, model: str) -> dict[str, Any]:
    """The model's entry in that part of a listing. A server with one model ignores names."""
    listed = listing.get(part)
    entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    return next((entry for entry in entries if entry.get(field) == model or len(entries) == 1), {})


def _size(fields: object, *names: str) -> int | None:
    sizes = map(fields.get, names) if isinstance(fields, dict) else ()
    return next((size for size in sizes if isinstance(size, int) and size > 0), None)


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
