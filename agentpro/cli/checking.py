"""`agentpro check`: try a part before a run depends on it."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from agentpro.api.models import Models
from agentpro.cli.options import Command, GameName, Json, print_json, with_options
from agentpro.core.errors import ServiceError
from agentpro.core.sync import wait
from agentpro.core.text import plain
from agentpro.experiments.model_check import Finding, check_model, without_resume
from agentpro.experiments.spec import ModelOptions

app = typer.Typer(help="Try a part before a run depends on it.")

_RETRIES = 1  # Someone is waiting for the answer.


@app.command(cls=Command)
@with_options([ModelOptions], without=("model", "reflector", "ranker"), defaults={"retries": str(_RETRIES)})
def model(
    name: Annotated[str, typer.Argument(help="A spec, or a name from --config.")],
    json: Json = False,
    **options: Any,
) -> None:
    """Make up to eight calls to a model, and say what works, how fast it is, and what to change."""
    settings = ModelOptions.pick({"retries": _RETRIES} | options)
    checked = Models(settings, lambda _: None).get(name.strip() or " ")

    async def check() -> list[Finding]:
        return [_shown(one, json) async for one in check_model(checked, options.get("context_tokens"))]

    try:
        _conclude(wait(check()), json, model=checked.name)
    except ServiceError as error:
        raise ServiceError(without_resume(error)) from None


@app.command(cls=Command)
def game(
    name: GameName,
    seats: Annotated[int | None, typer.Option(help="Number of players.", min=1, max=100)] = None,
    hands: Annotated[int, typer.Option(help="Random hands to play.", min=1, max=100_000)] = 100,
    json: Json = False,
) -> None:
    """Play a game at random, and say what works and what to change. No model is called."""
    from agentpro.experiments.game_check import check_game, sample_prompts
    from agentpro.games import load_game

    with redirect_stdout(sys.stderr):  # An env may print.
        checked = load_game(name, seats)
        findings = list(check_game(checked, hands))
        prompts = {} if findings[0].advice else sample_prompts(checked)
    for finding in findings:
        _shown(finding, json)
    for seat, prompt in () if json else prompts.items():
        Console().rule(f"A prompt for P{seat}")
        print(plain(prompt))
    _conclude(findings, json, game=checked.name, prompt=next(iter(prompts.values()), ""), prompts=prompts)


def _shown(finding: Finding, json: bool) -> Finding:
    line = Text.assemble((f"{finding.check:<13}", "bold"), plain(finding.result))
    if finding.advice:
        line.append(f"\n{'':<13}(!) {finding.advice}", "yellow")
    Console(highlight=False, soft_wrap=True, quiet=json).print(line)
    return finding


def _conclude(findings: list[Finding], json: bool, **facts: Any) -> None:
    """End a check, which fails if there is anything to change."""
    if json:
        print_json({**facts, "findings": list(map(asdict, findings))})
    if any(finding.advice for finding in findings):
        raise typer.Exit(1)
