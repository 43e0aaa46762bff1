"""The one model of a table, which the terminal, Markdown, LaTeX, figures and the page all show."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from string import ascii_lowercase
from typing import Any, NamedTuple

from agentpro.core.results import Interval
from agentpro.report import words

_MOST_DECIMALS = 3
_TOO_FEW = "Too few deals for an interval."


@dataclass(frozen=True)
class Cell:
    """An estimate of a score or, where there is none, a text.

    Attributes:
        notes: The footnotes that change how it is to be read.
        link: The address of its run's page.
    """

    estimate: Interval | None = None
    score: str = "payoff"
    text: str = "–"
    notes: tuple[str, ...] = ()
    bold: bool = False
    link: str = ""

    @property
    def footnotes(self) -> tuple[str, ...]:
        """Its notes, and one more if its estimate has no interval."""
        lacks_interval = self.estimate and self.estimate["low"] is None
        return (*self.notes, _TOO_FEW) if lacks_interval else self.notes


Row = Sequence[str | Cell]


class Printed(NamedTuple):
    """A cell as text. `marks` are the letters of its footnotes."""

    value: str
    interval: str = ""
    marks: str = ""
    bold: bool = False
    link: str = ""

    def __str__(self) -> str:
        interval, marks = self.interval and f" ({self.interval})", self.marks and f" [{self.marks}]"
        return self.value + interval + marks


@dataclass(frozen=True)
class Grid:
    """A table: rows under a header, with a caption and notes.

    Attributes:
        baselines: How many of the last rows are there for reference, and stand under a rule.
    """

    header: list[str]
    rows: Sequence[Row]
    notes: list[str] = field(default_factory=list)
    caption: str = ""
    baselines: int = 0

    def printed(self) -> list[list[Printed]]:
        """The rows as text. Every estimate has the same number of decimals."""
        marks, decimals = self._marks(), self._decimals()

        def print_cell(cell: str | Cell) -> Printed:
            if isinstance(cell, str):
                return Printed(cell)
            own_marks = ",".join(sorted(marks[note] for note in cell.footnotes))
            value, interval = cell.text, ""
            if estimate := cell.estimate:
                value = words.number(estimate["mean"], cell.score, decimals)
                interval = "" if estimate["low"] is None else words.interval(estimate, cell.score, decimals)
            return Printed(value, interval, own_marks, cell.bold, cell.link)

        return [list(map(print_cell, row)) for row in self.rows]

    def footnotes(self) -> list[str]:
        """Each marked note with its mark, and then the notes on the whole table."""
        return [f"[{mark}] {note}" for note, mark in self._marks().items()] + self.notes

    def as_data(self) -> dict[str, Any]:
        """The table as the page reads it. Each cell has the fields of `Printed`."""
        rows = [[cell._asdict() for cell in row] for row in self.printed()]
        return {"header": self.header, "rows": rows, "caption": self.caption, "notes": self.footnotes()}

    def _cells(self) -> Iterator[Cell]:
        return (cell for row in self.rows for cell in row if isinstance(cell, Cell))

    def _marks(self) -> dict[str, str]:
        notes = dict.fromkeys(note for cell in self._cells() for note in cell.footnotes)
        return {note: ascii_lowercase[n % 26] * (1 + n // 26) for n, note in enumerate(notes)}

    def _decimals(self) -> int:
        """Enough to give the typical interval's half-width to two figures."""
        estimates = [cell.estimate for cell in self._cells() if cell.estimate]
        margins = [(one["high"] or 0) - one["mean"] for one in estimates if one["high"] != one["low"]]
        if not margins or (typical := median(margins)) <= 0:
            return _MOST_DECIMALS
        return min(_MOST_DECIMALS, max(0, 1 - math.floor(math.log10(typical))))
