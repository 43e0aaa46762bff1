"""A real Dask scheduler and two worker processes, on loopback."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client
from helpers import KUHN, SMALL_MODEL, fill, records, refusal

from agentpro import ScriptedModel, evaluate, learn
from agentpro.runtime.cluster import connect


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    quiet = {"stderr": subprocess.DEVNULL, "cwd": tmp_path_factory.mktemp("dask")}
    with ExitStack() as stack:

        def start(line):
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", "dask", *line.split()], **quiet)
            )
            stack.callback(process.kill)
            return process

        start(f"scheduler --host {address} --no-dashboard --dashboard-address 127.0.0.1:0")
        worker = f"worker {address} --host 127.0.0.1 --nthreads 1 --no-nanny --no-dashboard"
        workers = [start(f"{worker} --dashboard-address 127.0.0.1:0") for _ in range(2)]
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, 60)
        yield address, client, workers


@pytest.mark.slow
def test_a_learner_finds_the_same_policy_in_a_custom_game(cluster):
    options = {"model": ScriptedModel(fill), "rounds": 1, "decisions": 200, "redeals": 2, "hands": 20}
    options["method"] = "grounded"
    spread = learn(KUHN, scheduler=cluster[0], out="spread", **options)
    assert spread.policy == learn(KUHN, out="alone", **options).policy
    assert spread.policy.lessons


@pytest.mark.real_model
@pytest.mark.slow
def test_workers_run_a_local_model(cluster):
    options = {"model": SMALL_MODEL, "hands": 4}
    spread = evaluate("blackjack", scheduler=cluster[0], out="spread", **options)
    assert records(spread) == records(evaluate("blackjack", out="alone", **options))
    assert any(cluster[1].run(lambda: "transformers" in sys.modules).values())


@pytest.mark.slow
def test_the_hands_are_the_same_when_a_worker_is_killed_midway(cluster):
    address, client, workers = cluster
    killed_in_time = []

    def kill_when_both_are_busy():
        deadline = time.monotonic() + 60
        while not all(client.processing().values()) and time.monotonic() < deadline:
            time.sleep(0.01)
        workers[0].kill()
        killed_in_time.append(not Path("spread/summary.json").exists())

    options = {"agent": "rule", "opponents": "dqn,random", "hands": 2400, "adjust": False, "report": False}
    killer = threading.Thread(target=kill_when_both_are_busy)
    killer.start()
    spread = evaluate("limit-holdem", scheduler=address, out="spread", **options)
    killer.join()
    assert killed_in_time == [True]
    assert records(spread) == records(evaluate("limit-holdem", out="alone", **options))


def test_workers_starts_a_cluster_of_its_own(cli):
    line = "play blackjack --agent random --hands 300 --no-report --json"
    before = dict(os.environ)
    assert cli(f"{line} --workers 2 --out a").out == cli(f"{line} --out b").out != ""
    assert dict(os.environ) == before
    assert "only one" in refusal(cli(f"{line} --workers 2 --scheduler tcp://127.0.0.1:1"))


@pytest.mark.slow
def test_a_cluster_has_the_size_asked_for_and_leaves_the_environment_alone():
    before, size = dict(os.environ), 1 if os.cpu_count() > 1 else 2
    with connect(size, None) as workers:
        assert workers.count == size
    assert dict(os.environ) == before


def test_a_script_without_a_main_guard_is_told_to_add_one():
    script = "import agentpro\nagentpro.evaluate('blackjack', agent='rule', workers=1)"
    Path("script.py").write_text(script, encoding="utf-8")
    result = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=60)
    assert 'if __name__ == "__main__"' in result.stderr.splitlines()[-1]
