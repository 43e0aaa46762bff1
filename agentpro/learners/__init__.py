"""Learners: each takes a lab and a policy, and yields policies. The last one yielded is its best."""

from agentpro.learners.ace import ACE
from agentpro.learners.agent_pro import AgentPro
from agentpro.learners.erl import ERL
from agentpro.learners.gepa import GEPA
from agentpro.learners.grounded import Grounded
from agentpro.learners.history import History
from agentpro.learners.placebo import Placebo
from agentpro.learners.reflexion import Reflexion

METHODS: dict[str, type[AgentPro | Reflexion | ERL | Grounded | ACE | GEPA | History | Placebo]] = {
    learner.name: learner for learner in (AgentPro, Reflexion, ERL, Grounded, ACE, GEPA, History, Placebo)
}
