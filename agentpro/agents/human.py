"""A person at the terminal."""

import sys
from collections.abc import Sequence

from agentpro.agents.parser import read_action
from agentpro.core.errors import InputError
from agentpro.core.observation import Observation
from agentpro.core.records import Decision
from agentpro.core.text import plain


class Human:
    """Asks for each move on standard input. It shows an observation's `compact` text, if it has one."""

    name = "human"

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        legal = observation.legal
        print(f"\n{plain(getattr(observation, 'compact', observation.text))}", file=sys.stderr)
        while True:
            print(f"Your move ({', '.join(legal)}): ", end="", file=sys.stderr, flush=True)
            if not (line := sys.stdin.readline()):
                raise InputError("The input ended during a human's turn. Rerun to resume.")
            started = [action for action in legal if line.strip() and action.startswith(line.strip().lower())]
            if action := read_action(line, legal) or (started[0] if len(started) == 1 else None):
                return Decision(action)
            print("Type one of the moves, or enough of it to tell which. Ctrl-C stops.", file=sys.stderr)
