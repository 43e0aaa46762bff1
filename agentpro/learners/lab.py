"""What a learner works with: training and dev deals, a reflector, a simulator and a log."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from agentpro.core.agent import Agent, Bot
from agentpro.core.errors import InputError
from agentpro.core.model import Field
from agentpro.core.policy import Policy
from agentpro.core.records import Hand
from agentpro.core.seeds import derive
from agentpro.core.table import Table
from agentpro.learners.events import as_json
from agentpro.learners.exploration import Explorer
from agentpro.learners.host import Host, play_and_keep
from agentpro.learners.reflector import Reflection, Reflector

if TYPE_CHECKING:
    from agentpro.learners.simulator import Simulator


class Lab:
    """A learner's tools. Its model calls are stored, budgeted and priced, and it has no way to a test deal.

    Attributes:
        game: The game.
        prompts: The wording of the run.
        model: The model that reflects.
        seed: The source of the learner's randomness.
        train_deals: How many deals the user wants played in each step of learning.
        max_part_chars: The length allowed to each part of a prompt that can grow.
        hands_played: The hands that learning has played so far.
        rollouts: The simulated hands that it has played out, to value decisions.
        controls: Rules that are tested with no model beside the result: those of the "tally" that a model
            was shown, and the "first_playbook" that a model wrote before it saw a hand.
    """

    def __init__(
        self,
        table: Table,
        agent_for: Callable[[Policy], Agent],
        reflector: Reflector,
        train_deals: int,
        host: Host,
    ) -> None:
        self.game = table.game
        self.prompts = reflector.prompts
        self.model = reflector.model
        self.seed = derive(table.seed, "learner")
        self.train_deals = train_deals
        self.max_part_chars = reflector.max_part_chars
        self.reflector = reflector
        self.simulator_use = ""
        self.hands_played = 0
        self.rollouts = 0
        self.controls: dict[str, Policy] = {}
        self._table = table.changed(split="train", rotation="none")
        self._agent_for = agent_for
        self._host = host
        self._events: list[tuple[str, object]] = []

    # Playing

    async def play(
        self,
        policy: Policy,
        deals: Sequence[int],
        *,
        split: Literal["train", "dev"] = "train",
        phase: str = "",
        attempt: int = 0,
        rotate: bool = False,
        explore: float = 0.0,
    ) -> list[Hand]:
        """Play numbered deals by a policy, and store the hands. A number always gives the same cards.

        Args:
            policy: What the agent plays by.
            deals: The numbers of the deals, such as `range(32)`.
            split: "train" or "dev": two endless streams of deals that never overlap.
            phase: The name under which the hands are stored; by default, one for that split and policy.
            attempt: Another number changes the agent's random draws, and nothing else.
            rotate: Whether each deal is played from every seat and, where the game can, with every
                player's cards.
            explore: The share of the agent's moves that are drawn at random, to see what they lead to.
        """
        if split not in ("train", "dev"):
            raise InputError(f'A learner plays the "train" or the "dev" deals, not {split!r}.')
        rotation = "paper" if rotate else "none"
        agent = Explorer(self._agent_for(policy), explore) if explore else self._agent_for(policy)
        table = self._table.changed(agent=agent, split=split, attempt=attempt, rotation=rotation)
        games = table.games_per_deal
        numbers = [deal * games + game for deal in deals for game in range(games)]
        phase = phase or f"{split}-{derive(policy.model_dump_json(), attempt, rotation, str(explore)):x}"[:14]
        self.hands_played += len(numbers)
        return await play_and_keep(self._host, table, numbers, phase, None if explore else policy)

    async def train(self, policy: Policy, batch: int, *, explore: float = 0.0) -> list[Hand]:
        """Play the `batch`-th set of training deals. Without exploration, they are a point on the curve."""
        calls, phase = self.calls, f"train-{batch}"
        deals = range(batch * self.train_deals, (batch + 1) * self.train_deals)
        hands = await self.play(policy, deals, phase=phase, explore=explore)
        if not explore:
            self.log("training", phase=phase, calls=calls)
        return hands

    # Reflecting

    def record(self, hand: Hand, *, reward: bool = True) -> str:
        """A finished hand in words, as its player saw it. Without `reward`, its ending is left out."""
        return self.reflector.record(hand, reward=reward)

    def tally(self, hands: Sequence[Hand]) -> str:
        """In words, which action earned the most in those hands, by the values of the game's features."""
        return self.reflector.tally(hands)

    async def reflect(
        self, task: str, parts: Sequence[str], form: Sequence[Field], *occasion: int | str
    ) -> Reflection:
        """Set the reflecting model a task, and read its reply.

        Args:
            task: What it is to do. It reads this last, after the rules, the format and the material.
            parts: The material, such as records of hands. Parts that are too long are cut to fit.
            form: The labelled parts that the reply must have.
            occasion: Anything that tells this call from others with the same prompt. It seeds the call.
        """
        return await self.reflector.reflect(task, parts, tuple(form), *occasion)

    # Simulating

    @property
    def opponents_are_bots(self) -> bool:
        """Whether every opponent's strategy is known, so that a simulator needs no stand-in for any."""
        return all(isinstance(opponent, Bot) for opponent in self._table.opponents)

    def simulator(self, player: Bot, observed: Sequence[Hand], redeals: int) -> "Simulator":
        """A model-free copy of the table. A learner that uses it must say so, in `simulator_use`.

        Args:
            player: The bot that plays on in the agent's seat.
            observed: Training hands, to which stand-ins are fitted for opponents that are not bots.
            redeals: How many times the unseen cards are dealt again to value a decision.
        """
        from agentpro.learners.simulator import Simulator

        return Simulator(self._table, player, observed, redeals, self._host)

    # Recording

    @property
    def calls(self) -> int:
        """The model calls that learning has needed so far."""
        return self._host.calls

    def log(self, kind: str, record: object = None, /, **details: object) -> None:
        """Add an event to the run's history: keywords, or a dataclass that may still be filled in."""
        self._events.append((kind, record or details))

    def events(self) -> list[dict[str, Any]]:
        """The history so far, as it is stored."""
        return [{"kind": kind, **as_json(details)} for kind, details in self._events]

    def report_progress(self, step: str) -> None:
        """Show what the learner is doing in the progress line."""
        self._host.report_progress(step)
