"""A local model small enough to make in a test."""

from pathlib import Path

import tokenizers
import torch
import transformers

TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}[assistant]"
THINKING = TURNS + "{% if not enable_thinking %}<think></think>{% endif %}"


def tokenizer_with(template):
    """One token for each byte."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    core = tokenizers.Tokenizer(tokenizers.models.BPE({c: i for i, c in enumerate(alphabet)}, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<eos>", chat_template=template
    )


def save_checkpoint():
    """The folder of a tiny model with random weights."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.LlamaConfig(**sizes, vocab_size=257, eos_token_id=256, initializer_range=0.5)
    transformers.LlamaForCausalLM(config).save_pretrained("tiny")
    tokenizer_with(THINKING).save_pretrained("tiny")
    return Path("tiny").resolve()
