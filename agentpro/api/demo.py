"""The demo: a tour of the toolkit, with a model that is small enough for any laptop."""

from pathlib import Path
from typing import Any

from agentpro.api.running import evaluate, learn
from agentpro.models import DEFAULT_MODEL
from agentpro.report.terminal import say, show_run

_BLACKJACK_HANDS = 100
_HOLDEM_HANDS = 60
_HEADING = "bold cyan"


def tell_story(model: str | None, folder: Path) -> None:
    """Play Blackjack, learn it, and play Hold'em, saying at each step what is being shown."""
    if not model:
        say("This is a tour of the toolkit. Its model is tiny, and cannot reason about cards.\n", _HEADING)
    model = model or DEFAULT_MODEL
    say(f"1. {model} plays Blackjack, knowing only the rules.", _HEADING)
    show_run(evaluate("blackjack", model=model, hands=40, out=folder / "untaught", progress=True))

    say("\n2. A simulator finds lessons for it, which are tested on unseen deals.", _HEADING)
    say("The gain is the simulator's. The model only has to follow the lesson that it is shown.")
    show_run(
        learn(
            "blackjack",
            method="grounded",
            model=model,
            hands=_BLACKJACK_HANDS,
            out=folder / "blackjack",
            progress=True,
        )
    )

    say("\n3. Untaught again, it plays Limit Hold'em against a trained DQN.", _HEADING)
    holdem: dict[str, Any] = {
        "opponents": "dqn",
        "rotation": "seats",
        "hands": _HOLDEM_HANDS,
        "out": folder / "holdem",
    }
    show_run(evaluate("limit-holdem", model=model, progress=True, **holdem))

    say("\nTo see what a 3B model learned in its own words, open the recorded runs: make results", _HEADING)
    say("They are in data_examples/ of a clone, and need no model.")
