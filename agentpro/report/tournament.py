"""A finished tournament, and the tables and files that show it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from agentpro.core.files import write_json, write_text
from agentpro.core.results import Interval
from agentpro.evaluation.estimates import joint_level
from agentpro.evaluation.standings import Pairing, Standing
from agentpro.report import figures, words
from agentpro.report.figures import DotPlot
from agentpro.report.tables.latex import as_latex
from agentpro.report.tables.model import Cell, Grid, Row
from agentpro.report.tables.writers import as_markdown, csv_lines
from agentpro.storage.runs import Run


@dataclass(frozen=True)
class Tournament:
    """The result of `agentpro tournament`, which prints as Markdown.

    Attributes:
        entrants: Their names, as they were given.
        standings: The entrants from best to worst. Empty if a budget left some pair unplayed.
        pairs: The result of each pair.
        runs: The runs in which the pairs played.
        files: The tables, the figure and the page that were written.
    """

    entrants: list[str]
    standings: list[Standing]
    pairs: list[Pairing]
    runs: list[Run]
    warnings: list[str]
    files: list[Path] = field(default_factory=list)

    @classmethod
    def played_in(cls, runs: Sequence[Run]) -> Self | None:
        """The stored tournament of the runs' folder, if all of its pairs are among them."""
        try:
            stored = json.loads((runs[0].folder.parent / "tournament.json").read_bytes())
            by_name = {run.name: run for run in runs}
            own = [by_name[Path(folder).name] for folder in stored["runs"]]
            pairs = [Pairing(**pair) for pair in stored["pairs"]]
            standings = [Standing(**standing) for standing in stored["standings"]]
            entrants = list(dict.fromkeys(name for pair in pairs for name in (pair.first, pair.second)))
            return cls(entrants, standings, pairs, own, stored["warnings"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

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

    def grids(self, link: Callable[[Run], str] = lambda _: "") -> list[Grid]:
        """The cross-table and the ranking. `link` gives the address of a pair's run."""
        return [_cross_table(self, {run.name: link(run) for run in self.runs}), _ranking(self)]

    def plot(self) -> DotPlot:
        """The ranking as a dot plot."""
        axis = f"Mean margin, in {self.runs[0].summary['unit']} per hand, with 95% intervals"
        return DotPlot("Ranking", axis, [(one.name, Cell(one.score)) for one in self.standings])

    def __str__(self) -> str:
        return as_markdown(*self.grids())


def write_tournament_files(tournament: Tournament, folder: Path) -> list[Path]:
    """Write the files, and return their paths."""
    rows = [{**asdict(pair), **(pair.margin or {})} for pair in tournament.pairs]
    texts = {
        "tournament.md": str(tournament),
        "tournament.csv": csv_lines(["first", "second", "deals", "mean", "low", "high", "winner"], rows),
        "tournament.tex": as_latex(*tournament.grids()),
    }
    for name, text in texts.items():
        write_text(folder / name, text)
    write_json(folder / "tournament.json", tournament.as_json())

    for stale in "ranking.pdf", "ranking.png":
        (folder / stale).unlink(missing_ok=True)
    drawn = figures.draw_table([tournament.plot()], folder / "ranking") if tournament.standings else []
    return [*(folder / name for name in (*texts, "tournament.json")), *drawn]


def _cross_table(tournament: Tournament, links: dict[str, str]) -> Grid:
    cells = {}
    for pair in tournament.pairs:
        first, second, link = pair.first, pair.second, links.get(pair.run, "")
        cells[first, second] = Cell(pair.margin, bold=pair.winner == first, link=link)
        cells[second, first] = Cell(
            pair.margin and _negated(pair.margin), bold=pair.winner == second, link=link
        )
    summary = tournament.runs[0].summary
    luck = ", with the luck taken out" if "adjusted_payoff" in summary else ""
    deals = words.span(pair.deals for pair in tournament.pairs)
    deals += " matches" if "match" in summary else " deals"
    caption = (
        f"What the row wins from the column at {summary['game']}, in {summary['unit']} per hand{luck}, over "
        f"{deals} played from every seat. The intervals hold together at 95%, and bold is a clear win."
    )
    order = tournament.ranking or tournament.entrants
    rows: list[Row] = [[name, *(cells.get((name, other), "") for other in order)] for name in order]
    return Grid(["Entrant", *order], rows, caption=caption)


def _ranking(tournament: Tournament) -> Grid:
    rows: list[Row] = [
        [str(place), one.name, Cell(one.score), words.span([one.best_rank, one.worst_rank])]
        for place, one in enumerate(tournament.standings, 1)
    ]
    caption = "A mean margin is over all the other entrants. The ranges of ranks hold together at 95%."
    notes = [f"(!) {text}" for text in tournament.warnings]
    return Grid(["Rank", "Entrant", "Mean margin (95%)", "Possible ranks"], rows, notes, caption)


def _negated(margin: Interval) -> Interval:
    low, high = margin["low"], margin["high"]
    return Interval(mean=-margin["mean"], low=high and -high, high=low and -low)
