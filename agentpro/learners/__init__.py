"""Learners: each takes a lab and a policy, and yields policies. The last one yielded is its best."""

from agentpro.learners.ace import ACE
from agentpro.learners.agent_pro import AgentPro
from agentpro.learners.controls import History, Placebo, TallyAlone
from agentpro.learners.erl import ERL
from agentpro.learners.gepa import GEPA
from agentpro.learners.grounded import Grounded
from agentpro.learners.learner import Method
from agentpro.learners.reflexion import Reflexion

__all__ = ["METHODS", "AgentPro", "Grounded", "TallyAlone"]

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (AgentPro, Reflexion, ERL, Grounded, ACE, GEPA, History, Placebo, TallyAlone)
}
