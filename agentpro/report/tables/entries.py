"""An experiment's results, each with its row and column: what its tables and files are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agentpro.core.errors import unknown
from agentpro.core.policy import normalize_name
from agentpro.core.results import PRECISE_FIRST, Control, Interval, Learning, Results, all_scores
from agentpro.evaluation.pooling import first_seed
from agentpro.evaluation.scores import Scores
from agentpro.storage.runs import Run


@dataclass(frozen=True)
class Place:
    """Where a run stands in the table.

    Attributes:
        row: The name of its method.
        column: The name of its model. A run with no model is a baseline, and stands in every column.
        varied: The options that set it apart from other rows, as text, numbers or flags.
    """

    row: str
    column: str = ""
    varied: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """One run of an experiment, in its place.

    Attributes:
        game: The name of its game, in an experiment at several.
        link: Where its game's page shows it.
        untaught: Whether it stands for the run's agent before learning.
    """

    run: Run
    place: Place
    game: str = ""
    link: str = ""
    untaught: bool = False

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.game, self.place.row, self.place.column]))

    @property
    def is_baseline(self) -> bool:
        """Whether it has no model and learned nothing."""
        return not (self.place.column or self.learning or self.untaught)

    @property
    def order(self) -> tuple[bool, bool]:
        """Down a table come the untaught agents, the methods, and then the baselines."""
        return self.is_baseline, not self.untaught

    @property
    def results(self) -> Results:
        """The test that it stands for."""
        return self.run.summary["learning"]["before"] if self.untaught else self.run.summary

    @property
    def learning(self) -> Learning | None:
        """The account of its learning, if it learned."""
        return None if self.untaught else self.run.summary.get("learning")

    def estimate(self, score: str) -> Interval | None:
        return all_scores(self.results).get(score)

    def control(self, name: str) -> Control | None:
        """The test of one of its learner's controls, if it has that one."""
        return self.learning.get("controls", {}).get(name) if self.learning else None

    @property
    def scores(self) -> Scores:
        """The hands behind its results, for a verdict."""
        if not self.untaught:
            return Scores.of_run(self.run, self.name)
        return Scores.of_phase(first_seed(self.run), "before", self.results)


def with_untaught(entries: Sequence[Entry]) -> list[Entry]:
    """The entries, and each model's agent as it was before learning, where a learner has tested that."""
    untaught: dict[tuple[str, str, str], Entry] = {}
    for entry in entries:
        summary, started_blank = entry.run.summary, set(entry.run.settings.get("policy") or ()) <= {"game"}
        if summary["model"] and started_blank and summary.get("learning", {}).get("before", {}).get("hands"):
            untaught.setdefault((entry.game, entry.place.column, summary["agent"]), entry)
    has_several_styles = len({style for _, _, style in untaught}) > 1
    added = [
        replace(entry, untaught=True, place=Place("Untaught" + f" ({style})" * has_several_styles, model))
        for (_, model, style), entry in untaught.items()
    ]
    return [*entries, *added]


def by_column(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """The entries of each game and model. A baseline stands in every column of its game."""
    columns, games = {}, list(dict.fromkeys(entry.game for entry in entries))
    has_several_models = len({entry.place.column for entry in entries} - {""}) > 1
    for game in games:
        here = [entry for entry in entries if entry.game == game]
        for model in dict.fromkeys(entry.place.column for entry in here if entry.place.column) or [""]:
            title = ", ".join(filter(None, [game, model if has_several_models or not game else ""]))
            columns[title] = [entry for entry in here if entry.place.column in (model, "")]
    return columns


def scores_by_game(entries: Sequence[Entry], wanted: str | None) -> dict[str, str]:
    """The score to show at each game: the one asked for if the game has it, and else its most precise."""
    played = [entry for entry in entries if entry.results["deals"]]
    known = {normalize_name(name): name for entry in played for name in all_scores(entry.results)}
    if wanted and played and normalize_name(wanted) not in known:
        raise unknown("score", wanted, list(known.values()))
    asked, scores = known.get(normalize_name(wanted or ""), ""), {}
    for game in dict.fromkeys(entry.game for entry in entries):
        results = [entry.results for entry in played if entry.game == game]
        scores[game] = asked if any(asked in all_scores(one) for one in results) else most_precise(results)
    return scores


def most_precise(results: Sequence[Results]) -> str:
    """The most precise score that they all have."""
    return next((name for name in PRECISE_FIRST if results and all(name in one for one in results)), "payoff")
