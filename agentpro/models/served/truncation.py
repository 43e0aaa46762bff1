"""Notice a server that drops part of a long prompt and says nothing, as Ollama does."""

import re

_PIECE = re.compile(r"[^\W_]+|[^\w\s]+")
_FEWEST_PIECES = 600  # No context is too small for a prompt shorter than this.
_FEWEST_TOKENS_PER_PIECE = 0.75  # A word or a run of punctuation nearly always takes a token of its own.
_CONTEXT_SIZES = {2**power - spare for power in range(10, 18) for spare in (0, 1)}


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
        pieces = len(_PIECE.findall(prompt))
        return pieces >= _FEWEST_PIECES and prompt_tokens < _FEWEST_TOKENS_PER_PIECE * pieces
