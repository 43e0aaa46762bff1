"""The command that ranks many agents. It imports its work when it is run."""

from typing import Annotated, Any

import typer

from agentpro.api.options import PLAY_GROUPS
from agentpro.api.tool_options import NOT_FOR_TOURNAMENTS
from agentpro.cli.options import Json, with_options
from agentpro.cli.running import DryRun, GameName, show

_DEFAULTS = {"hands": "100 for each pair", "rotation": "seats"}


@with_options(PLAY_GROUPS, without=NOT_FOR_TOURNAMENTS, defaults=_DEFAULTS)
def tournament(
    game: GameName,
    agents: Annotated[
        list[str],
        typer.Option(
            help="The entrants, with commas between them, as --opponents takes them. NAME=SPEC names one.",
            show_default=False,
        ),
    ],
    json: Json = False,
    dry_run: DryRun = False,
    **options: Any,
) -> None:
    """Play every pair of entrants on the same deals, and rank them. A rerun plays only what is new."""
    from agentpro.api import tournaments

    show(tournaments.tournament(game, ",".join(agents), dry_run=dry_run, progress=True, **options), json)
