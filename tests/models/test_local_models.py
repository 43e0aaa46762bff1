"""Local models: templates, free writing, damaged checkpoints and fingerprints. No model is downloaded."""

import json
import shutil
import subprocess
import sys
from datetime import date

import httpx2
import pytest
import torch
import transformers
from huggingface_hub.errors import GatedRepoError
from safetensors.torch import load_file, save_file
from tiny_models import THINKING, TURNS, save_checkpoint, tokenizer_with

from agentpro import AgentProError, evaluate
from agentpro.agents.parser import read_action
from agentpro.core.model import CUT_OFF, Field, Request
from agentpro.models import ModelSettings, shared_model
from agentpro.models.local import checkpoints, templates, tuning
from agentpro.models.local.engine import Engine
from agentpro.models.local.forms import FreeGeneration, writes_freely

USER = ({"role": "user", "content": "Play."},)
ACTION = Field("Action", choices=("hit", "stand"))
WHY, PLAN = Field("Why", max_tokens=60), Field("Plan", max_tokens=60)


@pytest.fixture
def checkpoint():
    return save_checkpoint()


def edit_weights(folder, change):
    tensors = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    change(tensors)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})


def written(form, script, **settings):
    """The reply, and all that the model saw, when it wants to write `script`. "$" ends its turn."""
    tokenizer = tokenizer_with(THINKING)
    generation = FreeGeneration(Request(USER, form, free=True), tokenizer, {256}, ModelSettings(**settings))
    wishes = iter(tokenizer.encode(script.replace("$", "<eos>")))
    try:
        generation.steps.send(None)
        while True:
            assert len(generation.tokens) <= generation.longest
            generation.steps.send(torch.zeros(257).index_fill(0, torch.tensor(next(wishes)), 1))
    except StopIteration as finished:
        assert finished.value, "the script ran out"
        return finished.value, tokenizer.decode(generation.tokens)


def test_free_writing_keeps_its_layout_and_the_action_is_scored():
    reply, seen = written((WHY, ACTION), "## Why\nOne.\n\nTwo.\n\n**Action:s")
    assert reply.text == "## Why\nOne.\n\nTwo.\nAction: stand"
    assert seen == f"[user]Play.[assistant]<think></think>{reply.text}"


def test_missing_fields_are_prompted_before_the_choice():
    reply, seen = written((WHY, PLAN, ACTION), "Plan: draw.\nAction: low\nh")
    assert reply.text == "Plan: draw.\nWhy: low\nAction: hit"
    assert seen.endswith(reply.text)


def test_the_limit_covers_the_whole_reply_and_leaves_room_for_every_field():
    reply, _ = written((WHY, PLAN, ACTION), "x" * 40 + "s", max_tokens=40)
    assert reply.text == f"{'x' * 20}\nWhy: {'x' * 10}\nPlan: {'x' * 10}\nAction: stand"


def test_thinking_is_kept_apart_and_is_closed_when_it_runs_long():
    reply, seen = written((ACTION,), "Action: hit? No.</think>s", think=True)
    assert (reply.reasoning, reply.text) == ("Action: hit? No.", "Action: stand")
    assert seen == "[user]Play.[assistant]<think>Action: hit? No.</think>\n\nAction: stand"
    reply, seen = written((ACTION,), "x" * 9 + "h", think=True, max_tokens=9)
    assert seen.endswith("<think>xxxxxxxxx\n</think>\n\nAction: hit")


def test_a_block_that_the_model_opens_itself_hides_no_field():
    reply, _ = written((WHY, ACTION), "<think>Action: hit$ low\ns")
    assert reply.text == "Why: low\nAction: stand"


def test_an_empty_form_is_plain_text():
    assert written((), "One.\n\nAction: two.$")[0].text == "One.\n\nAction: two."
    assert written((), "One.$")[0].problem == ""
    assert written((), "One. Two.", max_tokens=4)[0].problem == CUT_OFF


def test_a_bare_choice_stays_one_scoring_pass():
    assert not writes_freely(Request(USER, (ACTION,), free=True), ModelSettings())
    assert not writes_freely(Request(USER, (WHY, ACTION)), ModelSettings(think=True))


@pytest.mark.parametrize("think", [False, True])
def test_free_replies_do_not_depend_on_the_batch_or_the_path(checkpoint, think):
    """Random weights write broken characters, so these generations also take tokens back."""
    settings = ModelSettings(dtype="float32", max_tokens=24, temperature=1.0, think=think, batch_tokens=400)
    requests = [Request(USER, (WHY, ACTION), seed, free=True) for seed in range(8)]
    replies = Engine(str(checkpoint), settings).complete(requests)
    assert replies == Engine(str(checkpoint), settings, plain=True).complete(requests)
    assert all(read_action(reply.text, ACTION.choices) for reply in replies)
    assert any(reply.reasoning for reply in replies) == think


CHANNELS = "{# <|channel|>final<|message|> #}" + TURNS


@pytest.mark.parametrize(
    ("template", "answer", "reasoning"),
    [
        (THINKING, "<think></think>", "<think>"),
        (TURNS + "<think>{{ '\\n' }}", "<think>\n\n</think>\n\n", "<think>\n"),
        (CHANNELS, "<|channel|>final<|message|>", "<|channel|>analysis<|message|>"),
    ],
    ids=["switched", "always open", "channels"],
)
def test_a_prompt_ends_where_the_answer_or_the_reasoning_starts(template, answer, reasoning):
    tokenizer = tokenizer_with(template)
    block = templates.reasoning_block(tokenizer)
    assert templates.answer_prompt(tokenizer, USER) == f"[user]Play.[assistant]{answer}"
    assert templates.reasoning_prompt(tokenizer, USER, block) == f"[user]Play.[assistant]{reasoning}"


def test_a_prompt_does_not_hold_todays_date():
    tokenizer = tokenizer_with("{{ strftime_now('%Y-%m-%d') }}" + TURNS)
    assert tokenizer.apply_chat_template(list(USER), tokenize=False).startswith(str(date.today().year))
    assert templates.answer_prompt(tokenizer, USER).startswith("2025-01-01[user]")


def test_a_template_that_refuses_a_system_message_gets_it_in_the_first_turn():
    tokenizer = tokenizer_with("{{ raise_exception('no') if messages[0].role != 'user' else '' }}" + TURNS)
    system = {"role": "system", "content": "Rules."}
    assert templates.answer_prompt(tokenizer, (system, *USER)) == "[user]Rules.\n\nPlay.[assistant]"
    with pytest.raises(AgentProError, match="refuses these messages"):
        templates.answer_prompt(tokenizer, (system,))


def test_the_think_flag_reaches_the_model_and_makes_another_run(checkpoint, cli):
    line = f"play blackjack --model hf:{checkpoint} --hands 1 --max-tokens 8 --batch-tokens 4000 --json"
    plain, thinking = (json.loads(cli(line + flag).out) for flag in ("", " --think"))
    assert thinking["model"] == plain["model"] + " think=True"
    assert (
        thinking["tokens"]["completion"] / thinking["total_calls"]
        > plain["tokens"]["completion"] / plain["total_calls"]
    )


def test_thinking_needs_a_template_that_knows_how(checkpoint):
    tokenizer_with(TURNS).save_pretrained(checkpoint)
    with pytest.raises(AgentProError, match="no reasoning block"):
        Engine(str(checkpoint), ModelSettings(think=True))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensors: tensors["model.norm.weight"].fill_(1e6), "NaN or infinite.*--dtype"),
        (lambda tensors: tensors.pop("model.layers.0.mlp.up_proj.weight"), "missing.*up_proj"),
        (lambda tensors: tensors.update({"model.norm.weight": torch.ones(3)}), "wrong shape.*norm"),
    ],
    ids=["overflow", "missing layer", "wrong shape"],
)
def test_a_broken_checkpoint_is_an_error_and_never_a_move(checkpoint, change, message):
    edit_weights(checkpoint, change)
    with pytest.raises(AgentProError, match=message):
        evaluate("blackjack", model=f"hf:{checkpoint}", dtype="float16", hands=1, batch_tokens=2000)


def test_a_gated_model_is_named_as_that(monkeypatch):
    def refuse(*_, **__):
        response = httpx2.Response(403, request=httpx2.Request("GET", "http://127.0.0.1/"))
        raise OSError("Something went wrong.") from GatedRepoError("restricted", response=response)

    monkeypatch.setattr(transformers.AutoTokenizer, "from_pretrained", refuse)
    with pytest.raises(AgentProError, match=r"gated.*HF_TOKEN"):
        Engine("some/model", ModelSettings())


@pytest.mark.parametrize("lacking", ["probes", "operators"])
def test_a_torch_without_its_private_calls_takes_the_plain_path(checkpoint, monkeypatch, lacking):
    if lacking == "probes":
        monkeypatch.delattr(torch.cpu, "_is_avx2_supported", raising=False)
        monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported", raising=False)
    else:
        monkeypatch.setattr(torch.ops, "mkldnn", object())
    monkeypatch.delattr(tuning, "tune")
    [reply] = Engine(str(checkpoint), ModelSettings(batch_tokens=400)).complete([Request(USER, (ACTION,))])
    assert read_action(reply.text, ACTION.choices)


@pytest.mark.parametrize("sampled", [False, True])
def test_a_fingerprint_follows_the_weights_and_the_template(checkpoint, monkeypatch, sampled):
    if sampled:
        edit_weights(checkpoint, lambda tensors: tensors.update(large=torch.zeros(5_000_000)))
    model = shared_model(f"hf:{checkpoint}", ModelSettings())
    first = model.fingerprint
    assert first == checkpoints.checkpoint_digest(str(shutil.copytree(checkpoint, "copy")))
    edit_weights(checkpoint, lambda tensors: tensors["model.norm.weight"].add_(1))
    second = model.fingerprint
    tokenizer_with(TURNS).save_pretrained(checkpoint)
    assert len({None, first, second, model.fingerprint}) == 4
    assert shared_model(f"hf:{checkpoint}", ModelSettings()) is not model


def test_a_hub_model_has_no_fingerprint_before_its_download_and_asking_loads_no_torch():
    code = (
        "import sys; from agentpro.models import ModelSettings, shared_model;"
        "print(shared_model('hf:not/downloaded', ModelSettings()).fingerprint, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["None", "False"]
