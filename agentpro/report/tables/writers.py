"""Write a table as Markdown, and records as CSV. Text is never read as markup."""

import csv
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

from agentpro.core.text import plain
from agentpro.report.tables.model import Grid, Printed


def as_markdown(*grids: Grid) -> str:
    """Each table, with its caption and notes under it."""
    blocks = []
    for grid in grids:
        head = map(_escaped, grid.header), ["---"] * len(grid.header)
        body = (map(_written, row) for row in grid.printed())
        table = "\n".join(f"| {' | '.join(row)} |" for row in (*head, *body))
        blocks += [table, *map(_escaped, filter(None, [grid.caption, *grid.footnotes()]))]
    return "\n".join(f"{block}\n" for block in blocks)


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", " ".join(plain(text).split()))


def _written(cell: Printed) -> str:
    return f"**{_escaped(str(cell))}**" if cell.bold else _escaped(str(cell))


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
    writer = csv.writer(SimpleNamespace(write=str), lineterminator="\n")  # `writerow` then returns its line.
    yield writer.writerow(map(csv_cell, header))
    for record in records:
        yield writer.writerow(csv_cell(record.get(name)) for name in header)


def as_csv(records: Sequence[dict[str, Any]]) -> str:
    """A line for each record, with a column for every name that any has."""
    header = list(dict.fromkeys(name for record in records for name in record))
    return "".join(csv_lines(header, records))
