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
    as_json: Json = False,
    **options: Any,
) -> None:
    """Make up to eight calls to a model, and say what works, how fast it is, and what to change."""
    console = Console(highlight=False, soft_wrap=True)
    settings = ModelOptions.pick({"retries": _RETRIES} | options)
    checked = Models(settings, lambda _: None).get(name.strip() or " ")
    findings: list[Finding] = []

    async def check() -> None:
        async for finding in check_model(checked, options.get("context_tokens")):
            findings.append(finding)
            if not as_json:
                console.print(finding_line(finding))

    try:
        wait(check())
    except ServiceError as error:
        raise ServiceError(without_resume(error)) from None
    if as_json:
        print_json({"model": checked.name, "findings": [asdict(finding) for finding in findings]})
    if any(finding.advice for finding in findings):
        raise typer.Exit(1)


def finding_line(finding: Finding) -> Text:
    line = Text.assemble((f"{finding.check:<13}", "bold"), plain(finding.result))
    if finding.advice:
        line.append(f"\n{'':<13}(!) {finding.advice}", "yellow")
    return line


@app.command(cls=Command)
def game(
    name: GameName,
    seats: Annotated[int | None, typer.Option(help="Number of players.", min=1, max=100)] = None,
    hands: Annotated[int, typer.Option(help="Random hands to play.", min=1, max=100_000)] = 100,
    as_json: Json = False,
) -> None:
    """Play a game at random, and say what works and what to change. No model is called."""
    from agentpro.experiments.game_check import check_game, sample_prompts
    from agentpro.games import load_game

    console = Console(file=sys.stdout, highlight=False, soft_wrap=True)
    findings = []
    with redirect_stdout(sys.stderr):  # An env may print.
        checked = load_game(name, seats)
        for finding in check_game(checked, hands):
            findings.append(finding)
            if not as_json:
                console.print(finding_line(finding))
        is_playable = not findings[0].advice
        prompts = sample_prompts(checked) if is_playable else {}
    if as_json:
        first, found = next(iter(prompts.values()), ""), list(map(asdict, findings))
        print_json({"game": checked.name, "findings": found, "prompt": first, "prompts": prompts})
    else:
        for seat, prompt in prompts.items():
            console.rule(f"A prompt for P{seat}")
            print(plain(prompt))
    if any(finding.advice for finding in findings):
        raise typer.Exit(1)
