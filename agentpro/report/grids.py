"""The names by which the command and the API know the tables."""

from collections.abc import Sequence

from agentpro.evaluation.comparison import distinct_names
from agentpro.experiments.protocol import paper_protocol
from agentpro.report.tables.model import Grid
from agentpro.report.tables.runs import comparisons, every_score
from agentpro.report.tables.writers import as_markdown
from agentpro.storage.runs import Run

__all__ = ["Grid", "as_markdown", "comparisons", "paper_protocol", "results"]


def results(runs: Sequence[Run]) -> Grid:
    return every_score(runs, distinct_names(runs))
