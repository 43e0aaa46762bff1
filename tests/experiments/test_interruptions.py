"""The real command, killed at seeded moments."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from random import Random

import pytest
from helpers import AGENTPRO, command, records, refusal

from agentpro import open_run
from agentpro.cli import main
from agentpro.core.sync import wait

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

IN_FLIGHT = 4
JOBS = {
    "play": "play limit-holdem --agent belief --opponents dqn,vanilla --hands 60",
    "learn": "learn blackjack --method agent-pro --accept any --dev-deals 12 "
    "--train-deals 16 --depth 1 --hands 60 --seed 3",
    "table": "table blackjack --methods vanilla,react,erl --train-deals 12 --hands 40",
}


def run_forked(line):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore Ctrl-C.
    sys.argv = ["agentpro", *line.split()]
    with Path("errors.txt").open("wb") as errors:
        os.dup2(errors.fileno(), 2)
    main()


def start(line):
    """The command, forked from a process that has done its imports: they take longer than these runs."""
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(
        ["pytest", "agentpro.cli.commands", "agentpro.api.running", "agentpro.models.served.connection"]
    )
    process = forks.Process(target=run_forked, args=[line], daemon=True)
    process.start()
    return process


def results(folder):
    runs = [open_run(file) for file in sorted(Path(folder).rglob("run.db"))]
    return [(run.summary | {"model_calls": 0}, run.policy, run.events, records(run)) for run in runs]


def stop_at(server, line, request, how, delay=0.0):
    """Run the command, and signal it a moment after the server has had that many requests in all."""
    started, first = threading.Event(), threading.Lock()

    def fault(number):
        # The request of that very number may be a late one, from the process that was killed before.
        if number >= request and started.wait() and first.acquire(blocking=False):
            time.sleep(delay)
            os.kill(process.pid, how)

    server.fault = fault
    process = start(line)
    started.set()
    process.join(120)
    server.fault = lambda number: None
    return subprocess.CompletedProcess(line, process.exitcode, "", Path("errors.txt").read_text("utf-8"))


@pytest.mark.parametrize(
    ("job", "kills"), [("learn", 2), *(pytest.param(job, 10, marks=pytest.mark.slow) for job in JOBS)]
)
def test_kills_and_a_ctrl_c_lose_only_the_calls_in_flight(job, kills, server, cli):
    line = f"{JOBS[job]} --model openai:m --base-url {server.url} --concurrency {IN_FLIGHT} --out"
    assert cli(line, "whole").status == 0
    calls, random = len(server.bodies), Random(job)
    server.bodies.clear()

    # One moment in each equal share of the calls, so that even a few reach both the learning and the test.
    share = (calls - IN_FLIGHT) // (kills + 1)
    moments = [1 + share * number + random.randrange(share) for number in range(kills + 1)]
    ctrl_c = moments[kills // 2]
    for moment in moments:
        how = signal.SIGINT if moment == ctrl_c else signal.SIGKILL
        result = stop_at(
            server, f"{line} broken", max(moment, len(server.bodies) + 1), how, random.random() / 500
        )
        if how == signal.SIGINT:
            assert "Rerun" in refusal(result)
        else:
            assert result.returncode == -signal.SIGKILL
    assert cli(line, "broken").status == 0

    assert results("broken") == results("whole") != []
    assert len(server.bodies) <= calls + len(moments) * IN_FLIGHT
    if job == "learn":
        assert open_run("whole").policy.guideline
        assert Path("broken/policy.json").read_bytes() == Path("whole/policy.json").read_bytes()


def test_a_ctrl_c_that_lands_in_a_finalizer_stops_the_work_with_no_traceback(monkeypatch):
    printed = []
    monkeypatch.setattr(sys, "unraisablehook", printed.append)

    class Garbage:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    async def work():
        Garbage()
        await asyncio.sleep(2)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            wait(work())
        assert not printed
        assert sys.unraisablehook == printed.append
        assert wait(asyncio.sleep(0.01, "later work")) == "later work"
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.slow
def test_a_kill_between_stored_hands_changes_nothing():
    line = "play blackjack --agent random --hands 12000 --no-report --out"
    with subprocess.Popen([*AGENTPRO, *line.split(), "broken"], stderr=subprocess.DEVNULL) as process:
        log = Path("broken/run.db-wal")
        while process.poll() is None and not (log.exists() and log.stat().st_size > 200_000):
            time.sleep(0.01)
        process.kill()
    assert not Path("broken/summary.json").exists()
    assert "has not finished" in refusal(command("compare broken broken"))
    assert command(line, "broken").returncode == command(line, "whole").returncode == 0
    assert results("broken") == results("whole")
