"""Every model-facing feature on a real small model. These check that it works, not that it plays well."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import GAMES, SMALL_MODEL, STYLES

from agentpro import Policy, evaluate, learn, read_action, reproduce
from agentpro.core.policy import Lesson

pytestmark = pytest.mark.real_model
BRIEF = {"model": SMALL_MODEL, "max_tokens": 4, "report": False}
LONG_GAMES = ("uno", "mahjong", "gin-rummy", "bridge", "doudizhu")


def styles_by_games(quick):
    """Every style in both games; only the pairs that `quick` names run without --thorough."""
    pairs = [
        pytest.param(style, game, marks=[] if style in styles else pytest.mark.slow)
        for game, styles in quick.items()
        for style in STYLES
    ]
    return pytest.mark.parametrize(("style", "game"), pairs)


def check(run, hands):
    """Each move is the one that a stored reply of the model gives, and both sides' tokens were counted."""
    rows = run.decisions()
    assert run.summary["hands"] == hands
    assert rows
    assert all(row["situation"] in row["prompt"] for row in rows)
    assert [read_action(row["reply"], row["legal"]) for row in rows] == [row["action"] for row in rows]
    assert (
        min(run.summary["tokens"]["prompt"], run.summary["tokens"]["completion"])
        >= run.summary["total_calls"]
    )


@styles_by_games({"blackjack": STYLES, "limit-holdem": ["belief"]})
def test_every_style_finishes_both_games(game, style):
    check(evaluate(game, agent=style, hands=2, **BRIEF), 2)


@pytest.mark.parametrize("game", GAMES[2:], ids=lambda game: Path(game).name)
def test_every_other_game_is_played(game, request):
    if game in LONG_GAMES and not request.config.getoption("thorough"):
        pytest.skip("takes a hundred long prompts; runs with --thorough")
    check(evaluate(game, hands=2, **BRIEF), 2)


def test_the_model_follows_the_matching_lesson():
    lessons = [
        Lesson(trigger="total >= 17", action="stand", reason="It pays."),
        Lesson(trigger="always", action="hit"),
    ]
    summary = evaluate(
        "blackjack", policy=Policy(game="blackjack", lessons=lessons), hands=20, **BRIEF
    ).summary
    assert summary["lessons_followed"] == summary["lessons_shown"]
    assert set(summary["actions"]) == {"hit", "stand"}


@pytest.mark.parametrize("method", ["agent-pro", "reflexion", "erl", "grounded", "ace"])
def test_every_learner_runs(method):
    small = {
        "agent-pro": {"candidates": 1, "rewrites": 1, "dev_deals": 1, "accept": "any", "depth": 1},
        "reflexion": {"trials": 1},
        "erl": {"k": 1},
        "ace": {"reflect_on": "tally", "learn_hands": 6},
        "grounded": {"rounds": 1, "proposals": 1, "decisions": 100},
    }
    run = learn("blackjack", method=method, hands=2, train_deals=3, before=False, **small[method], **BRIEF)
    check(run, 2)
    assert run.summary["learning"]["reflections"] > 0


@pytest.mark.slow
def test_all_four_flags():
    run = evaluate(
        "blackjack", self_model="Be bold.", belief=True, analogy=True, summarize=True, hands=2, **BRIEF
    )
    check(run, 2)
    assert set(run.summary["usage"]) == {"act", "analogy", "reflect"}


def test_reproduce_with_no_key():
    check(reproduce("", 0, "", games=1), 1)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def served():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = Path(sys.executable).with_name("transformers")
    line = [program, "serve", SMALL_MODEL.removeprefix("hf:"), "--host", "127.0.0.1", "--port", str(port)]
    line += ["--dtype", "float32"]  # Its default, bfloat16, is ten times slower on a CPU that lacks it.
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 180
            while not is_listening(port):
                assert process.poll() is None, "The server stopped before it listened."
                assert time.monotonic() < deadline, "The server did not start in three minutes."
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.mark.parametrize("game", ["blackjack", "limit-holdem"])
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.slow
def test_every_style_finishes_both_games_on_a_real_server(game, style, served):
    """Unguided, so small a model seldom keeps to the form; its fallbacks are counted like anyone's."""
    options = {"model": SMALL_MODEL.replace("hf:", "openai:"), "base_url": served, "max_tokens": 3}
    run = evaluate(game, agent=style, opponents="rule" * (game != "blackjack"), hands=1, seed=2, **options)
    [hand] = run.hands()
    assert run.call(hand.own_decisions[0].calls[0])["reply"]
    assert run.summary["tokens"]["prompt"] > 100


def test_a_move_is_read_from_a_real_servers_reply(served):
    policy = Policy(
        game="blackjack", lessons=[Lesson(trigger="always", action="stand", reason="Repeat this line.")]
    )
    options = {"model": SMALL_MODEL.replace("hf:", "openai:"), "base_url": served, "max_tokens": 24}
    summary = evaluate("blackjack", policy=policy, hands=2, temperature=0, **options).summary
    assert summary["lessons_followed"] > 0
