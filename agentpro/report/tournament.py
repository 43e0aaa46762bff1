"""A finished tournament, and the tables and files that show it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from agentpro.core.files import write_json, write_text
from agentpro.core.results import Interval
from agentpro.evaluation.estimates import joint_level
from agentpro.evaluation.standings import Pairing, Standing
from agentpro.report import figures, grids, latex, words
from agentpro.report.results_table import Entry, ResultsTable
from agentpro.storage.runs import Run


@dataclass(frozen=True)
class Tournament:
    """The result of `agentpro tournament`, which prints as Markdown.

    Attributes:
        entrants: Their names, as they were given.
        standings: The entrants from best to worst. Empty if a budget left some pair unplayed.
        pairs: The result of each pair.
        runs: The runs in which the pairs played.
        files: The tables and the figure that were written.
    """

    entrants: list[str]
    standings: list[Standing]
    pairs: list[Pairing]
    runs: list[Run]
    warnings: list[str]
    files: list[Path] = field(default_factory=list)

    @property
    def ranking(self) -> list[str]:
        """The names from best to worst."""
        return [standing.name for standing in self.standings]

    def as_json(self) -> dict[str, Any]:
        """What tournament.json holds."""
        summaries = [run.summary for run in self.runs]
        return {
            "game": summaries[0]["game"],
            "unit": summaries[0]["unit"],
            "ranking": self.ranking,
            "standings": list(map(asdict, self.standings)),
            "pairs": list(map(asdict, self.pairs)),
            "level": joint_level(len(self.pairs)),
            "model_calls": sum(summary["model_calls"] for summary in summaries),
            "total_calls": sum(summary["total_calls"] for summary in summaries),
            "runs": [str(run.folder) for run in self.runs],
            "warnings": self.warnings,
        }

    def grids(self) -> list[grids.Grid]:
        """The cross-table and the ranking, as rows of text."""
        return [_cross_grid(_cross_table(self)), _ranking_grid(self)]

    def __str__(self) -> str:
        return "\n".join(map(grids.as_markdown, self.grids()))


def write_tournament_files(tournament: Tournament, folder: Path) -> list[Path]:
    """Write the files, and return their paths."""
    rows = [{**asdict(pair), **(pair.margin or {})} for pair in tournament.pairs]
    texts = {
        "tournament.md": str(tournament),
        "tournament.csv": "".join(
            grids.csv_lines(["first", "second", "deals", "mean", "low", "high", "winner"], rows)
        ),
        "tournament.tex": latex.as_latex(_cross_table(tournament)),
    }
    for name, text in texts.items():
        write_text(folder / name, text)
    write_json(folder / "tournament.json", tournament.as_json())

    order = _order(tournament)
    scores = {(one.name, ""): _entry(one.score) for one in tournament.standings}
    ranking = ResultsTable("payoff", order, [""], [], scores, "", [])
    axis = f"Mean margin, in {tournament.runs[0].summary['unit']} per hand (95% intervals)"
    drawn = figures.draw_table(ranking, axis, folder / "ranking") if scores else []
    for stale in () if scores else ("ranking.pdf", "ranking.png"):
        (folder / stale).unlink(missing_ok=True)
    return [*(folder / name for name in (*texts, "tournament.json")), *drawn]


def _order(tournament: Tournament) -> list[str]:
    return tournament.ranking or tournament.entrants


def _entry(estimate: Interval | None, *, clear: bool = False) -> Entry:
    return Entry(estimate, best=clear, warned=False)


def _cross_table(tournament: Tournament) -> ResultsTable:
    entries = {}
    for pair in tournament.pairs:
        entries[pair.first, pair.second] = _entry(pair.margin, clear=pair.winner == pair.first)
        entries[pair.second, pair.first] = _entry(_negated(pair.margin), clear=pair.winner == pair.second)
    summary = tournament.runs[0].summary
    luck = ", with the luck taken out" if "adjusted_payoff" in summary else ""
    caption = (
        f"What the row wins from the column at {summary['game']}, in {summary['unit']} per hand{luck}, over "
        f"{_span([pair.deals for pair in tournament.pairs])} {'matches' if 'match' in summary else 'deals'} "
        "played from every seat. All the intervals hold together at 95%. Bold is a clear win."
    )
    order = _order(tournament)
    return ResultsTable(
        "payoff", order, order, [], entries, caption, [f"(!) {text}" for text in tournament.warnings]
    )


def _cross_grid(table: ResultsTable) -> grids.Grid:
    rows, bold = [], []
    for row, name in enumerate(table.rows):
        entries = [table.entries.get((name, other)) for other in table.columns]
        rows.append([name, *(words.figure(entry.estimate) if entry else "" for entry in entries)])
        bold += [(row, column) for column, entry in enumerate(entries, 1) if entry and entry.best]
    return grids.Grid(["Entrant", *table.columns], rows, [table.caption], tuple(bold))


def _ranking_grid(tournament: Tournament) -> grids.Grid:
    rows = [
        [str(place), one.name, words.figure(one.score), _span([one.best_rank, one.worst_rank])]
        for place, one in enumerate(tournament.standings, 1)
    ]
    note = "A mean margin is over all the other entrants. The ranges of ranks hold together at 95%."
    notes = [note, *(f"(!) {text}" for text in tournament.warnings)]
    return grids.Grid(["Rank", "Entrant", "Mean margin (95%)", "Possible ranks"], rows, notes)


def _negated(margin: Interval | None) -> Interval | None:
    if not margin:
        return None
    if margin["low"] is None or margin["high"] is None:
        return Interval(mean=-margin["mean"], low=None, high=None)
    return Interval(mean=-margin["mean"], low=-margin["high"], high=-margin["low"])


def _span(numbers: Sequence[int]) -> str:
    least, most = min(numbers), max(numbers)
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"
