"""The fast path: all prompts in flight form one prefix tree, and each token in it is computed once.

A forward pass takes the new tokens of many generations as a single unpadded sequence. Our attention function
keeps keys and values in a fixed pool, one slot a token, and lets each token see only its own ancestors.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from agentpro.models.local import tuning
from agentpro.models.local.forms import Generation
from agentpro.models.local.model import SMALLEST_POOL

# Architectures that mix tokens through causal attention, whole or in a sliding window, and nothing else.
ARCHITECTURES = (
    *("llama", "mistral", "qwen2", "qwen3", "smollm3", "olmo2", "olmo3", "granite"),
    *("gemma", "gemma2", "gemma3_text", "phi", "phi3"),
)
# These encode a position differently as the longest sequence in a pass grows.
_LENGTH_DEPENDENT_POSITIONS = ("dynamic", "longrope")

_POOL_BYTES = 2 << 30
_POOL_TOKENS = range(SMALLEST_POOL, 1 << 18)
_PASS_TOKENS = {"cpu": 448}
_ACCELERATOR_PASS_TOKENS = 8192
_GROUP_TOKENS = 96
_GROUP_GENERATIONS = 6
_ROOT = -1


@dataclass
class _Group:
    """Neighbouring generations that attend in one call, to the pool slots that any of them can see.

    `distances` says how far behind each token each visible slot is.
    """

    tokens: slice
    visible: torch.Tensor
    mask: torch.Tensor
    distances: torch.Tensor

    def mask_within(self, window: int | None) -> torch.Tensor:
        """The mask for a layer that sees only the last `window` tokens."""
        if window is None:
            return self.mask
        too_far = (self.distances >= window).repeat(len(self.mask) // len(self.distances), 1)
        return self.mask.masked_fill(too_far, -torch.inf)


@dataclass
class _Pass:
    pool: torch.Tensor
    slots: torch.Tensor
    unfused: bool
    groups: list[_Group] = field(default_factory=list)


def _attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, _mask: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    plan: _Pass = options["token_tree"]
    pool = plan.pool[module.layer_idx]
    pool.index_copy_(0, plan.slots, torch.stack((key[0].transpose(0, 1), value[0].transpose(0, 1)), 1))
    _, heads, length, width = query.shape
    output = query.new_empty(1, length, heads, width)
    for group in plan.groups:
        seen = pool.index_select(0, group.visible).permute(1, 2, 0, 3)
        # Heads that share keys are stacked as extra queries, which saves copying the keys for each.
        queries = query[:, :, group.tokens].reshape(1, key.shape[1], -1, width)
        mask = group.mask_within(options.get("sliding_window"))
        if cap := options.get("softcap"):
            scores = torch.tanh(queries[0] @ seen[0].mT * (options["scaling"] / cap)) * cap + mask
            mixed = torch.bmm(scores.softmax(-1), seen[1])
        elif plan.unfused:  # In bfloat16 on a CPU, plain products are twice as fast as the fused kernel.
            scores = torch.baddbmm(mask, queries[0], seen[0].mT, alpha=options["scaling"])
            mixed = torch.bmm(scores.softmax(-1), seen[1])
        else:
            mixed = torch.nn.functional.scaled_dot_product_attention(
                queries, seen[:1], seen[1:], mask, scale=options["scaling"]
            )
        output[0, group.tokens] = mixed.reshape(heads, -1, width).transpose(0, 1)
    return output, None


AttentionInterface.register("token_tree", _attend)


class TokenTree:
    """Runs a network over many generations at once, with room for `capacity` distinct tokens."""

    @staticmethod
    def supports(network: Any) -> bool:
        config = network.config
        causal = not getattr(config, "use_bidirectional_attention", False)
        positions = (getattr(config, "rope_parameters", None) or {}).get("rope_type")
        return config.model_type in ARCHITECTURES and causal and positions not in _LENGTH_DEPENDENT_POSITIONS

    def __init__(self, network: Any, capacity: int | None) -> None:
        config = network.config
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        slot = (2, config.num_key_value_heads, width)
        slot_bytes = config.num_hidden_layers * int(np.prod(slot)) * network.dtype.itemsize
        on_gpu = network.device.type == "cuda"
        budget = torch.cuda.mem_get_info(network.device)[0] // 3 if on_gpu else _POOL_BYTES
        self.capacity = capacity or int(np.clip(budget // slot_bytes, _POOL_TOKENS.start, _POOL_TOKENS.stop))
        self.computed_tokens = 0
        self._network = network
        self._unfused = tuning.suits(network) and network.dtype == torch.bfloat16
        if tuning.suits(network):
            tuning.tune(network)
        self._sharing = config.num_attention_heads // config.num_key_value_heads
        self._pass_tokens = _PASS_TOKENS.get(network.device.type, _ACCELERATOR_PASS_TOKENS)
        self._pool = torch.empty(
            (config.num_hidden_layers, self.capacity, *slot), dtype=network.dtype, device=network.device
        )
        self._depth = np.zeros(self.capacity, dtype=np.int64)
        self._paths: dict[Generation, list[int]] = {}
        self._sweep()

    def advance(self, generations: Sequence[Generation]) -> dict[Generation, torch.Tensor]:
        """One forward pass: the next-token logits of as many of the generations as fit in it."""
        self._paths = {generation: self._paths.get(generation, []) for generation in generations}
        new_tokens = sum(len(generation.tokens) - len(path) for generation, path in self._paths.items())
        if new_tokens > len(self._free):
            self._sweep()
        try:
            return self._forward(self._extend(generations))
        except BaseException:
            self._paths = {}  # The tree now names slots that were never filled.
            self._sweep()
            raise

    def forget(self, generation: Generation) -> None:
        """Call when a generation has taken tokens back. It finds its way down the tree again."""
        self._paths.pop(generation, None)

    def _sweep(self) -> None:
        """Free every slot that no running generation needs."""
        self._children: dict[tuple[int, int], int] = {}
        for generation, path in self._paths.items():
            edges = zip([_ROOT, *path], generation.tokens, strict=False)
            self._children.update(zip(edges, path, strict=False))
        kept = {slot for path in self._paths.values() for slot in path}
        self._free = [slot for slot in reversed(range(self.capacity)) if slot not in kept]

    def _extend(self, generations: Sequence[Generation]) -> dict[Generation, int]:
        """Add their new tokens to the tree until the pass is full; return how many each must compute."""
        fresh: dict[Generation, int] = {}
        total = 0
        # New prompts go first, so that all then write in one wide batch; sorted, so that alike ones meet.
        for generation in sorted(generations, key=lambda one: (bool(self._paths[one]), one.tokens)):
            path, count = self._paths[generation], 0
            last = len(generation.tokens) - 1
            for depth in range(len(path), last + 1):
                edge = (path[-1] if path else _ROOT, generation.tokens[depth])
                # The last token is computed even if it is known, since logits are not kept.
                if depth == last or edge not in self._children:
                    self._children[edge] = self._free.pop()
                    self._depth[self._children[edge]] = depth
                    count += 1
                path.append(self._children[edge])
            fresh[generation] = count
            total += count
            if total >= self._pass_tokens:
                break
        return fresh

    def _forward(self, fresh: dict[Generation, int]) -> dict[Generation, torch.Tensor]:
        slots = np.concatenate([self._paths[generation][-count:] for generation, count in fresh.items()])
        tokens = [token for generation, count in fresh.items() for token in generation.tokens[-count:]]
        plan = _Pass(self._pool, self._tensor(slots), self._unfused)
        members: list[Generation] = []
        start = end = 0
        for generation, count in fresh.items():
            members.append(generation)
            end += count
            if end - start >= _GROUP_TOKENS or len(members) == _GROUP_GENERATIONS or end == len(tokens):
                plan.groups.append(self._group(members, fresh, slots, slice(start, end)))
                members, start = [], end
        config = self._network.config
        usual, config._attn_implementation = config._attn_implementation, "token_tree"
        try:
            logits = self._network(
                self._tensor([tokens]),
                position_ids=self._tensor(self._depth[slots])[None],
                logits_to_keep=self._tensor(np.cumsum(list(fresh.values())) - 1),
                use_cache=False,
                token_tree=plan,
            ).logits[0]
        finally:
            config._attn_implementation = usual
        self.computed_tokens += len(tokens)
        return dict(zip(fresh, logits.float().cpu(), strict=True))

    def _group(
        self, members: list[Generation], fresh: dict[Generation, int], slots: Any, tokens: slice
    ) -> _Group:
        paths = [np.array(self._paths[generation]) for generation in members]
        visible = np.unique(np.concatenate(paths))
        on_path = np.zeros((len(paths), len(visible)), dtype=bool)
        for row, path in zip(on_path, paths, strict=True):
            row[np.searchsorted(visible, path)] = True
        allowed = np.repeat(on_path, [fresh[generation] for generation in members], axis=0)
        distances = self._depth[slots[tokens], None] - self._depth[visible]
        allowed &= distances >= 0
        mask = self._tensor(np.where(allowed, np.float32(0), np.float32("-inf"))).to(self._network.dtype)
        return _Group(tokens, self._tensor(visible), mask.repeat(self._sharing, 1), self._tensor(distances))

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self._network.device)
