"""Turn proposed lessons and evidence into a short playbook: narrow, mine, widen, prune and test."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from agentpro.agents.prompts import Prompts
from agentpro.core import triggers
from agentpro.core.policy import Estimate, Lesson
from agentpro.learners.grounded.evidence import Evidence, Rule
from agentpro.learners.grounded.mining import mine, tightened

Verdict = Callable[[Rule, str], None]
"""Told of each rule that is rejected, merged or retired, and why."""

_SOURCES = 3
_NOT_FAVOURED = "rejected: the evidence does not favour its action"


def compile_playbook(
    proposed: Sequence[Rule],
    evidence: Evidence,
    fresh: Evidence,
    most: int,
    verdict: Verdict,
    prompts: Prompts,
) -> list[Lesson]:
    """A playbook of proposed and mined rules. `evidence` shapes them; `fresh` only tests and measures."""
    rules = []
    for proposal in proposed:
        if narrower := _narrowed(proposal, evidence):
            rules.append(narrower)
        else:
            verdict(proposal, _NOT_FAVOURED)
    for _ in range(2):  # The second tree covers the decisions where the first one's action is not legal.
        rules += mine(evidence, evidence.governed(rules)[-1], 2 * most)

    def shape(rules: list[Rule]) -> list[Rule]:
        return _pruned(_widened(rules, evidence), evidence, most, verdict)

    return _tested(rules, shape, evidence, fresh, verdict, prompts)


def select_as_written(
    proposed: Sequence[Rule],
    evidence: Evidence,
    fresh: Evidence,
    most: int,
    verdict: Verdict,
    prompts: Prompts,
) -> list[Lesson]:
    """A playbook of the proposed rules that hold, with no word of them changed and nothing mined."""
    rules = []
    for proposal in proposed:
        if _is_favoured(proposal, evidence):
            rules.append(proposal)
        else:
            verdict(proposal, _NOT_FAVOURED)
    return _tested(
        rules, lambda kept: _pruned(kept, evidence, most, verdict), evidence, fresh, verdict, prompts
    )


def _tested(
    rules: list[Rule],
    shape: Callable[[list[Rule]], list[Rule]],
    evidence: Evidence,
    fresh: Evidence,
    verdict: Verdict,
    prompts: Prompts,
) -> list[Lesson]:
    """Shape the rules and retire the first with no clear gain on fresh decisions, until all have one."""
    while True:
        rules = shape(rules)
        governed = zip(rules, fresh.governed(rules), strict=False)
        gains = [fresh.gain(rule.action, where) for rule, where in governed]
        doubtful = [place for place, gain in enumerate(gains) if not (gain and gain.low and gain.low > 0)]
        if not doubtful:
            measured = zip(rules, gains, evidence.governed(rules), strict=False)
            return [_lesson(rule, gain, where, evidence, prompts) for rule, gain, where in measured]
        verdict(rules.pop(doubtful[0]), "retired: no clear gain on fresh simulations")


def _is_favoured(rule: Rule, evidence: Evidence) -> bool:
    return bool(evidence.advantage(rule.action)[evidence.applies(rule)].sum() > 0)


def _narrowed(rule: Rule, evidence: Evidence) -> Rule | None:
    """The rule, cut down to the largest part of its ground where its action is the best."""
    where = evidence.applies(rule)
    if not (parts := mine(evidence, where, 4)):  # Too rare to split: judge it whole.
        return rule if _is_favoured(rule, evidence) else None
    agreeing = [part for part in parts if part.action == rule.action]
    return replace(rule, trigger=tightened(rule.trigger + agreeing[-1].trigger)) if agreeing else None


def _loss(evidence: Evidence, earned: np.ndarray, other: Sequence[Rule]) -> tuple[float, float]:
    """What another playbook earns less than this one, and the standard error of that."""
    difference = earned - evidence.earned(other)
    return float(difference.sum()), float(np.sqrt((difference**2).sum()))


def _widened(rules: Sequence[Rule], evidence: Evidence) -> list[Rule]:
    """Drop or loosen each condition that the playbook does no worse without."""
    rules = list(rules)
    for place in reversed(range(len(rules))):
        while True:
            earned = evidence.earned(rules)
            trials = [[*rules[:place], wider, *rules[place + 1 :]] for wider in _wider(rules[place])]
            losses = [_loss(evidence, earned, trial)[0] for trial in trials]
            if not losses or min(losses) > 0:
                break
            rules = trials[losses.index(min(losses))]
    return rules


def _wider(rule: Rule) -> Iterator[Rule]:
    for place, condition in enumerate(rule.trigger):
        before, after = rule.trigger[:place], rule.trigger[place + 1 :]
        yield replace(rule, trigger=before + after)
        if condition.test == "=" and not isinstance(condition.value, bool | str):
            for test in ">=", "<=":
                yield replace(rule, trigger=(*before, condition._replace(test=test), *after))


def _pruned(rules: list[Rule], evidence: Evidence, most: int, verdict: Verdict) -> list[Rule]:
    """Remove rules that add no more than noise, mined ones first; then the least useful, to fit."""
    while rules:
        earned = evidence.earned(rules)
        losses = [_loss(evidence, earned, rules[:place] + rules[place + 1 :]) for place in range(len(rules))]
        idle = [place for place, (loss, error) in enumerate(losses) if loss <= error]
        if not idle and len(rules) <= most:
            break
        place = min(
            idle or range(len(rules)), key=lambda p: (bool(idle) and rules[p].author != "mined", losses[p][0])
        )
        removed = rules.pop(place)
        verdict(removed, _why_idle(removed, rules, evidence) if idle else "pruned: the playbook is full")
    return rules


def _why_idle(rule: Rule, others: Sequence[Rule], evidence: Evidence) -> str:
    uncovered = evidence.governed(others)[-1]
    if (evidence.applies(rule) & ~uncovered).any():
        return "merged: other lessons cover it"
    return "retired: it gains no more than noise"


def _lesson(
    rule: Rule, gain: Estimate | None, where: np.ndarray, evidence: Evidence, prompts: Prompts
) -> Lesson:
    assert gain is not None
    cases = [evidence.decisions[row] for row in where.nonzero()[0].tolist()]
    corrected = [case.hand for case in cases if case.values[rule.action] > case.values[case.chosen]]
    sources = dict.fromkeys([*rule.sources, *corrected, *(case.hand for case in cases)])
    return Lesson(
        trigger=triggers.write(rule.trigger),
        action=rule.action,
        reason=rule.reason or prompts.text("grounded.mined_reason", gain=f"{gain.mean:.2f}"),
        gain=gain,
        author=rule.author,
        sources=tuple(sources)[:_SOURCES],
    )
