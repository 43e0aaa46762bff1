"""A deterministic policy's exact regret against a bot, from the game's tree."""

from collections import Counter

from agentpro.core.agent import Bot
from agentpro.core.results import Results
from agentpro.core.table import Table
from agentpro.evaluation.questioning import Questioner, method_for
from agentpro.experiments.session import Session
from agentpro.games.solving.regret import RegretScorer
from agentpro.games.solving.walk import game_tree


async def exact_regret(session: Session, table: Table, test: Results) -> float | None:
    """The regret of the table's agent, found by asking it in each information set that it can reach.

    None if the game is not solved, if the agent is not deterministic, or if it might have to be asked
    more often than it was in its `test`.
    """
    method, job = method_for(table.agent), session.job
    is_solved = any(isinstance(scorer, RegretScorer) for scorer in table.scorers) and "regret" in test
    if not is_solved or job.match or method not in ("strategy", "deterministic"):
        return None
    tree, [opponent] = game_tree(table.game), table.opponents
    assert isinstance(opponent, Bot), "Only a hand against a bot has a regret."
    seats = Counter(table.agents_seat(number) for number in range(table.rotations))
    faced = {seat: tree.seats[1 - seat].behaviour(opponent.strategy) for seat in seats}
    reachable = {seat: tree.reachable(seat, faced[seat]) for seat in seats}
    questions = sum(tree.seats[seat].most_choices(reachable[seat]) for seat in seats)
    if method == "deterministic" and questions > sum(test["actions"].values()):
        return None

    regret = 0.0
    for seat, games in seats.items():
        questioner = Questioner(
            table.agent,
            tree.seats[seat],
            seed=job.seed,
            width=lambda: session.journal.width(job.concurrency),
            reachable=reachable[seat],
        )
        behaviour = (await questioner.answers()).behaviour
        _, best = tree.best_response(seat, faced[seat])
        regret += (best - tree.payoff(seat, behaviour, faced[seat])) * games / table.rotations
    return max(0.0, regret)
