"""The demo: play, learn, play again, and then some Hold'em."""

from pathlib import Path
from typing import Any

from agentpro.api.running import evaluate, learn
from agentpro.models import DEFAULT_MODEL
from agentpro.report.terminal import say, show_run

_BLACKJACK_HANDS = 300
_HOLDEM_HANDS = 60


def tell_story(model: str | None, folder: Path) -> None:
    model = model or DEFAULT_MODEL
    say(f"1. {model} plays Blackjack, knowing only the rules.", "bold cyan")
    show_run(evaluate("blackjack", model=model, hands=40, out=folder / "untaught", progress=True))

    say("\n2. It learns from replays of training deals, and is tested on others.", "bold cyan")
    show_run(learn("blackjack", model=model, hands=_BLACKJACK_HANDS, out=folder / "blackjack", progress=True))

    say("\n3. Untaught again, it plays Limit Hold'em against a trained DQN.", "bold cyan")
    holdem: dict[str, Any] = {
        "opponents": "dqn",
        "rotation": "seats",
        "hands": _HOLDEM_HANDS,
        "out": folder / "holdem",
    }
    show_run(evaluate("limit-holdem", model=model, progress=True, **holdem))
    say("\nTo teach it Hold'em too: agentpro learn limit-holdem --opponents dqn", "bold cyan")
