"""The fast path against transformers' own forward pass."""

import weakref
from copy import deepcopy
from random import Random
from types import SimpleNamespace

import pytest
import torch
import transformers
from helpers import SMALL_MODEL
from speed_engine import Plain
from workloads import distinct_requests

from agentpro import AgentProError
from agentpro.models import ModelSettings
from agentpro.models.local import tuning
from agentpro.models.local.engine import Engine
from agentpro.models.local.padded_batch import PaddedBatch
from agentpro.models.local.token_tree import ARCHITECTURES, TokenTree

NAME = SMALL_MODEL.removeprefix("hf:")


class Tokens(SimpleNamespace):
    __hash__, __eq__ = object.__hash__, object.__eq__


def tiny_network(architecture, dtype=torch.float32, **more):
    """Random weights. Where an architecture has a sliding window, it is shorter than the test's prompts."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 4, "vocab_size": 50}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16, "initializer_range": 0.1}
    ends = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 0)
    config = transformers.AutoConfig.for_model(architecture, **sizes | heads | ends | more)
    if getattr(config, "sliding_window", None):
        config.sliding_window = 6
    if getattr(config, "attn_logit_softcapping", None):
        config.attn_logit_softcapping = 0.2
    network = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype, attn_implementation="eager")
    return network.eval()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@torch.inference_mode()
def test_the_token_tree_gives_each_architectures_own_logits(architecture, dtype):
    network = tiny_network(architecture, dtype)
    assert TokenTree.supports(network)
    tree, random = TokenTree(deepcopy(network), 160), Random(0)
    for _ in range(4):  # More tokens than the pool holds, so that it is swept.
        generations = [
            Tokens(tokens=[1] * 9 + random.choices([2, 3, 4], k=random.randrange(9))) for _ in range(8)
        ]
        for _ in range(2):
            for generation, logits in tree.advance(generations).items():
                expected = network(torch.tensor([generation.tokens])).logits[0, -1].float()
                assert (logits - expected).abs().max() < (1e-4 if dtype == torch.float32 else 0.15)
                generation.tokens.append(random.randrange(50))


@pytest.mark.parametrize(
    ("architecture", "more", "rows"),
    [
        ("gpt2", {"head_dim": None}, 4),
        ("gemma2", {}, 4),
        ("lfm2", {"full_attn_idxs": [1, 3]}, 4),
        ("mamba", {}, 1),
    ],
)
@torch.inference_mode()
def test_a_padded_batch_gives_each_generation_its_own_logits(architecture, more, rows):
    network, random = tiny_network(architecture, **more), Random(0)
    batch = PaddedBatch(network, 64, most_rows=4)
    generations = [Tokens(tokens=random.choices(range(50), k=random.randrange(3, 9))) for _ in range(6)]
    widest = 0
    while generations:
        ready = batch.advance(generations)
        widest = max(widest, len(ready))
        for generation, logits in ready.items():
            assert (logits - network(torch.tensor([generation.tokens])).logits[0, -1]).abs().max() < 1e-4
            if random.random() < 0.1:
                generation.tokens.pop()
                batch.forget(generation)
            generation.tokens += random.choices(range(50), k=random.randrange(1, 4))
        generations = [generation for generation in generations if len(generation.tokens) < 14]
    assert widest == rows


@pytest.mark.parametrize(("architecture", "more"), [("gemma2", {}), ("lfm2", {"full_attn_idxs": [1, 3]})])
@torch.inference_mode()
def test_a_padded_batch_reads_a_shared_beginning_once(architecture, more):
    network, random = tiny_network(architecture, **more), Random(0)
    batch, opening = PaddedBatch(network, 64), random.choices(range(50), k=20)
    generations = [Tokens(tokens=opening + random.choices(range(50), k=length)) for length in range(4)]
    expected = {
        generation: network(torch.tensor([generation.tokens])).logits[0, -1] for generation in generations
    }
    read = []
    network.get_input_embeddings().register_forward_pre_hook(lambda _, given: read.append(given[0].numel()))
    while expected:
        for generation, logits in batch.advance(list(expected)).items():
            assert (logits - expected.pop(generation)).abs().max() < 1e-4
    assert read == [20, 4, 4, 4]


def test_tuning_frees_each_layer_before_it_packs_the_next_block(monkeypatch):
    network = torch.nn.Sequential(*(torch.nn.Sequential(torch.nn.Linear(2, 2)) for _ in range(3)))
    layers, alive = [weakref.ref(block[0]) for block in network], []

    def pack(layer):
        alive.append(sum(held() is not None for held in layers))
        return torch.nn.Identity()

    monkeypatch.setattr(tuning, "_PackedLinear", pack)
    tuning.tune(network)
    assert alive == [3, 2, 1]


def test_tuning_leaves_other_hardware_alone():
    assert not tuning.suits(SimpleNamespace(device=torch.device("cuda"), dtype=torch.bfloat16))


@pytest.mark.real_model
@torch.inference_mode()
@pytest.mark.slow
def test_a_real_model_chooses_as_the_plain_forward_pass_does_but_for_near_ties():
    plain, engine = Plain(NAME), Engine(NAME, ModelSettings())
    requests = distinct_requests("limit-holdem", 18, opponents="dqn")[:10] + distinct_requests("blackjack", 4)
    chosen = set()
    for request, reply in zip(requests, engine.complete(requests), strict=True):
        logits = plain.network(torch.tensor([plain.tokens(request)]), logits_to_keep=1).logits[0, -1]
        scores = {
            action: logits[plain.tokenizer.encode(f" {action}")[0]] for action in request.form[0].choices
        }
        chosen.add(action := reply.text.removeprefix("Action: "))
        assert scores[action] >= max(scores.values()) - 0.3
    assert len(chosen) > 1
    assert engine.runner.computed_tokens < sum(len(plain.tokens(request)) for request in requests) / 2


@pytest.mark.real_model
@pytest.mark.slow
def test_free_text_does_not_depend_on_the_batch_or_the_path():
    settings = ModelSettings(dtype="float32", max_tokens=5, temperature=1.0, batch_tokens=900)
    requests = distinct_requests("blackjack", 2, agent="belief")
    replies = Engine(NAME, settings).complete(requests)
    assert replies == Engine(NAME, settings, plain=True).complete(requests)
    assert len({reply.text for reply in replies}) == 2
    with pytest.raises(AgentProError, match="Raise --batch-tokens"):
        Engine(NAME, ModelSettings(batch_tokens=256)).complete(requests)
