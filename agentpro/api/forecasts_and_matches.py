"""From the options of forecasts and of matches to their parts. Bad combinations are refused here."""

from collections.abc import Callable, Sequence

from agentpro.agents.human import Human
from agentpro.api.options import Options
from agentpro.core.agent import Agent
from agentpro.core.errors import InputError
from agentpro.core.game import Game
from agentpro.core.match import MatchRules, can_remember
from agentpro.core.scorer import Scorer
from agentpro.evaluation.grading import ForecastGrader, LossSplitter
from agentpro.games.sampling import UNSEEDED, seed_fault


def forecast_scorers(game: Game, agent: Agent, options: Options) -> list[Scorer]:
    """The scorers that grade the agent's forecasts, if it is to make any."""
    if not (options.agent.forecast or options.agent.show_forecast_errors):
        return []
    if type(agent).__module__.startswith("agentpro.") and not hasattr(agent, "forecast"):
        raise InputError(
            f"--forecast is for the language-model styles and your own agents, not {agent.name}."
        )
    if not (quiz := game.quiz()):
        raise InputError(f"{game.name} has no questions to forecast. See docs/forecasts.md to give it some.")
    if not game.vetted and seed_fault(game) == UNSEEDED:
        raise InputError(
            f"Forecasts are graded by replaying a hand, and a seed does not fix those of {game.name}."
        )
    return [ForecastGrader(game, quiz), LossSplitter(game, quiz)]


def match_rules(
    agent: Agent, opponents: Sequence[Agent], options: Options, notify: Callable[[str], None]
) -> MatchRules | None:
    """How the run's matches are played, if it has any."""
    table, notes_every = options.table, options.agent.notes
    if table.match is None:
        if notes_every or not table.memory:
            raise InputError(f"--{'notes' if notes_every else 'no-memory'} is for matches. Add --match N.")
        if needy := next((one for one in (agent, *opponents) if getattr(one, "needs_a_match", False)), None):
            raise InputError(f"{needy.name} plays only in matches. Add --match N.")
        return None
    if options.agent.summarize or options.agent.reflect:
        raise InputError(
            "--summarize and --reflect would carry over from one match to the next. Use --notes."
        )
    remembers = table.memory and can_remember(agent)
    if notes_every and not (remembers and hasattr(agent, "write_notes")):
        raise InputError("--notes needs memory, and a language-model style or an agent with `write_notes`.")
    if notes_every and notes_every >= table.match:
        raise InputError(f"--notes {notes_every} would write none within a match of {table.match} hands.")
    if table.memory and not remembers and not type(agent).__module__.startswith("agentpro."):
        notify(f"{agent.name} has no `with_memory` method, so it plays its matches without memory.")
    has_human = any(isinstance(player, Human) for player in opponents)  # Who would know the deals again.
    control = table.control and remembers and not has_human and not options.learning
    return MatchRules(table.match, remembers, notes_every, control)
