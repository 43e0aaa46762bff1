"""How a model is asked for a guideline: from a tally of its results, from one lost hand, or from nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from agentpro.agents.records import BELIEFS, guideline_text
from agentpro.core.policy import Guideline, Policy
from agentpro.core.records import Hand
from agentpro.learners.reflector import Reflection, Reflector

Occasion = Sequence[int | str]

# The strategy is written first. After a goal in the usual words, a model tends to write the usual strategy.
_GUIDELINE = ("strategy", "demonstration", "goal")
_WORLD_MODEL = ("rules", "opponents")
_CHECKS = ("correctness", "consistency", "rationality", "reasons")
_ENDINGS = 6
_MOST_SOURCES = 10


class Rewrite(NamedTuple):
    """All that the model wrote, and the guideline in it. That is None if the reply was unusable."""

    reflection: Reflection
    guideline: Guideline | None


async def from_tally(
    reflector: Reflector,
    policy: Policy,
    hands: Sequence[Hand],
    loss: Hand,
    occasion: Occasion,
    *,
    evidence: str = "",
) -> Rewrite:
    """A guideline from the results of many hands. Beliefs or graded forecasts in `loss` are checked first."""
    prompts = reflector.prompts
    stated_beliefs = any(label in decision.notes for decision in loss.own_decisions for label in BELIEFS)
    can_be_checked = stated_beliefs or reflector.sees_forecast_errors
    checks = await _four_checks(reflector, policy, loss, evidence) if can_be_checked else {}
    shown = hands[:_ENDINGS]
    material = [
        prompts.section("agent_pro.current", guideline_text(policy.guideline)),
        _review(reflector, checks),
        prompts.section("agent_pro.evidence", evidence),
        reflector.tally(hands),
    ]
    endings = prompts.section("tally.endings", "\n".join(map(reflector.ending, shown)))
    world_model = await _world_model(reflector, [endings], hands[0].id)
    sources = [*(hand.id for hand in shown), *([loss.id] if checks else [])]
    return await _write(reflector, "agent_pro.tally_task", material, occasion, sources, checks | world_model)


async def from_loss(
    reflector: Reflector,
    policy: Policy,
    loss: Hand,
    occasion: Occasion,
    *,
    failed: Guideline | None = None,
    evidence: str = "",
) -> Rewrite:
    """The paper's way: one lost hand, and the four checks. `failed` is a rewrite that did no better."""
    checks = await _four_checks(reflector, policy, loss, evidence)
    material = [
        *_about_loss(reflector, policy, loss, evidence),
        _review(reflector, checks),
        reflector.prompts.section("agent_pro.failed", guideline_text(failed)),
    ]
    sources = [*(policy.guideline.sources if policy.guideline else ()), loss.id]
    world_model = await _world_model(reflector, material[:-1], loss.id)
    earlier_parts = checks | world_model
    return await _write(reflector, "agent_pro.guideline_task", material, occasion, sources, earlier_parts)


async def from_nothing(reflector: Reflector, occasion: Occasion) -> Rewrite:
    """A placebo: what the model advises from the rules alone."""
    world_model = await _world_model(reflector, [], "nothing")
    return await _write(reflector, "agent_pro.blind_task", [], occasion, [], world_model)


async def _world_model(reflector: Reflector, material: Sequence[str], source: str) -> dict[str, str]:
    """A call of its own, since single hands beside a tally distract from it. Rewrites share it."""
    task, form = reflector.prompts.text("agent_pro.world_task"), reflector.prompts.form(*_WORLD_MODEL)
    return (await reflector.reflect(task, material, form, "world model", source)).fields


async def _four_checks(reflector: Reflector, policy: Policy, loss: Hand, evidence: str) -> dict[str, str]:
    prompts = reflector.prompts
    material = _about_loss(reflector, policy, loss, evidence)
    # Seeded by the hand alone, so that every rewrite for it shares one call.
    checks = await reflector.reflect(
        prompts.text("agent_pro.task"), material, prompts.form(*_CHECKS), loss.id
    )
    return checks.fields


def _about_loss(reflector: Reflector, policy: Policy, loss: Hand, evidence: str) -> list[str]:
    prompts = reflector.prompts
    return [
        prompts.section("agent_pro.current", guideline_text(policy.guideline)),
        prompts.section("agent_pro.loss", reflector.record(loss)),
        prompts.section("agent_pro.evidence", evidence),
    ]


def _review(reflector: Reflector, checks: dict[str, str]) -> str:
    return reflector.prompts.section("agent_pro.checks", "\n".join(map(": ".join, checks.items())))


async def _write(
    reflector: Reflector,
    task: str,
    material: Sequence[str],
    occasion: Occasion,
    sources: Sequence[str],
    earlier_parts: dict[str, str],
) -> Rewrite:
    prompts = reflector.prompts
    written = await reflector.reflect(prompts.text(task), material, prompts.form(*_GUIDELINE), *occasion)
    reflection = Reflection(earlier_parts | written.fields, written.call)
    if not written.fields:
        return Rewrite(reflection, None)
    named = {label.lower(): text for label, text in reflection.fields.items()}
    parts = {name: named.get(name, "") for name in _GUIDELINE + _WORLD_MODEL}
    return Rewrite(reflection, Guideline(**parts, sources=tuple(sources[-_MOST_SOURCES:])))
