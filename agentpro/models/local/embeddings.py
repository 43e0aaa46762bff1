"""Sentence embeddings, for ERL's selection by similarity."""

import threading
from functools import lru_cache

import torch

from agentpro.models.local import weights

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

_turn = threading.Lock()


@lru_cache(maxsize=8192)
@torch.inference_mode()
def _embed(text: str) -> torch.Tensor:
    """The mean of the token vectors, at unit length: how this model was trained to be read."""
    tokenizer, network = weights.load(EMBEDDER, "cpu", "float32", "AutoModel")
    tokens = tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
    return torch.nn.functional.normalize(network(**tokens).last_hidden_state[0].mean(0), dim=0)


def nearest(query: str, texts: tuple[str, ...], k: int) -> list[int]:
    """The places of the `k` texts most like the query, nearest first."""
    with _turn:
        return (torch.stack([_embed(text) for text in texts]) @ _embed(query)).topk(k).indices.tolist()
