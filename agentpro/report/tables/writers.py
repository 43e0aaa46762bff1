"""Write a table as Markdown, and records as CSV. Text is never read as markup."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from agentpro.core.text import plain
from agentpro.report.tables.model import Grid, Printed


def as_markdown(*grids: Grid) -> str:
    """Each table, with its caption and notes under it."""
    return "\n".join(map(_markdown, grids))


def _markdown(grid: Grid) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", " ".join(plain(text).split()))

    def written(cell: Printed) -> str:
        return f"**{escaped(str(cell))}**" if cell.bold else escaped(str(cell))

    rows = [
        map(escaped, grid.header),
        ["---"] * len(grid.header),
        *(map(written, row) for row in grid.printed()),
    ]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([table, *map(escaped, filter(None, [grid.caption, *grid.footnotes()]))]) + "\n"


def csv_cell(value: Any) -> Any:
    """A CSV cell that a spreadsheet will not run, and a terminal will not obey.

    >>> csv_cell("=1+1"), csv_cell(-1.5)
    ("'=1+1", -1.5)
    """
    if not isinstance(value, str):
        return value
    text = plain(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_lines(header: Sequence[str], records: Iterable[dict[str, Any]]) -> Iterable[str]:
    """The header and then each record as a line, one at a time, so that a long run can be streamed."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(csv_cell, header))
    yield buffer.getvalue()
    for record in records:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow(csv_cell(record.get(name)) for name in header)
        yield buffer.getvalue()


def as_csv(records: Sequence[dict[str, Any]]) -> str:
    """A line for each record, with a column for every name that any has."""
    header = list(dict.fromkeys(name for record in records for name in record))
    return "".join(csv_lines(header, records))
