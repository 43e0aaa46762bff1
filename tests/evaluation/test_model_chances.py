"""Action probabilities from a tiny local model with random weights."""

import json
from collections import Counter
from dataclasses import replace

import pytest
from helpers import KUHN
from small_games import game
from tiny_models import save_checkpoint

import agentpro
from agentpro.core.model import Field, Request
from agentpro.models import ModelSettings
from agentpro.models.local.engine import Engine

CHOICES = ("call", "check", "raise 1", "raise 12", "raise 2")


@pytest.mark.parametrize(("top_p", "plain"), [(None, False), (0.97, True)])
def test_the_chances_are_those_by_which_the_model_samples(top_p, plain):
    engine = Engine(str(save_checkpoint()), ModelSettings(temperature=2, top_p=top_p), plain=plain)
    request = Request(({"role": "user", "content": "Play."},), (Field("Action", choices=CHOICES),))
    [reply] = engine.complete([replace(request, chances=True)])
    chances = json.loads(reply.text)
    samples = engine.complete([replace(request, seed=seed) for seed in range(400)])
    counts = Counter(sample.text.removeprefix("Action: ") for sample in samples)
    assert sum(chances.values()) == pytest.approx(1)
    assert len(counts) > 2
    assert [counts[choice] / 400 for choice in CHOICES] == pytest.approx(
        [chances.get(choice, 0) for choice in CHOICES], abs=0.06
    )


def test_a_sampling_local_model_is_measured_exactly_with_one_call_per_situation():
    options = {"model": f"hf:{save_checkpoint()}", "temperature": 2, "prompts": "brief"}
    result = agentpro.exploit(game(KUHN), **options)
    assert (result.method, result.model_calls) == ("exact", 24)
    assert all(len(leak.plays) == 2 for leak in result.leaks)
    assert agentpro.exploit(game(KUHN), **options) == result.model_copy(update={"model_calls": 0})
