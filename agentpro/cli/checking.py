"""`agentpro check`: try a part before a run depends on it."""

import json
from dataclasses import asdict
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from agentpro.api.models import ModelOptions, Models
from agentpro.cli.options import Json, with_options
from agentpro.core.errors import ServiceError
from agentpro.core.sync import wait
from agentpro.core.text import plain
from agentpro.experiments.model_check import Finding, check_model, without_resume

app = typer.Typer(help="Try a part before a run depends on it.")

_RETRIES = 1  # Someone is waiting for the answer.


@app.command()
@with_options([ModelOptions], without=("model", "reflector", "ranker"), defaults={"retries": str(_RETRIES)})
def model(
    name: Annotated[str, typer.Argument(help="A spec, or a name from --config.", show_default=False)],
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
        print(json.dumps({"model": checked.name, "findings": [asdict(finding) for finding in findings]}))
    if any(finding.advice for finding in findings):
        raise typer.Exit(1)


def finding_line(finding: Finding) -> Text:
    line = Text.assemble((f"{finding.check:<13}", "bold"), plain(finding.result))
    if finding.advice:
        line.append(f"\n{'':<13}(!) {finding.advice}", "yellow")
    return line
