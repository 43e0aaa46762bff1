"""Grounded reflection: learn from what each action was measured to be worth, not from one hand's luck."""

import math
from collections import Counter
from collections.abc import AsyncGenerator, Sequence

from agentpro.agents import prompts
from agentpro.agents.parser import read_action
from agentpro.core import triggers
from agentpro.core.errors import InputError
from agentpro.core.policy import Lesson, Policy
from agentpro.core.records import Hand
from agentpro.core.sync import together
from agentpro.learners.grounded.counterfactual import Follower, Measured, Simulator, choices
from agentpro.learners.grounded.evidence import Evidence, Rule
from agentpro.learners.grounded.playbook import compile_playbook
from agentpro.learners.grounded.simulations import Simulations
from agentpro.learners.lab import Lab

_MOST_OPENINGS = 6


async def grounded(lab: Lab, policy: Policy) -> AsyncGenerator[Policy, None]:
    options = lab.options
    Simulator.require(lab.table.game)
    observed: list[Hand] = []
    for number in range(options.rounds):
        lab.tell(f"Grounded: round {number + 1} of {options.rounds}, {len(policy.lessons)} lessons")
        hands = await lab.train(policy, number)
        observed += hands
        if number == 0:
            player = Follower(policy) if policy.lessons else await _opening_player(lab, policy, observed)
        simulator = Simulator(lab.table, player, observed, options.redeals)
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
            player = Follower(policy, player.avoided)
            yield policy


async def _opening_player(lab: Lab, policy: Policy, observed: Sequence[Hand]) -> Follower:
    """How rollouts play on before there is any lesson.

    After random play an action can look bad only because its sequel is thrown away, and learning then
    never leaves that rut. So each action in turn is left out of the random play, a draft playbook is
    mined, and the draft that wins most in simulation goes on. All actions are treated alike.
    """
    options, seat = lab.options, lab.table.game.seats - 1
    offered = Counter(name for legal, _ in choices(lab.table, observed, seat) for name in legal)

    def simulations(player: Follower) -> Simulations:
        return Simulations(lab, Simulator(lab.table, player, observed, options.redeals), 0)

    drafts = [(-math.inf, Follower(policy))]
    for avoided, _ in offered.most_common(_MOST_OPENINGS):
        evidence = Evidence(await simulations(Follower(policy, avoided)).run("draft", options.decisions // 4))
        lessons = compile_playbook([], evidence, evidence, options.max_lessons, lambda *_: None)
        player = Follower(policy.changed(lessons=tuple(lessons)), avoided)
        drafts.append((await simulations(player).winnings(options.decisions // 4), player))
        lab.log("draft", avoided=avoided, winnings=drafts[-1][0])
    return max(drafts, key=lambda draft: draft[0])[1]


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
