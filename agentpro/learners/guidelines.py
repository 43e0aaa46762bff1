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
# By step: the name of its task, and the fields of its reply.
_STEPS = {
    "checks": ("agent_pro.task", "correctness", "consistency", "rationality", "reasons"),
    "world-model": ("agent_pro.world_task", "rules", "opponents"),
}
_MOST_SOURCES = 10


class Rewrite(NamedTuple):
    """All that the model wrote, its last call, and the new policy. That is None if the reply was unusable."""

    fields: dict[str, str]
    call: str
    policy: Policy | None


@dataclass(frozen=True)
class GuidelineWriter:
    """Asks a model for guidelines. `without` has the steps to leave out: "checks" or "world-model".

    If the reflector has a tally, the guideline is written from that, and its rules may carry triggers.
    """

    reflector: Reflector
    without: Collection[str] = ()

    async def rewrite(
        self, policy: Policy, loss: Hand | None, occasion: int | str, failed: Guideline | None = None
    ) -> Rewrite:
        """A guideline after a lost hand, in which `failed` did no better. With no hand it is a placebo."""
        reflector = self.reflector
        prompts, game, tally = reflector.prompts, reflector.game, reflector.tally
        current = prompts.section("agent_pro.current", guideline_text(policy.guideline)) if loss else ""
        lost = prompts.section("agent_pro.loss", reflector.record(loss)) if loss else ""

        # These two calls are seeded by the hand alone, so that every rewrite for it shares them.
        checks = await self._step("checks", [lost], loss.id, current) if loss else {}
        review = prompts.section("agent_pro.checks", _as_lines(checks))
        evidence = [lost, review, tally.habits if tally else ""] if loss else []
        world_model = await self._step("world-model", evidence, loss.id if loss else "nothing", current)
        known = prompts.section("agent_pro.world_model", _as_lines(world_model))

        if not loss:
            name, material = "agent_pro.blind_task", [known]
        elif tally:  # A single hand beside the tally pulls a model back to its habits.
            name, material = "agent_pro.tally_task", [known, review]
        else:
            retry = prompts.section("agent_pro.failed", guideline_text(failed))
            name, material = "agent_pro.guideline_task", [known, lost, review, retry]
        grammar = rule_grammar(game.features, game.meanings, game.actions, prompts) if tally else ""
        task = paragraphs(grammar, prompts.text(name))
        written = await reflector.reflect(task, material, prompts.form(*_GUIDELINE), occasion, whole=current)
        revised = self._revise(policy, world_model, written, loss) if written.fields else None
        return Rewrite(checks | world_model | written.fields, written.call, revised)

    async def _step(self, name: str, parts: Sequence[str], source: str, current: str) -> dict[str, str]:
        if name in self.without:
            return {}
        reflector, (task, *fields) = self.reflector, _STEPS[name]
        text, form = reflector.prompts.text(task), reflector.prompts.form(*fields)
        reflection = await reflector.reflect(text, parts, form, name, source, whole=current, with_tally=False)
        return reflection.fields

    def _revise(self, policy: Policy, world: dict[str, str], reply: Reflection, loss: Hand | None) -> Policy:
        parts = {label.lower(): text for label, text in (world | reply.fields).items()}
        sources = (*(policy.guideline.sources if policy.guideline else ()), loss.id) if loss else ()
        policy = policy.changed(guideline=Guideline(**parts, sources=sources[-_MOST_SOURCES:]))
        if not self.reflector.tally:
            return policy
        strategy, game = reply.text.partition("Demonstration")[0], self.reflector.game
        lessons, _ = read_playbook(strategy, game.features, game.actions)
        return policy.changed(lessons=lessons)


def _as_lines(fields: dict[str, str]) -> str:
    return "\n".join(f"{label}: {text}" for label, text in fields.items())
