"""The model calls that a run has paid for."""

import json
import sqlite3
from dataclasses import replace
from typing import Any

from agentpro.core.model import Reply, Request, Usage

# A table of its own, made when first needed, so that a store without it is still read and written as it is.
_DETAILS_SCHEMA = """
CREATE TABLE IF NOT EXISTS call_details (
    key TEXT PRIMARY KEY, reasoning TEXT NOT NULL, cached_tokens INTEGER NOT NULL, served_by TEXT NOT NULL,
    prompt_cut INTEGER NOT NULL
)
"""
_DETAILS = (
    "IFNULL(reasoning, '') AS reasoning, IFNULL(cached_tokens, 0) AS cached_tokens, "
    "IFNULL(served_by, '') AS served_by, IFNULL(prompt_cut, 0) AS prompt_cut"
)
_NO_DETAILS = "'' AS reasoning, 0 AS cached_tokens, '' AS served_by, 0 AS prompt_cut"
_UNCOUNTED = "TOTAL(prompt_tokens IS NULL OR completion_tokens IS NULL)"


class Calls:
    """The `calls` and `call_details` tables of a run's database."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        query = "SELECT 1 FROM sqlite_master WHERE name = 'call_details'"
        self._has_details = bool(connection.execute(query).fetchone())

    @property
    def _rows(self) -> str:
        """Each call with its details, as something to select from."""
        if self._has_details:
            return f"(SELECT calls.*, {_DETAILS} FROM calls LEFT JOIN call_details USING (key))"
        return f"(SELECT *, {_NO_DETAILS} FROM calls)"

    def reply(self, key: str) -> Reply | None:
        columns = "reply, prompt_tokens, completion_tokens, problem, key, reasoning, cached_tokens, served_by"
        row = self._db.execute(
            f"SELECT {columns}, prompt_cut FROM {self._rows} WHERE key = ?", [key]
        ).fetchone()
        return row and replace(Reply(*row), prompt_cut=bool(row[-1]))

    def get(self, key: str) -> dict[str, Any] | None:
        cursor = self._db.execute(f"SELECT * FROM {self._rows} WHERE key = ?", [key])
        if not (row := cursor.fetchone()):
            return None
        call = dict(zip((column[0] for column in cursor.description), row, strict=True))
        return call | {"messages": json.loads(call["messages"]), "prompt_cut": bool(call["prompt_cut"])}

    def add(self, model: str, request: Request, reply: Reply) -> None:
        details = reply.reasoning, reply.cached_tokens, reply.served_by, reply.prompt_cut
        if any(details):
            if not self._has_details:
                self._db.execute(_DETAILS_SCHEMA)
                self._has_details = True
            self._db.execute("REPLACE INTO call_details VALUES (?, ?, ?, ?, ?)", (reply.key, *details))
        counts = reply.prompt_tokens, reply.completion_tokens
        messages = json.dumps(request.messages)
        row = reply.key, model, request.purpose, *counts, reply.problem, reply.text, messages
        self._db.execute("REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._db.commit()

    def usage(self) -> dict[str, dict[str, int]]:
        """Calls and tokens by purpose. `uncounted` is the calls whose tokens the service did not give."""
        rows = self._db.execute(
            f"SELECT purpose, COUNT(*), TOTAL(prompt_tokens), TOTAL(completion_tokens), {_UNCOUNTED} "
            "FROM calls GROUP BY purpose"
        )
        names = "calls", "prompt_tokens", "completion_tokens", "uncounted"
        return {purpose: dict(zip(names, map(int, counts), strict=True)) for purpose, *counts in rows}

    def by_model(self) -> list[Usage]:
        """Calls and tokens for each model, and for each name under which its server answered."""
        rows = self._db.execute(
            "SELECT model, served_by, COUNT(*), TOTAL(prompt_tokens), TOTAL(completion_tokens), "
            f"TOTAL(cached_tokens), {_UNCOUNTED}, TOTAL(prompt_cut) FROM {self._rows} "
            "GROUP BY model, served_by"
        )
        return [Usage(model, served_by, *map(int, counts)) for model, served_by, *counts in rows]
