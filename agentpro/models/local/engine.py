"""The local engine: admits requests while there is room, and advances them a forward pass at a time."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeVar

import torch

from agentpro.core.errors import InputError, ServiceError
from agentpro.core.model import Reply, Request
from agentpro.models import ModelSettings
from agentpro.models.local import templates, weights
from agentpro.models.local.forms import ChancesGeneration, FreeGeneration, Generation, writes_freely
from agentpro.models.local.padded_batch import PaddedBatch
from agentpro.models.local.token_tree import TokenTree

Ticket = TypeVar("Ticket", bound=Hashable)

_MOST_GENERATIONS = 128


class Engine:
    """A loaded model and the replies that it is writing. `plain` turns the fast path off."""

    def __init__(self, name: str, settings: ModelSettings, *, plain: bool = False) -> None:
        self._name, self._settings = name, settings
        self._tokenizer, network = weights.load(name, settings.device, settings.dtype)
        if not self._tokenizer.chat_template:
            raise InputError(f"hf:{name} has no chat template. Use a chat or instruct model.")
        if settings.think and not templates.reasoning_block(self._tokenizer):
            raise InputError(f"The chat template of hf:{name} has no reasoning block. Leave out --think.")
        self._dtype = network.dtype
        ends = network.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._context = getattr(network.config.get_text_config(), "max_position_embeddings", 8192)
        self.runner: TokenTree | PaddedBatch
        if TokenTree.supports(network) and not plain:
            self.runner = TokenTree(network, settings.batch_tokens)
        else:
            self.runner = PaddedBatch(network, self._context)
        self._generations: dict[Any, Generation] = {}

    @torch.inference_mode()
    def step(self, wanted: Mapping[Ticket, Request]) -> dict[Ticket, Reply]:
        """Work on the wanted requests, forget all others, and return the replies that are finished."""
        for ticket in self._generations.keys() - wanted.keys():
            del self._generations[ticket]
        replies = self._admit(wanted)
        logits = self.runner.advance(list(self._generations.values())) if self._generations else {}
        for ticket, generation in list(self._generations.items()):
            if generation not in logits:
                continue
            self._check_finite(logits[generation])
            if reply := _resume(generation, logits[generation]):
                replies[ticket] = reply
                del self._generations[ticket]
            elif generation.rewound:
                self.runner.forget(generation)
                generation.rewound = False
        return replies

    def _check_finite(self, logits: torch.Tensor) -> None:
        # Every comparison with NaN is false, so the first choice would win on every turn.
        if not logits.max().isfinite():
            remedy = "Its weights may be damaged"
            if self._dtype == torch.float16:
                remedy = "Some models overflow in float16: use --dtype bfloat16 or float32"
            raise ServiceError(f"hf:{self._name} computes NaN or infinite logits. {remedy}.")

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        replies: dict[int, Reply] = {}
        while wanted := {i: request for i, request in enumerate(requests) if i not in replies}:
            replies |= self.step(wanted)
        return [replies[i] for i in range(len(requests))]

    def _admit(self, wanted: Mapping[Ticket, Request]) -> dict[Ticket, Reply]:
        replies = {}
        room = self.runner.capacity - sum(generation.longest for generation in self._generations.values())
        biggest = max((generation.longest for generation in self._generations.values()), default=0)
        for ticket, request in wanted.items():
            if len(self._generations) >= _MOST_GENERATIONS or room < biggest:
                break
            if ticket in self._generations:
                continue
            generation = self._start(request)
            if generation.longest > room:
                break
            if reply := _resume(generation, None):
                replies[ticket] = reply
            else:
                self._generations[ticket] = generation
                room -= generation.longest
        return replies

    def _start(self, request: Request) -> Generation:
        kind = FreeGeneration if writes_freely(request, self._settings) else Generation
        if request.chances:
            kind = ChancesGeneration
        generation = kind(request, self._tokenizer, self._ends, self._settings)
        for limit, remedy in (
            (self._context, "Lower --context-tokens or --max-tokens"),
            (self.runner.capacity, "Raise --batch-tokens"),
        ):
            if generation.longest > limit:
                raise ServiceError(
                    f"A call needs {generation.longest} tokens; hf:{self._name} holds {limit}. {remedy}."
                )
        return generation


def _resume(generation: Generation, logits: Any) -> Reply | None:
    try:
        generation.steps.send(logits)
    except StopIteration as finished:
        return finished.value
    return None
