"""The role of each phase of a run: what its hands were played for. Roles are stored with the hands."""

import re
from typing import Literal

from agentpro.storage.store import Store

TestRole = Literal["result", "untaught", "control", "ceiling", "checkpoint"]
LearningRole = Literal["training", "dev", "verify", "simulated"]
Role = TestRole | LearningRole

_BY_NAME: dict[str, Role] = {
    r"play|(transfer-(\d+-)?)?after": "result",
    r"(transfer-(\d+-)?)?before": "untaught",
    r"playbook|no-memory|control-.*": "control",
    r"ceiling": "ceiling",
    r"checkpoint-.*": "checkpoint",
    r"dev(-.*)?": "dev",
    r"verify(-.*)?": "verify",
    r"simulated(-.*)?": "simulated",
}


def role_named(phase: str) -> Role:
    """The role for which a phase's name is kept. Any other name is one of training."""
    return next((role for pattern, role in _BY_NAME.items() if re.fullmatch(pattern, phase)), "training")


def keep_role(store: Store, phase: str, role: Role) -> None:
    store.put(f"role of {phase}", role)


def roles_of(store: Store) -> dict[str, Role]:
    """The role of each phase that holds hands. Early releases stored none, and their names give it."""
    return {phase: store.get(f"role of {phase}") or role_named(phase) for phase in store.phases()}
