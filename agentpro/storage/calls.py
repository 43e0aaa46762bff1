"""The model calls that a run has paid for."""

import json
import sqlite3
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import fields
from typing import Any

from agentpro.core.model import REFUSED, Reply, Request, Usage

# These have a table of their own, and columns that are added when first needed, so that a store
# which lacks any of them is still read as it is. Each is given with its value where it is missing.
_DETAILS = {
    "reasoning": "''",
    "cached_tokens": "0",
    "served_by": "''",
    "cache_write_tokens": "0",
    "cost": "NULL",
    "provider": "''",
    "host": "''",
    "asked_for": "''",
    "dropped": "''",
    "prompt_cut": "0",
}
_REPLY = ["reply", *(field.name for field in fields(Reply)[1:])]
_IS_REFUSED = f"(problem IN {REFUSED} OR prompt_cut)"
_IS_UNCOUNTED = (
    "(prompt_tokens IS NULL OR completion_tokens IS NULL "
    "OR (prompt_tokens + completion_tokens = 0 AND problem = ''))"
)


class Calls:
    """The `calls`, `call_details`, `unstored` and `shared` tables of a run's database.

    A request is counted in `unstored` before it leaves, and moves to `calls` with its reply. So the two
    together hold every request that may have been paid for, even if the process is killed. `shared` lists
    the calls that another run paid for. A reply that was cut off and asked for again has the key `KEY/N`.
    `explained` turns a failure to write into a `StoreError`, before a model or an agent can be blamed for it.
    """

    def __init__(self, db: sqlite3.Connection, explained: Callable[[], AbstractContextManager[None]]) -> None:
        self._db, self._explained = db, explained
        self._details = self._columns("call_details")

    def keys(self) -> set[str]:
        """The keys of the calls that have a reply."""
        return {key for (key,) in self._db.execute("SELECT key FROM calls WHERE key NOT LIKE '%/%'")}

    def reply(self, key: str) -> Reply | None:
        """The stored reply, unless it answered a prompt that the server had cut."""
        query = f"SELECT {', '.join(_REPLY)} FROM {self._rows} WHERE key = ? AND NOT prompt_cut"
        row = self._db.execute(query, [key]).fetchone()
        return row and Reply(*row)

    def get(self, key: str) -> dict[str, Any] | None:
        cursor = self._db.execute(f"SELECT * FROM {self._rows} WHERE key = ?", [key])
        if not (row := cursor.fetchone()):
            return None
        call = dict(zip((column[0] for column in cursor.description), row, strict=True))
        return call | {"messages": json.loads(call["messages"]), "prompt_cut": bool(call["prompt_cut"])}

    def count_unstored(self, model: str, change: int) -> None:
        """Change the number of the model's requests that have left and have no stored reply."""
        with self._explained(), self._db:
            self._change_unstored(model, change)

    def add(self, model: str, request: Request, reply: Reply, *, counted: bool, shared: bool = False) -> None:
        """Store a call. Its request may be `counted` among the unstored ones, or `shared` by another run."""
        counts, messages = (reply.prompt_tokens, reply.completion_tokens), json.dumps(request.messages)
        row = reply.key, model, request.purpose, *counts, reply.problem, reply.text, messages
        details = [getattr(reply, name, 0) for name in _DETAILS]
        with self._explained(), self._db:
            replaces_one = self._db.execute("SELECT 1 FROM calls WHERE key = ?", [reply.key]).fetchone()
            if change := bool(replaces_one) - counted:
                self._change_unstored(model, change)
            if any(details) or reply.cost is not None or (replaces_one and self._details):
                self._add_detail_columns()
                columns, places = ", ".join(_DETAILS), ", ".join("?" * len(_DETAILS))
                statement = f"REPLACE INTO call_details (key, {columns}) VALUES (?, {places})"
                self._db.execute(statement, [reply.key, *details])
            if shared:
                self._db.execute("CREATE TABLE IF NOT EXISTS shared (key TEXT PRIMARY KEY)")
                self._db.execute("REPLACE INTO shared VALUES (?)", [reply.key])
            self._db.execute("REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def usage(self) -> dict[str, dict[str, int]]:
        """Calls and tokens by purpose. `uncounted` is the calls whose tokens the service did not give."""
        rows = self._db.execute(
            "SELECT purpose, COUNT(*), TOTAL(prompt_tokens), TOTAL(completion_tokens), "
            f"TOTAL({_IS_UNCOUNTED}) FROM calls GROUP BY purpose"
        )
        names = "calls", "prompt_tokens", "completion_tokens", "uncounted"
        return {purpose: dict(zip(names, map(int, counts), strict=True)) for purpose, *counts in rows}

    def by_model(self, keys: Collection[str] | None = None) -> list[Usage]:
        """The totals of the calls with those keys, or else of all calls and unstored requests."""
        if keys is None:
            return self._totals("TRUE") + self._unstored()
        call_key = "substr(key, 1, instr(key || '/', '/') - 1)"
        return self._totals(f"{call_key} IN (SELECT value FROM json_each(?))", json.dumps(list(keys)))

    def paid(self) -> list[Usage]:
        """The totals of the calls and unstored requests that this run has paid for itself."""
        own = "key NOT IN (SELECT key FROM shared)" if self._columns("shared") else "TRUE"
        return self._totals(own) + self._unstored()

    def _totals(self, condition: str, *parameters: str) -> list[Usage]:
        """One total for each set of calls that were answered and counted alike."""
        alike = "model, served_by, provider, host, asked_for, dropped"
        rows = self._db.execute(
            f"SELECT {alike}, COUNT(*), IFNULL(SUM(prompt_tokens), 0), IFNULL(SUM(completion_tokens), 0), "
            f"SUM(cached_tokens), SUM(cache_write_tokens), SUM(cost), SUM({_IS_UNCOUNTED}), "
            f"SUM({_IS_REFUSED}) FROM {self._rows} WHERE {condition} "
            f"GROUP BY {alike}, cost IS NULL, {_IS_UNCOUNTED}, cache_write_tokens > 0",
            parameters,
        )
        return [Usage(*row) for row in rows]

    def _unstored(self) -> list[Usage]:
        query = "SELECT model, requests FROM unstored WHERE requests > 0"
        rows = self._db.execute(query).fetchall() if self._columns("unstored") else []
        return [Usage(model, unstored=requests) for model, requests in rows]

    @property
    def _rows(self) -> str:
        """Each call with its details, as something to select from."""
        details = ", ".join(
            f"IFNULL({name}, {missing}) AS {name}" if name in self._details else f"{missing} AS {name}"
            for name, missing in _DETAILS.items()
        )
        tables = "calls LEFT JOIN call_details USING (key)" if self._details else "calls"
        return f"(SELECT calls.*, {details} FROM {tables})"

    def _columns(self, table: str) -> set[str]:
        return {name for (name,) in self._db.execute("SELECT name FROM pragma_table_info(?)", [table])}

    def _add_detail_columns(self) -> None:
        if missing := [name for name in _DETAILS if name not in self._details]:
            self._db.execute("CREATE TABLE IF NOT EXISTS call_details (key TEXT PRIMARY KEY)")
            for name in missing:
                self._db.execute(f"ALTER TABLE call_details ADD COLUMN {name}")
            self._details = self._columns("call_details")

    def _change_unstored(self, model: str, change: int) -> None:
        self._db.execute("CREATE TABLE IF NOT EXISTS unstored (model TEXT PRIMARY KEY, requests INTEGER)")
        self._db.execute("INSERT OR IGNORE INTO unstored VALUES (?, 0)", [model])
        self._db.execute("UPDATE unstored SET requests = requests + ? WHERE model = ?", [change, model])
