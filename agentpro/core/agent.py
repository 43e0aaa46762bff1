"""The contract of an agent: anything that turns an observation into a decision."""

from collections.abc import Mapping, Sequence
from math import isclose
from numbers import Real
from typing import Any, Protocol, runtime_checkable

from agentpro.core.errors import PartError, explained
from agentpro.core.metering import noting_calls
from agentpro.core.records import Decision, Observation, check_legal
from agentpro.core.seeds import uniform


@runtime_checkable
class Agent(Protocol):
    """A player. It keeps no state, so one object can play many hands at once."""

    @property
    def name(self) -> str: ...

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        """Choose one of `observation.legal`.

        `earlier` holds the agent's own decisions in this hand, and `seed` is the source of any randomness.
        """


@runtime_checkable
class RLCardAgent(Protocol):
    """An agent as RLCard knows it."""

    def eval_step(self, state: Any) -> Any: ...


class Bot:
    """An agent whose strategy is known, so it can be simulated and its luck taken out of a result.

    Attributes:
        ignores_its_cards: Set it if the strategy rests on public facts alone, which makes re-dealing quicker.
    """

    name: str
    ignores_its_cards = False

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        """The chance of each action that the bot may take."""
        raise NotImplementedError

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        chances = self.strategy(observation)
        return Decision(draw(chances, uniform(seed)), chances=dict(chances) if len(chances) > 1 else {})


async def decide(
    agent: Agent, observation: Observation, decisions: list[Decision], seed: int, *, describe: bool
) -> Decision:
    """Take a seat's turn and add it to the hand's `decisions`. A forced move is made without asking."""
    seat, legal = observation.seat, observation.legal
    if len(legal) == 1:
        decision = Decision(legal[0], forced=True)
    else:
        earlier = [made for made in decisions if made.seat == seat and not made.forced]
        decision = await _ask(agent, observation, earlier, seed)
        check_legal(decision.action, legal)
    decision.seat = seat
    if describe:
        decision.situation = observation.text
    else:
        decision.chances = {}  # A replay gives them.
    decisions.append(decision)
    return decision


async def _ask(agent: Agent, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
    """The agent's answer as a record of our own, since the agent may keep and reuse the one that it gave."""
    with explained(f"The agent {agent.name} failed"), noting_calls() as calls:
        given = await agent.act(observation, earlier, seed)
    if not isinstance(given, Decision):
        raise PartError(f"The agent {agent.name} must return an agentpro.Decision, not {given!r}.")
    return Decision(
        given.action,
        situation=given.situation,
        notes={str(label): str(note) for label, note in given.notes.items()},
        lessons=tuple(given.lessons),
        advised=given.advised,
        calls=tuple(given.calls or calls),
        fallback=given.fallback,
        forced=given.forced,
        cost=given.cost,
        forecasts={name: float(chance) for name, chance in given.forecasts.items() if _is_a_chance(chance)},
        chances=_checked_chances(given, observation.legal),
    )


def _checked_chances(given: Decision, legal: Sequence[str]) -> dict[str, float]:
    """The decision's chances, if its action could have been drawn from them, and otherwise none."""
    chances = given.chances
    if not all(action in legal and _is_a_chance(chance) for action, chance in chances.items()):
        return {}
    is_whole = isclose(sum(chances.values()), 1, abs_tol=1e-6)
    is_possible = is_whole and given.action in legal and chances.get(given.action)
    return {action: float(chance) for action, chance in chances.items() if chance} if is_possible else {}


def _is_a_chance(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= 1


def draw(chances: Mapping[str, float], point: float) -> str:
    """The action at `point`, from 0 to 1, along the chances."""
    for action, chance in chances.items():
        point -= chance
        if point < 0:
            return action
    return max(chances, key=chances.__getitem__)


def fallback(legal: Sequence[str]) -> str:
    """The declared move when there is no answer: one that puts nothing more at stake, else the first."""
    return next((action for action in ("check", "stand", "pass", "fold") if action in legal), legal[0])
