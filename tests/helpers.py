import re
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path
from random import Random

from agentpro.games import load_game
from agentpro.games.bots import find_bot
from agentpro.storage.store import reading

ROOT = Path(__file__).parent.parent
KUHN = f"{ROOT / 'games' / 'kuhn_poker.py'}:KuhnPoker"
SMALL_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
STYLES = ["vanilla", "radical", "cot", "react", "self-check", "belief"]
GAMES = [
    *["blackjack", "limit-holdem", "limit-holdem-standard", "leduc-holdem", "no-limit-holdem"],
    *["uno", "doudizhu", "mahjong", "gin-rummy", "bridge", KUHN],
]
AGENTPRO = [sys.executable, "-m", "agentpro"]


def fill(request, **given):
    """A reply in the form asked for. It follows a lesson; all else is drawn from the prompt alone."""
    random = Random(request.prompt)
    if lesson := re.search(r"\nAction: (.+)$", request.messages[-1]["content"]):
        given = {"Action": lesson[1]} | given

    def value(field):
        return random.choice(field.choices) if field.choices else f"note {random.getrandbits(40):x}"

    return "\n".join(f"{field.label}: {given.get(field.label) or value(field)}" for field in request.form)


def stay_in(request):
    """Like `fill`, but never folds."""
    legal = request.form[-1].choices
    passive = [action for action in ("check", "call") if action in legal]
    return fill(request, Action=passive[0]) if passive else fill(request)


def total(request):
    return int(re.findall(r"Your total: (?:\w+ )?(\d+)", request.messages[-1]["content"])[-1])


def prompts(model, purpose="act"):
    return [request.prompt for request in model.requests if request.purpose == purpose]


def records(run, phase=None):
    return [asdict(hand) for hand in run.hands(phase)]


def command(line, *more, **options):
    """The real command, in a process of its own."""
    arguments = [*AGENTPRO, *line.split(), *map(str, more)]
    return subprocess.run(arguments, capture_output=True, encoding="utf-8", timeout=120, **options)


def refusal(result):
    """The one line with which a command failed."""
    status, errors = (
        (result.returncode, result.stderr) if hasattr(result, "stderr") else (result.status, result.err)
    )
    assert status != 0
    assert "Traceback" not in errors
    assert errors.splitlines()[-1].startswith("agentpro: "), errors
    return errors.splitlines()[-1]


def phases(run):
    """The number of stored hands in each phase."""
    with reading(run.folder) as store:
        return store.phases()


class SilentRandom:
    """Moves as `random` does, but gives no chances, and so has other adjusted payoffs."""

    name = "silent"

    async def act(self, observation, earlier, seed):
        random = find_bot(load_game("limit-holdem"), "random")
        return replace(await random.act(observation, earlier, seed), chances={})
