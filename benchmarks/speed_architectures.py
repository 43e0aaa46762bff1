"""Architectures other than Llama's: batches against one request at a time, with random weights."""

import tempfile
from collections.abc import Iterator

import torch
import transformers
from timing import REPEATS, Row, ratio_row, seconds
from workloads import batches

from agentpro.models import ModelSettings
from agentpro.models.local import weights
from agentpro.models.local.engine import Engine
from agentpro.models.local.padded_batch import PaddedBatch

BATCH = 32
ALONE = 1
CONTEXT = 2048
SIZES = {"hidden_size": 768, "intermediate_size": 2048, "num_hidden_layers": 8, "num_attention_heads": 12}
ARCHITECTURES = {
    "Gemma 3, with sliding windows": ("gemma3_text", {"sliding_window": 128, "head_dim": 64}),
    "Phi-3": ("phi3", {}),
    "LFM2, a hybrid": ("lfm2", {"full_attn_idxs": [2, 5]}),
}


def save_random_model(architecture: str, settings: dict, tokenizer_name: str, folder: str) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_name)
    vocabulary = {"vocab_size": len(tokenizer), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(
        architecture, num_key_value_heads=4, **SIZES, **vocabulary, **settings
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def measure(tokenizer_name: str) -> Iterator[Row]:
    settings = ModelSettings(max_tokens=45)
    for title, (architecture, settings) in ARCHITECTURES.items():
        with tempfile.TemporaryDirectory() as folder:
            save_random_model(architecture, settings, tokenizer_name, folder)
            batched, alone = Engine(folder, settings), Engine(folder, settings, plain=True)
            alone.runner = PaddedBatch(weights.load(folder, None, None)[1], CONTEXT, most_rows=1)
            for work, agent in ("action only", "vanilla"), ("beliefs", "belief"):
                pairs = [
                    (BATCH / seconds(batched.complete, asked), ALONE / seconds(alone.complete, asked[:ALONE]))
                    for asked in batches("blackjack", REPEATS, BATCH, agent=agent)
                ]
                yield ratio_row(f"{title}, {work}", pairs, "decisions/s")
