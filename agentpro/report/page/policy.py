"""A policy's entries: what each says, which hands it came from, and where it was used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentpro.core.policy import Guideline, Heuristic, Lesson, Memory, Point, Policy
from agentpro.core.results import as_interval
from agentpro.report import words
from agentpro.report.page.packing import HandLink
from agentpro.report.page.sources import Sources
from agentpro.report.page.usage import Use
from agentpro.storage.runs import Run
from agentpro.storage.store import Store


@dataclass
class Entry:
    """A lesson, a heuristic, a memory or a guideline.

    Attributes:
        parts: Its texts, by label.
        sources: The hands of this run that it came from.
        inherited: Whether it came, wholly or in part, with the policy that the run began with.
        headline: What a decision calls it, if decisions record its use.
    """

    parts: dict[str, str]
    sources: list[HandLink]
    inherited: bool
    headline: str | None = None
    use: Use | None = None


def starting_policy(run: Run) -> Policy:
    """The policy that the run began with, which may be empty."""
    return Policy.model_validate(run.settings.get("policy") or {"game": run.settings["game"]})


def guideline_parts(guideline: Guideline | None) -> dict[str, str]:
    return {name.capitalize(): text for name, text in guideline or () if text and name != "sources"}


class PolicyReader:
    """Reads one run's policy.

    An inherited entry cites hands of an earlier run, whose ids this run also uses. Those get no link.
    """

    def __init__(self, run: Run, store: Store, uses: Mapping[str, Use]) -> None:
        self._sources = Sources(run, store)
        self._uses = uses
        self._start = starting_policy(run)

    def entries(self, policy: Policy) -> dict[str, list[Entry]]:
        """The policy's entries, under the names of the parts that it has."""
        start = self._start
        parts = {
            "instructions": [self._instructions(policy.instructions)] if policy.instructions else [],
            "guideline": [self._guideline(policy.guideline)] if policy.guideline else [],
            "lessons": list(map(self._lesson, policy.lessons)),
            "memory": [_memory(memory, start.memory) for memory in policy.memory],
            "summaries": [_memory(summary, start.summaries) for summary in policy.summaries],
            "points": list(map(self._point, policy.points)),
            "heuristics": list(map(self._heuristic, policy.heuristics)),
        }
        return {name: entries for name, entries in parts.items() if entries}

    def _instructions(self, text: str) -> Entry:
        return Entry({"Text": text}, [], inherited=text == self._start.instructions)

    def _guideline(self, guideline: Guideline) -> Entry:
        first = self._start.guideline
        if guideline == first:
            return Entry(guideline_parts(guideline), [], inherited=True)
        sources = _added(first.sources if first else (), guideline.sources)
        return Entry(guideline_parts(guideline), list(map(HandLink, sources)), inherited=False)

    def _point(self, point: Point) -> Entry:
        inherited = any(old.text == point.text for old in self._start.points)
        return Entry(
            {"Text": point.headline}, [] if inherited else list(map(HandLink, point.sources)), inherited
        )

    def _heuristic(self, heuristic: Heuristic) -> Entry:
        inherited = heuristic in self._start.heuristics
        parts = {"When": heuristic.trigger, "Do": heuristic.action, "Analysis": heuristic.analysis}
        sources = [] if inherited else list(map(HandLink, heuristic.sources))
        return Entry(parts, sources, inherited, heuristic.headline, self._uses.get(heuristic.headline))

    def _lesson(self, lesson: Lesson) -> Entry:
        if lesson in self._start.lessons:
            inherited, sources = True, []
        else:
            # A written lesson may be narrowed or widened and keep its sources. A mined one is always new.
            ancestors = [old for old in self._start.lessons if _may_descend(lesson, old)]
            old_sources = {source for old in ancestors for source in old.sources}
            inherited = bool(ancestors)
            sources = [
                self._sources.link(source, lesson.trigger, lesson.action)
                for source in lesson.sources
                if source not in old_sources
            ]
        parts = {
            "When": lesson.trigger,
            "Play": lesson.action,
            "Reason": lesson.reason,
            "Author": lesson.author,
            "Gain in re-deals": words.figure(as_interval(lesson.gain)) if lesson.gain else "",
        }
        return Entry(parts, sources, inherited, lesson.headline, self._uses.get(lesson.headline))


def _memory(memory: Memory, first: Sequence[Memory]) -> Entry:
    inherited = memory in first
    return Entry({"Text": memory.text}, [] if inherited else list(map(HandLink, memory.sources)), inherited)


def _may_descend(lesson: Lesson, old: Lesson) -> bool:
    same_words = old.reason in ("", lesson.reason) and (old.action, old.author) == (
        lesson.action,
        lesson.author,
    )
    return same_words and old.author != "mined"


def _added(earlier: tuple[str, ...], now: tuple[str, ...]) -> tuple[str, ...]:
    """The sources that were added at the end of a list whose oldest ones may have been dropped.

    >>> _added(("train-0/1", "train-0/2"), ("train-0/2", "train-0/1"))
    ('train-0/1',)
    """
    for kept in range(min(len(earlier), len(now)), 0, -1):
        if earlier[-kept:] == now[:kept]:
            return now[kept:]
    return now
