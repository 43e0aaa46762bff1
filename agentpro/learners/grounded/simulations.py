"""Model-free hands for grounded reflection, on deals of their own."""

from collections.abc import Sequence
from contextlib import aclosing
from copy import copy
from itertools import count

from agentpro.core.errors import InputError
from agentpro.core.sync import together
from agentpro.learners.grounded.counterfactual import Measured, Simulator
from agentpro.learners.lab import Lab

_SHIPMENT = 50  # Deals simulated in one piece of work.


class Simulations:
    """One round's simulations."""

    def __init__(self, lab: Lab, simulator: Simulator, number: int) -> None:
        self._lab, self._simulator, self._number = lab, simulator, number

    def _on(self, phase: str) -> Simulator:
        simulator = copy(self._simulator)
        simulator.table = simulator.table.changed(split=f"train {phase}")
        return simulator

    async def run(self, purpose: str, decisions: int) -> list[Measured]:
        phase, workers = f"{purpose}-{self._number}", self._lab.arena.workers
        measured: list[Measured] = []
        shipments = (range(first, first + _SHIPMENT) for first in count(0, _SHIPMENT))
        while len(measured) < decisions:
            explore = self._on(phase).explore
            if workers:
                batches = await together(
                    workers.run(explore, phase, next(shipments)) for _ in range(2 * workers.count)
                )
            else:
                batches = [await explore(phase, next(shipments))]
            if not any(batches):
                raise InputError(f"The agent's seat never has a choice in {self._lab.table.game.name}.")
            measured += [decision for batch in batches for decision in batch]
        return measured[:decisions]

    async def keep(self, sources: Sequence[str]) -> None:
        """Store the simulated hands that lessons cite, so that they can be replayed."""
        phase = f"simulated-{self._number}"
        deals = sorted(
            {int(source.partition("/")[2]) for source in sources if source.startswith(f"{phase}/")}
        )
        await self._lab.play(self._on(phase).table, deals, phase)

    async def winnings(self, hands: int) -> float:
        """What the simulator's player wins a hand, less its luck where that can be taken out."""
        table = self._on("trial").table.changed(agent=self._simulator.player, scorers=self._lab.table.scorers)
        async with aclosing(self._lab.arena.hands(table, range(hands))) as playing:
            scores = [h.payoff if h.adjusted_payoff is None else h.adjusted_payoff async for h in playing]
        return sum(scores) / hands
