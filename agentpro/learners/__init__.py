"""Learners: each takes a lab and a policy, and yields policies. The last one yielded is its best."""

from collections.abc import AsyncGenerator, Callable

from agentpro.core.policy import Policy
from agentpro.learners.agent_pro import agent_pro
from agentpro.learners.erl import erl
from agentpro.learners.grounded.rounds import grounded
from agentpro.learners.lab import Lab
from agentpro.learners.reflexion import reflexion

Learner = Callable[[Lab, Policy], AsyncGenerator[Policy, None]]

# Each method, and the style that plays for it unless the user names another.
METHODS: dict[str, tuple[Learner, str]] = {
    "agent-pro": (agent_pro, "belief"),
    "reflexion": (reflexion, "react"),
    "erl": (erl, "react"),
    "grounded": (grounded, "vanilla"),
}
