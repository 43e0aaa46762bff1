"""Grounded reflection: learn from what each action was measured to be worth, not from one hand's luck."""

from collections.abc import AsyncGenerator, Sequence
from copy import copy
from itertools import count

from agentpro import prompts, triggers
from agentpro.agents.parser import read_action
from agentpro.errors import InputError
from agentpro.learners.counterfactual import Measured, Simulator
from agentpro.learners.evidence import Evidence, Rule
from agentpro.learners.lab import Lab
from agentpro.learners.playbook import compile_playbook
from agentpro.policy import Lesson, Policy
from agentpro.records import Hand
from agentpro.sync import together

_SHIPMENT = 50  # Deals simulated in one piece of work.


async def grounded(lab: Lab, policy: Policy) -> AsyncGenerator[Policy, None]:
    options = lab.options
    Simulator.require(lab.table.game)
    observed: list[Hand] = []
    for number in range(options.rounds):
        lab.tell(f"Grounded: round {number + 1} of {options.rounds}, {len(policy.lessons)} lessons")
        hands = await lab.train(policy, number)
        observed += hands
        simulator = Simulator(lab.seat(policy), policy, observed, options.redeals)
        met = [decision for hand in hands for decision in simulator.measure(hand)]
        proposed = await together(_propose(lab, mistake) for mistake in _costliest(met, options.proposals))

        simulations = Simulations(lab, simulator, number)
        evidence = Evidence(met + await simulations.run("simulated", options.decisions))
        fresh = Evidence(await simulations.run("fresh", options.decisions // 2))
        current = [_rule(lesson) for lesson in policy.lessons]
        candidates = [rule for rule in current if rule.author != "mined"] + [
            rule for _, rule in proposed if rule
        ]
        event = lab.log(
            "round", round=number + 1, proposals=[proposal for proposal, _ in proposed], dropped=[]
        )

        def dropped(rule: Rule, why: str, into: list[dict[str, str]] = event["dropped"]) -> None:
            into.append(
                {
                    "trigger": triggers.write(rule.trigger),
                    "action": rule.action,
                    "author": rule.author,
                    "verdict": why,
                }
            )

        lessons = compile_playbook(candidates, evidence, fresh, options.max_lessons, dropped)
        event["lessons"] = [lesson.model_dump() for lesson in lessons]
        event["adopted"] = bool(fresh.earned([*map(_rule, lessons)]).sum() >= fresh.earned(current).sum())
        if event["adopted"]:
            await simulations.keep([source for lesson in lessons for source in lesson.sources])
            policy = policy.changed(lessons=tuple(lessons))
            yield policy


def _rule(lesson: Lesson) -> Rule:
    return Rule(triggers.parse(lesson.trigger), lesson.action, lesson.author, lesson.reason, lesson.sources)


def _costliest(decisions: Sequence[Measured], most: int) -> list[Measured]:
    """The worst mistakes, one for each distinct situation."""
    mistakes = sorted(
        (decision for decision in decisions if decision.cost > 0), key=lambda decision: -decision.cost
    )
    distinct: dict[object, Measured] = {}
    for mistake in mistakes:
        distinct.setdefault(tuple(mistake.features.values()), mistake)
    return list(distinct.values())[:most]


async def _propose(lab: Lab, mistake: Measured) -> tuple[dict[str, str], Rule | None]:
    """The reflector's lesson for a mistake, if it can be read; and a record of it either way."""
    exact = triggers.write(triggers.Condition(name, "=", value) for name, value in mistake.features.items())
    reflection = await lab.reflector.reflect(
        prompts.grounded_task(mistake.features),
        [prompts.mistake(mistake.situation, mistake.worth, exact)],
        prompts.grounded(list(mistake.values)),
        mistake.hand,
    )
    record = {"source": mistake.hand, "call": reflection.call, **reflection.fields}
    if not (fields := reflection.fields):
        return record | {"problem": "the reply was unusable"}, None
    try:
        trigger = triggers.parse(fields["Trigger"])
        triggers.check(trigger, mistake.features)
        if not (action := read_action(f"Action: {fields['Action']}", list(mistake.values))):
            raise InputError("it names no legal action")
    except InputError as error:
        lab.reflector.unusable += 1
        return record | {"problem": str(error)}, None
    return record, Rule(trigger, action, "model", fields["Reason"], (mistake.hand,))


class Simulations:
    """One round's model-free hands, on deals of their own."""

    def __init__(self, lab: Lab, simulator: Simulator, number: int) -> None:
        self._lab, self._simulator, self._number = lab, simulator, number

    def _on(self, phase: str) -> Simulator:
        simulator = copy(self._simulator)
        simulator.table = simulator.table.changed(split=f"train {phase}")
        return simulator

    async def run(self, purpose: str, decisions: int) -> list[Measured]:
        phase, workers = f"{purpose}-{self._number}", self._lab.arena.workers
        measured: list[Measured] = []
        shipments = (range(first, first + _SHIPMENT) for first in count(0, _SHIPMENT))
        while len(measured) < decisions:
            explore = self._on(phase).explore
            if workers:
                batches = await together(
                    workers.run(explore, phase, next(shipments)) for _ in range(2 * workers.count)
                )
            else:
                batches = [await explore(phase, next(shipments))]
            if not any(batches):
                raise InputError(f"The agent's seat never has a choice in {self._lab.table.game.name}.")
            measured += [decision for batch in batches for decision in batch]
        return measured[:decisions]

    async def keep(self, sources: Sequence[str]) -> None:
        """Store the simulated hands that lessons cite, so that they can be replayed."""
        phase = f"simulated-{self._number}"
        deals = sorted(
            {int(source.partition("/")[2]) for source in sources if source.startswith(f"{phase}/")}
        )
        await self._lab.play(self._on(phase).table, deals, phase)
