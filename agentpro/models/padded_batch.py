"""The general path, for any architecture: replies are written side by side in one padded batch."""

from collections.abc import Sequence
from typing import Any

import torch

from agentpro.models.forms import Draft

_MOST_ROWS = 32
_MOST_PROMPT_TOKENS = 8192  # A batch's prompts are read in one pass, whose memory grows with them.
_PADDING = 0
_PROBE = [11, 12, 13]
_ROUNDING_STEPS = 8
_ALWAYS_HARMLESS = 1e-3


class PaddedBatch:
    """Runs a network over a batch of drafts, with transformers' own cache.

    Recurrent layers can only be trusted to extend a cache by one token at a time, and no cache is sure to
    take new rows. So a batch starts with whole prompts, moves on a token per pass, and is replaced when
    its drafts have finished.
    """

    def __init__(self, network: Any, context: int, most_rows: int = _MOST_ROWS) -> None:
        self._network = network
        self._context = context
        self._most_rows = most_rows
        self._rows: list[Draft] = []
        self._read: dict[Draft, int] = {}
        self._mask = torch.empty(0)
        self._cache: Any = None
        if not self._padding_is_harmless():
            self._most_rows = 1
        self.capacity = context * self._most_rows

    def advance(self, drafts: Sequence[Draft]) -> dict[Draft, torch.Tensor]:
        """One forward pass: the next-token logits of the drafts in the batch that have no token unread."""
        self._read = {draft: self._read[draft] for draft in drafts if draft in self._read}
        try:
            logits = self._continue() if self._read else self._begin(drafts)
        except BaseException:
            self._read = {}  # The cache may be half written.
            raise
        rows = zip(self._rows, logits, strict=True)
        return {draft: row for draft, row in rows if self._read.get(draft) == len(draft.tokens)}

    def forget(self, draft: Draft) -> None:
        """Call when a draft has taken tokens back. It starts again in a later batch."""
        self._read.pop(draft, None)

    @torch.inference_mode()
    def _padding_is_harmless(self) -> bool:
        """Some recurrent layers let padding into their state, so a short prompt is tried with and without."""

        def logits_after(prompts: list[list[int]]) -> torch.Tensor:
            self._start(prompts)
            return self._step([_PROBE[0]] * len(prompts))[0]

        alone = logits_after([_PROBE])
        try:
            padded = logits_after([_PROBE, 4 * _PROBE])
        except (RuntimeError, TypeError, ValueError):
            return False
        rounding = _ROUNDING_STEPS * torch.finfo(self._network.dtype).eps
        return bool((padded - alone).norm() <= max(rounding, _ALWAYS_HARMLESS) * alone.norm())

    def _begin(self, drafts: Sequence[Draft]) -> torch.Tensor:
        """Start a batch with the shortest drafts."""
        self._rows = sorted(drafts, key=lambda draft: len(draft.tokens))[: self._most_rows]
        while len(self._rows) > 1 and len(self._rows) * len(self._rows[-1].tokens) > _MOST_PROMPT_TOKENS:
            self._rows.pop()
        self._read = {draft: len(draft.tokens) for draft in self._rows}
        return self._start([draft.tokens for draft in self._rows])

    def _continue(self) -> torch.Tensor:
        """Read each draft's next token. The rows of those that have left are fed padding."""
        tokens = [
            draft.tokens[self._read[draft]] if draft in self._read else _PADDING for draft in self._rows
        ]
        self._read = {draft: read + 1 for draft, read in self._read.items()}
        return self._step(tokens)

    def _start(self, prompts: list[list[int]]) -> torch.Tensor:
        """The logits after each prompt, from an empty cache."""
        lengths = torch.tensor([len(prompt) for prompt in prompts])
        width = int(lengths.max())
        self._mask = (torch.arange(width) >= width - lengths[:, None]).long()
        self._cache = None
        return self._forward([[_PADDING] * (width - len(prompt)) + prompt for prompt in prompts])

    def _step(self, tokens: list[int]) -> torch.Tensor:
        """The logits after one more token in each row."""
        self._mask = torch.nn.functional.pad(self._mask, (0, 1), value=1)
        return self._forward([[token] for token in tokens])

    def _forward(self, tokens: list[list[int]]) -> torch.Tensor:
        inputs = {"input_ids": torch.tensor(tokens)}
        if not self._mask.all():
            inputs["attention_mask"] = self._mask
            # The row of a draft that has left goes on, and could pass the end of the context.
            positions = (self._mask.cumsum(1) - 1).clamp(0, self._context - 1)
            inputs["position_ids"] = positions[:, -len(tokens[0]) :]
        placed = {name: tensor.to(self._network.device) for name, tensor in inputs.items()}
        output = self._network(**placed, cache=self._cache, use_cache=True, logits_to_keep=1)
        self._cache = output.cache
        return output.logits[:, -1].float().cpu()
