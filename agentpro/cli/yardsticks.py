"""The commands that train an opponent and measure exploitability. Each imports its work when it is run."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from agentpro.api.options import PLAY_GROUPS
from agentpro.api.tool_options import NOT_FOR_EXPLOIT, ExploitOptions, TrainingOptions
from agentpro.cli.options import Json, with_options
from agentpro.cli.running import GameName

if TYPE_CHECKING:
    from agentpro.core.policy import Estimate
    from agentpro.experiments.exploiting import Exploitability


@with_options([TrainingOptions])
def train(
    kind: Annotated[str, typer.Argument(help="dqn or dmc.", show_default=False)],
    game: GameName,
    json: Json = False,
    **options: Any,
) -> None:
    """Train a DQN or DMC opponent for any game. Rerun the command to resume it."""
    from agentpro.api import training
    from agentpro.report import terminal, words
    from agentpro.report.grids import Grid

    trained = training.train(kind, game, progress=True, **options)
    if json:
        print(trained.model_dump_json(indent=2))
        return
    rows = [
        [score.agent, score.opponent or "", words.figure(score.payoff.model_dump())]  # type: ignore[arg-type]
        for score in trained.scores
    ]
    if rows:
        terminal.show_grid(Grid(["Agent", "Against", f"In {trained.unit} per hand (95%)"], rows, []))
    terminal.say(f"Seat it with --opponents {trained.agent}", "bold")


@with_options([ExploitOptions, *PLAY_GROUPS], without=NOT_FOR_EXPLOIT)
def exploit(game: GameName, json: Json = False, **options: Any) -> None:
    """Measure what a best response wins against an agent, and list its costliest leaks."""
    from agentpro.api import exploiting

    result = exploiting.exploit(game, progress=True, **options)
    if json:
        print(result.model_dump_json(indent=2))
    else:
        _show_exploitability(result)


def _show_exploitability(result: "Exploitability") -> None:
    from agentpro.report.grids import Grid
    from agentpro.report.terminal import say, show_grid

    notes = {
        "exact": "Exact: no cards were dealt, so there is no luck in it. Lower is better.",
        "sampled": f"From samples, with a 95% interval. They raise the mean by up to about "
        f"{result.sampling_bias:.4f}; more --samples lower that.",
        "local best response": "A lower bound, with a 95% interval: a true best response wins at least this.",
    }
    figures = [(result.agent, result.exploitability), *result.baselines.items()]
    rows = [[name, _figure(estimate)] for name, estimate in figures]
    header = [f"Agent at {result.game}", f"Exploitability, in {result.unit} per hand"]
    show_grid(Grid(header, rows, [notes[result.method]]))
    if result.leaks:
        say("Costliest leaks against the best response", "bold")
    for number, leak in enumerate(result.leaks, 1):
        say(f"{number}. {leak.in_words(result.unit)}")
    if result.fallbacks:
        say(f"FALLBACKS: {result.fallbacks:,} answers named no legal action.", "bold red")
    say(f"Written: {result.folder / 'exploitability.json'}")


def _figure(estimate: "Estimate") -> str:
    if estimate.low is None or estimate.high is None:
        return f"{estimate.mean:.4f} (too few hands for an interval)"
    if estimate.low == estimate.high:
        return f"{estimate.mean:.4f}"
    return f"{estimate.mean:.4f} ({estimate.low:.4f} to {estimate.high:.4f})"
