"""The rounds of grounded reflection: play, measure, propose lessons, and keep those that hold."""

import math
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field

from agentpro.agents.parser import read_action
from agentpro.core import triggers
from agentpro.core.errors import InputError
from agentpro.core.policy import Lesson, Policy
from agentpro.core.records import Hand
from agentpro.core.sync import together
from agentpro.learners.grounded import Grounded
from agentpro.learners.grounded.evidence import Evidence, Rule
from agentpro.learners.grounded.playbook import compile_playbook, select_as_written
from agentpro.learners.lab import Lab
from agentpro.learners.simulator import Follower, Measured, Simulator, require_simulator

_MOST_OPENINGS = 6


async def learn_lessons(lab: Lab, policy: Policy, options: Grounded) -> AsyncIterator[Policy]:
    """Yield the playbook of each round that does no worse than the one before it."""
    require_simulator(lab.game)
    lab.simulator_use = _describe_simulator_use(lab, options)
    observed: list[Hand] = []
    player = Follower(policy)
    for number in range(options.rounds):
        lab.report_progress(
            f"Grounded: round {number + 1} of {options.rounds}, {len(policy.lessons)} lessons"
        )
        hands = await lab.train(policy, number)
        observed += hands
        if number == 0 and not policy.lessons:
            player = await _opening_player(lab, policy, observed, options)

        simulator = lab.simulator(player, observed, options.redeals)
        played = [decision for hand in hands for decision in simulator.measure(hand)]
        mistakes = [] if options.lessons == "mined" else _costliest(played, options.proposals)
        proposals = await together(_propose(lab, mistake) for mistake in mistakes)

        evidence = Evidence(played + await simulator.explore(f"simulated-{number}", options.decisions))
        fresh = Evidence(await simulator.explore(f"fresh-{number}", options.decisions // 2))
        current = [_rule(lesson) for lesson in policy.lessons]
        written = [rule for rule in current if rule.author != "mined"]
        written += [proposal.rule for proposal in proposals if proposal.rule]
        record = RoundRecord(number + 1, [proposal.record for proposal in proposals])
        lab.log("round", record)

        choose = select_as_written if options.lessons == "model" else compile_playbook
        record.lessons = choose(
            written, evidence, fresh, options.max_lessons, record.note_dropped, lab.prompts
        )
        revised = [_rule(lesson) for lesson in record.lessons]
        record.adopted = bool(fresh.earned(revised).sum() >= fresh.earned(current).sum())
        if record.adopted:
            await _keep_cited_hands(simulator, f"simulated-{number}", record.lessons)
            policy = policy.changed(lessons=record.lessons)
            if (
                options.lessons != "model"
            ):  # A few lessons of the model's would leave most of a rollout to chance.
                player = Follower(policy, player.avoided)
            yield policy


@dataclass
class RoundRecord:
    """The record of a round: what the model proposed, what was dropped, and the playbook that came of it."""

    round: int
    proposals: list[dict[str, str]]
    dropped: list[dict[str, str]] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    adopted: bool = False

    def note_dropped(self, rule: Rule, verdict: str) -> None:
        trigger = triggers.write(rule.trigger)
        self.dropped.append(
            {"trigger": trigger, "action": rule.action, "author": rule.author, "verdict": verdict}
        )


@dataclass
class Proposal:
    """A lesson that the reflector wrote: its record, and its rule if it could be read."""

    record: dict[str, str]
    rule: Rule | None = None


def _describe_simulator_use(lab: Lab, options: Grounded) -> str:
    authors = {
        "all": "lessons were mined from and tested on",
        "mined": "every lesson was mined from",
        "model": "the model's lessons were prompted by and tested on",
    }
    features = ", ".join(lab.game.deal(0).observe().features)
    opponents = " Its rollouts queried the opponents' own strategies" if lab.opponents_are_bots else ""
    return (
        f"{authors[options.lessons]} {options.decisions * 3 // 2:,} simulated decisions per round, with "
        f"{options.redeals} re-deals each, over the features {features}"
        + (f".{opponents}" if opponents and lab.game.seats > 1 else "")
    )


async def _opening_player(lab: Lab, policy: Policy, observed: Sequence[Hand], options: Grounded) -> Follower:
    """How rollouts play on before there is any lesson.

    After random play an action can look bad only because its sequel is thrown away, and learning then
    never leaves that rut. So each action in turn is left out of the random play, a draft playbook is
    mined, and the draft that wins most in simulation goes on. All actions are treated alike.
    """

    def simulator(player: Follower) -> Simulator:
        return lab.simulator(player, observed, options.redeals)

    best, best_winnings = Follower(policy), -math.inf
    replays = simulator(best)
    offered = Counter(name for hand in observed for view, _ in replays.own_turns(hand) for name in view.legal)
    for avoided, _ in offered.most_common(_MOST_OPENINGS):
        measured = await simulator(Follower(policy, avoided)).explore("draft-0", options.decisions // 4)
        evidence = Evidence(measured)
        lessons = compile_playbook([], evidence, evidence, options.max_lessons, lambda *_: None, lab.prompts)
        draft = Follower(policy.changed(lessons=lessons), avoided)
        winnings = await simulator(draft).winnings("trial", options.decisions)
        lab.log("draft", avoided=avoided, winnings=winnings)
        if winnings > best_winnings:
            best, best_winnings = draft, winnings
    return best


async def _keep_cited_hands(simulator: Simulator, phase: str, lessons: Sequence[Lesson]) -> None:
    """Store the simulated hands that lessons cite, so that they can be replayed."""
    sources = (source.partition("/") for lesson in lessons for source in lesson.sources)
    await simulator.keep(phase, sorted({int(deal) for cited, _, deal in sources if cited == phase}))


def _rule(lesson: Lesson) -> Rule:
    return Rule(triggers.parse(lesson.trigger), lesson.action, lesson.author, lesson.reason, lesson.sources)


def _costliest(decisions: Sequence[Measured], most: int) -> list[Measured]:
    """The worst mistakes, one for each distinct situation."""
    mistakes = [decision for decision in decisions if decision.cost > 0]
    distinct: dict[object, Measured] = {}
    for mistake in sorted(mistakes, key=lambda decision: -decision.cost):
        distinct.setdefault(tuple(mistake.features.values()), mistake)
    return list(distinct.values())[:most]


async def _propose(lab: Lab, mistake: Measured) -> Proposal:
    """Ask the reflector for a lesson that covers a mistake."""
    prompts, legal = lab.prompts, list(mistake.values)
    narrowest = triggers.write(
        triggers.Condition(name, "=", value) for name, value in mistake.features.items()
    )
    task = prompts.text("grounded.task", features=", ".join(mistake.features))
    material = prompts.text(
        "grounded.mistake", situation=mistake.situation, measured=mistake.in_words(prompts), trigger=narrowest
    )
    form = [
        prompts.field("lesson_trigger"),
        prompts.field("lesson_action", legal),
        prompts.field("lesson_reason"),
    ]
    reflection = await lab.reflect(task, [material], form, mistake.hand)

    fields = reflection.fields
    record = {"source": mistake.hand, "call": reflection.call, **fields}
    if not fields:
        return Proposal(record | {"problem": "the reply was unusable"})
    try:
        trigger = triggers.parse(fields["Trigger"])
        triggers.check(trigger, mistake.features)
        if not (action := read_action(f"Action: {fields['Action']}", legal)):
            raise InputError("it names no legal action")
    except InputError as error:
        lab.reflector.unusable += 1
        return Proposal(record | {"problem": str(error)})
    return Proposal(record, Rule(trigger, action, "model", fields["Reason"], (mistake.hand,)))
