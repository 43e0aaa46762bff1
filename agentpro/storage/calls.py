"""The model calls that a run has paid for."""

import json
import sqlite3
from typing import Any

from agentpro.core.model import Reply, Request


class Calls:
    """The `calls` table of a run's database."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def reply(self, key: str) -> Reply | None:
        query = "SELECT reply, prompt_tokens, completion_tokens, problem, key FROM calls WHERE key = ?"
        row = self._db.execute(query, [key]).fetchone()
        return row and Reply(*row)

    def get(self, key: str) -> dict[str, Any] | None:
        cursor = self._db.execute("SELECT * FROM calls WHERE key = ?", [key])
        if not (row := cursor.fetchone()):
            return None
        call = dict(zip((column[0] for column in cursor.description), row, strict=True))
        return call | {"messages": json.loads(call["messages"])}

    def add(self, model: str, request: Request, reply: Reply) -> None:
        counts = reply.prompt_tokens, reply.completion_tokens
        row = (
            reply.key,
            model,
            request.purpose,
            *counts,
            reply.problem,
            reply.text,
            json.dumps(request.messages),
        )
        self._db.execute("REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._db.commit()

    def usage(self) -> dict[str, dict[str, int]]:
        """Calls and tokens by purpose. `uncounted` is the calls whose tokens the service did not give."""
        rows = self._db.execute(
            "SELECT purpose, COUNT(*), TOTAL(prompt_tokens), TOTAL(completion_tokens), "
            "TOTAL(prompt_tokens IS NULL OR completion_tokens IS NULL) FROM calls GROUP BY purpose"
        )
        names = "calls", "prompt_tokens", "completion_tokens", "uncounted"
        return {purpose: dict(zip(names, map(int, counts), strict=True)) for purpose, *counts in rows}
