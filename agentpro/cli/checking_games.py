"""`agentpro check game`."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Annotated

import typer
from rich.console import Console

from agentpro.cli.checking import finding_line
from agentpro.cli.options import Json
from agentpro.cli.running import GameName
from agentpro.core.text import plain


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
        first = next(iter(prompts.values()), "")
        found = list(map(asdict, findings))
        print(json.dumps({"game": checked.name, "findings": found, "prompt": first, "prompts": prompts}))
    else:
        for seat, prompt in prompts.items():
            console.rule(f"A prompt for P{seat}")
            print(plain(prompt))
    if any(finding.advice for finding in findings):
        raise typer.Exit(1)
