"""Agent-Pro's reflection: the four checks of a lost hand, then a world model, then a guideline."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agentpro.agents.records import guideline_text
from agentpro.core.policy import Guideline, Policy
from agentpro.core.records import Hand
from agentpro.core.text import paragraphs
from agentpro.learners.reflector import Reflection, Reflector
from agentpro.playbooks.wording import read_playbook, rule_grammar

# The strategy is written first. After a goal in the usual words, a model tends to write the usual strategy.
_GUIDELINE = ("strategy", "demonstration", "goal")
_WORLD_MODEL = ("rules", "opponents")
_CHECKS = ("correctness", "consistency", "rationality", "reasons")
_MOST_SOURCES = 10


class Rewrite(NamedTuple):
    """All that the model wrote, and the policy with its guideline. That is None if the reply was unusable."""

    reflection: Reflection
    policy: Policy | None


@dataclass(frozen=True)
class GuidelineWriter:
    """Asks a model for guidelines. `without` has the steps to leave out: "checks" or "world-model".

    If the reflector has a tally, the guideline is written from that, and its rules may carry triggers.
    """

    reflector: Reflector
    without: Collection[str] = ()

    async def from_loss(
        self, policy: Policy, loss: Hand, occasion: int | str, failed: Guideline | None = None
    ) -> Rewrite:
        """A guideline after one lost hand. `failed` is a rewrite that did no better in it."""
        prompts, tally = self.reflector.prompts, self.reflector.tally
        current = prompts.section("agent_pro.current", guideline_text(policy.guideline))
        lost = prompts.section("agent_pro.loss", self.reflector.record(loss))
        # These two calls are seeded by the hand alone, so that every rewrite for it shares them.
        checks = await self._step("checks", "agent_pro.task", _CHECKS, [lost], loss.id, current)
        review = prompts.section("agent_pro.checks", _as_lines(checks))
        world_model = await self._world_model([lost, review, tally.habits if tally else ""], loss.id, current)

        if tally:  # A single hand beside the tally pulls a model back to its habits.
            task, material = "agent_pro.tally_task", [review]
        else:
            retry = prompts.section("agent_pro.failed", guideline_text(failed))
            task, material = "agent_pro.guideline_task", [lost, review, retry]
        sources = (*(policy.guideline.sources if policy.guideline else ()), loss.id)
        return await self._write(policy, task, material, occasion, checks, world_model, sources, current)

    async def from_nothing(self, policy: Policy, occasion: int) -> Rewrite:
        """A placebo: what the model advises from the rules alone."""
        world_model = await self._world_model([], "nothing")
        return await self._write(policy, "agent_pro.blind_task", [], occasion, {}, world_model)

    async def _world_model(self, material: Sequence[str], source: str, current: str = "") -> dict[str, str]:
        return await self._step(
            "world-model", "agent_pro.world_task", _WORLD_MODEL, material, source, current
        )

    async def _step(
        self, name: str, task: str, fields: Sequence[str], material: Sequence[str], source: str, current: str
    ) -> dict[str, str]:
        if name in self.without:
            return {}
        prompts = self.reflector.prompts
        reflection = await self.reflector.reflect(
            prompts.text(task), material, prompts.form(*fields), name, source, whole=current, with_tally=False
        )
        return reflection.fields

    async def _write(
        self,
        policy: Policy,
        task: str,
        material: Sequence[str],
        occasion: int | str,
        checks: dict[str, str],
        world_model: dict[str, str],
        sources: tuple[str, ...] = (),
        current: str = "",
    ) -> Rewrite:
        prompts, game = self.reflector.prompts, self.reflector.game
        known = prompts.section("agent_pro.world_model", _as_lines(world_model))
        grammar = (
            rule_grammar(game.features, game.meanings, game.actions, prompts) if self.reflector.tally else ""
        )
        written = await self.reflector.reflect(
            paragraphs(grammar, prompts.text(task)),
            [known, *material],
            prompts.form(*_GUIDELINE),
            occasion,
            whole=current,
        )
        reflection = Reflection(checks | world_model | written.fields, written.call)
        if not written.fields:
            return Rewrite(reflection, None)
        parts = {label.lower(): text for label, text in (world_model | written.fields).items()}
        policy = policy.changed(guideline=Guideline(**parts, sources=sources[-_MOST_SOURCES:]))
        if self.reflector.tally:
            strategy = written.text.partition("Demonstration")[0]
            policy = policy.changed(lessons=read_playbook(strategy, game.features, game.actions).lessons)
        return Rewrite(reflection, policy)


def _as_lines(fields: dict[str, str]) -> str:
    return "\n".join(f"{label}: {text}" for label, text in fields.items())
