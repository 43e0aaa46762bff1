"""The names by which the command and the API know an experiment's table."""

from agentpro.report.tables.entries import Place
from agentpro.report.tables.model import Grid

__all__ = ["Place", "as_grid"]


def as_grid(table: Grid) -> Grid:
    return table
