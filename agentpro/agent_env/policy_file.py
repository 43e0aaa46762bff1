"""The file in which an agent's policy lasts from one process to the next."""

from dataclasses import dataclass
from pathlib import Path

from agentpro.core.policy import Policy


@dataclass(frozen=True)
class PolicyFile:
    """policy-N.json, with any policy that the user gave the agent kept beside it in policy-N.given.json.

    The parts in which the two differ are what was learned, so the user may still edit the rest.
    """

    path: Path

    def load(self, given: Policy | None) -> Policy:
        """The saved policy; or the `given` one, with the parts that were learned in place of its own."""
        saved = Policy.load(self.path)
        if not given:
            return saved
        start = Policy.load(self._start) if self._start.exists() else Policy(game=saved.game)
        return given.changed(**{name: part for name, part in saved if part != getattr(start, name)})

    def save(self, policy: Policy, given: Policy | None) -> None:
        if given:
            given.save(self._start)
        policy.save(self.path)

    @property
    def _start(self) -> Path:
        return self.path.with_suffix(".given.json")
