"""The name by which the command knows the authors' table."""

from agentpro.report.tables.authors import authors_results

__all__ = ["authors_results"]
