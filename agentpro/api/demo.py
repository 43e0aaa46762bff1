"""The demo: a tour of the toolkit, with a model that is small enough for any laptop."""

from functools import partial
from pathlib import Path

from agentpro.api.running import evaluate
from agentpro.models import DEFAULT_MODEL
from agentpro.report.terminal import say, show_run

_BLACKJACK_HANDS = 40
_HOLDEM_HANDS = 60
_HEADING = "bold cyan"


def tell_story(model: str | None, folder: Path) -> None:
    """Play house-rule Blackjack and then Hold'em, saying at each step what is being shown."""
    if not model:
        say("This part is live. Its model is tiny, and cannot reason about cards.\n", _HEADING)
    model = model or DEFAULT_MODEL
    play = partial(evaluate, model=model, progress=True)
    say(f"1. {model} plays Blackjack with a limit of 31, knowing only the rules.", _HEADING)
    show_run(play("blackjack-31-24", hands=_BLACKJACK_HANDS, out=folder / "house-rules"))

    say("\n2. It plays Limit Hold'em against a trained DQN.", _HEADING)
    out = folder / "holdem-table"
    show_run(play("limit-holdem", opponents="dqn", rotation="seats", hands=_HOLDEM_HANDS, out=out))

    say("\nTo have a capable model learn: agentpro learn leduc-holdem --model openai:NAME\n", _HEADING)
