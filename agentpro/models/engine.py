"""The local engine: admits requests while there is room, and advances them a forward pass at a time."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeVar

import torch

from agentpro.core.errors import InputError, ServiceError
from agentpro.core.model import Reply, Request
from agentpro.models import Backend, templates, weights
from agentpro.models.chances import ChancesDraft
from agentpro.models.forms import Draft
from agentpro.models.free_text import FreeDraft, writes_freely
from agentpro.models.padded_batch import PaddedBatch
from agentpro.models.token_tree import TokenTree

Ticket = TypeVar("Ticket", bound=Hashable)

_MOST_DRAFTS = 128


class Engine:
    """A loaded model and the replies that it is writing. `plain` turns the fast path off."""

    def __init__(self, name: str, backend: Backend, *, plain: bool = False) -> None:
        self._name, self._backend = name, backend
        self._tokenizer, network = weights.load(name, backend.device, backend.dtype)
        if not self._tokenizer.chat_template:
            raise InputError(f"hf:{name} has no chat template. Use a chat or instruct model.")
        if backend.think and not templates.reasoning_block(self._tokenizer):
            raise InputError(f"The chat template of hf:{name} has no reasoning block. Leave out --think.")
        self._dtype = network.dtype
        ends = network.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._context = getattr(network.config.get_text_config(), "max_position_embeddings", 8192)
        self.runner: TokenTree | PaddedBatch
        if TokenTree.supports(network) and not plain:
            self.runner = TokenTree(network, backend.batch_tokens)
        else:
            self.runner = PaddedBatch(network, self._context)
        self._drafts: dict[Any, Draft] = {}

    @torch.inference_mode()
    def step(self, wanted: Mapping[Ticket, Request]) -> dict[Ticket, Reply]:
        """Work on the wanted requests, forget all others, and return the replies that are finished."""
        self._drafts = {ticket: draft for ticket, draft in self._drafts.items() if ticket in wanted}
        replies = self._admit(wanted)
        logits = self.runner.advance(list(self._drafts.values())) if self._drafts else {}
        for ticket, draft in list(self._drafts.items()):
            if draft not in logits:
                continue
            self._check_finite(logits[draft])
            if reply := _resume(draft, logits[draft]):
                replies[ticket] = reply
                del self._drafts[ticket]
            elif draft.rewound:
                self.runner.forget(draft)
                draft.rewound = False
        return replies

    def _check_finite(self, logits: torch.Tensor) -> None:
        # Every comparison with NaN is false, so the first choice would win on every turn.
        if not logits.max().isfinite():
            remedy = "Its weights may be damaged"
            if self._dtype == torch.float16:
                remedy = "Some models overflow in float16: use --dtype bfloat16 or float32"
            raise ServiceError(f"hf:{self._name} computes NaN or infinite logits. {remedy}.")

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        """Answer all the requests, in order."""
        replies: dict[int, Reply] = {}
        while wanted := {i: request for i, request in enumerate(requests) if i not in replies}:
            replies |= self.step(wanted)
        return [replies[i] for i in range(len(requests))]

    def _admit(self, wanted: Mapping[Ticket, Request]) -> dict[Ticket, Reply]:
        replies = {}
        room = self.runner.capacity - sum(draft.longest for draft in self._drafts.values())
        biggest = max((draft.longest for draft in self._drafts.values()), default=0)
        for ticket, request in wanted.items():
            if len(self._drafts) >= _MOST_DRAFTS or room < biggest:
                break
            if ticket in self._drafts:
                continue
            draft = self._start(request)
            if draft.longest > room:
                break
            if reply := _resume(draft, None):
                replies[ticket] = reply
            else:
                self._drafts[ticket] = draft
                room -= draft.longest
        return replies

    def _start(self, request: Request) -> Draft:
        kind = FreeDraft if writes_freely(request, self._backend) else Draft
        if request.chances:
            kind = ChancesDraft
        draft = kind(request, self._tokenizer, self._ends, self._backend)
        for limit, remedy in (
            (self._context, "Lower --context-tokens or --max-tokens"),
            (self.runner.capacity, "Raise --batch-tokens"),
        ):
            if draft.longest > limit:
                raise ServiceError(
                    f"A call needs {draft.longest} tokens; hf:{self._name} holds {limit}. {remedy}."
                )
        return draft


def _resume(draft: Draft, logits: Any) -> Reply | None:
    try:
        draft.steps.send(logits)
    except StopIteration as finished:
        return finished.value
    return None
