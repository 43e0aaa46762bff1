"""The general path, for any architecture: replies are written side by side in one padded batch."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import torch

from agentpro.models.local.forms import Generation

_MOST_ROWS = 32
_MOST_PROMPT_TOKENS = 8192  # A batch's prompts are read in one pass, whose memory grows with them.
_STEP_COST = 2  # On a CPU, a token read in a step of its own costs about this many read with their prompt.
_PADDING = 0
_PROBE = [11, 12, 13]
_ROUNDING_STEPS = 8
_ALWAYS_HARMLESS = 1e-3


def common_beginning(prompts: Sequence[list[int]]) -> list[int]:
    """The tokens with which all the prompts start.

    >>> common_beginning([[1, 2, 3], [1, 2], [1, 4, 3]])
    [1]
    """
    places = zip(*prompts, strict=False)
    return [tokens[0] for tokens in takewhile(lambda tokens: len(set(tokens)) == 1, places)]


class PaddedBatch:
    """Runs a network over a batch of generations, with transformers' own cache.

    Recurrent layers can only be trusted to extend a cache by one token at a time, and no cache is sure to
    take new rows. So a batch starts with whole prompts, moves on a token per pass, and is replaced when
    its rows have finished. Where the prompts mostly begin alike, it starts with that beginning, read once.
    """

    def __init__(self, network: Any, context: int, most_rows: int = _MOST_ROWS) -> None:
        self._network = network
        self._context = context
        self._most_rows = most_rows
        self._rows: list[Generation] = []
        self._read: dict[Generation, int] = {}
        self._mask = torch.empty(0)
        self._cache: Any = None
        if not self._is_harmless(lambda: self._start([_PROBE, 4 * _PROBE])):
            self._most_rows = 1
        on_cpu = network.device.type == "cpu"
        self._can_share = on_cpu and self._is_harmless(lambda: self._start_alike(_PROBE, 2))
        self.capacity = context * self._most_rows

    def advance(self, generations: Sequence[Generation]) -> dict[Generation, torch.Tensor]:
        """One forward pass: the next-token logits of those in the batch that have no token unread."""
        self._read = {one: self._read[one] for one in generations if one in self._read}
        try:
            logits = self._continue() if self._read else self._begin(generations)
        except BaseException:
            self._read = {}  # The cache may be half written.
            raise
        rows = zip(self._rows, logits, strict=True)
        return {one: row for one, row in rows if self._read.get(one) == len(one.tokens)}

    def forget(self, generation: Generation) -> None:
        """Call when a generation has taken tokens back. It starts again in a later batch."""
        self._read.pop(generation, None)

    @torch.inference_mode()
    def _is_harmless(self, start_two: Callable[[], torch.Tensor]) -> bool:
        """Whether both ways to start a short prompt agree: alone, and as the first of two rows.

        Some recurrent layers let padding into their state, and some caches cannot copy a row.
        """
        self._start([_PROBE])
        alone = self._step([_PROBE[0]])[0]
        try:
            start_two()
            in_batch = self._step([_PROBE[0]] * 2)[0]
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            return False
        rounding = _ROUNDING_STEPS * torch.finfo(self._network.dtype).eps
        return bool((in_batch - alone).norm() <= max(rounding, _ALWAYS_HARMLESS) * alone.norm())

    def _begin(self, generations: Sequence[Generation]) -> torch.Tensor:
        """Start a batch with the shortest generations."""
        self._rows = sorted(generations, key=lambda generation: len(generation.tokens))[: self._most_rows]
        shared = common_beginning([generation.tokens for generation in self._rows])
        longest = len(self._rows[-1].tokens)
        if self._can_share and _STEP_COST * (longest - len(shared)) < longest:
            self._read = dict.fromkeys(self._rows, len(shared))
            return self._start_alike(shared, len(self._rows))
        while len(self._rows) > 1 and len(self._rows) * len(self._rows[-1].tokens) > _MOST_PROMPT_TOKENS:
            self._rows.pop()
        self._read = {generation: len(generation.tokens) for generation in self._rows}
        return self._start([generation.tokens for generation in self._rows])

    def _continue(self) -> torch.Tensor:
        """Read each generation's next token. The rows of those that have left are fed padding."""
        tokens = [
            generation.tokens[self._read[generation]] if generation in self._read else _PADDING
            for generation in self._rows
        ]
        self._read = {generation: read + 1 for generation, read in self._read.items()}
        return self._step(tokens)

    def _start(self, prompts: list[list[int]]) -> torch.Tensor:
        """The logits after each prompt, from an empty cache."""
        lengths = torch.tensor([len(prompt) for prompt in prompts])
        width = int(lengths.max())
        self._mask = (torch.arange(width) >= width - lengths[:, None]).long()
        self._cache = None
        return self._forward([[_PADDING] * (width - len(prompt)) + prompt for prompt in prompts])

    def _start_alike(self, prompt: list[int], rows: int) -> torch.Tensor:
        """What `_start` gives for that many copies of one prompt."""
        logits = self._start([prompt])
        self._cache.reorder_cache(torch.zeros(rows, dtype=torch.long))
        self._mask = self._mask.expand(rows, -1)
        return logits.expand(rows, -1)

    def _step(self, tokens: list[int]) -> torch.Tensor:
        """The logits after one more token in each row."""
        self._mask = torch.nn.functional.pad(self._mask, (0, 1), value=1)
        return self._forward([[token] for token in tokens])

    def _forward(self, tokens: list[list[int]]) -> torch.Tensor:
        inputs = {"input_ids": torch.tensor(tokens)}
        if not self._mask.all():
            inputs["attention_mask"] = self._mask
            # The row of a generation that has left goes on, and could pass the end of the context.
            positions = (self._mask.cumsum(1) - 1).clamp(0, self._context - 1)
            inputs["position_ids"] = positions[:, -len(tokens[0]) :]
        placed = {name: tensor.to(self._network.device) for name, tensor in inputs.items()}
        output = self._network(**placed, cache=self._cache, use_cache=True, logits_to_keep=1)
        self._cache = output.cache
        return output.logits[:, -1].float().cpu()
