"""The real command against run folders that cannot be used, and games that break."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from helpers import AGENTPRO, ROOT, command, records, refusal

from agentpro import evaluate, open_run
from agentpro.seeds import derive
from agentpro.store import writing

PLAY = "play blackjack --agent rule --hands 200 --out run"
DATABASE = Path("run/run.db")


@pytest.fixture
def stored():
    return evaluate("blackjack", agent="rule", hands=100, out="run")


def refused_untouched(line, run=command):
    def contents():
        return {file: file.read_bytes() for file in Path("run").iterdir() if file.name != "run.lock"}

    before = contents()
    message = refusal(run(line))
    after = contents()
    if before[DATABASE] != after[DATABASE]:  # SQLite counts each opening in the 100-byte header.
        before[DATABASE], after[DATABASE] = before[DATABASE][100:], after[DATABASE][100:]
    assert after == before
    return message


def test_other_settings_are_refused_by_name(stored):
    assert "its seed is 0, not 1" in refused_untouched(f"{PLAY} --seed 1")


def test_a_store_from_a_newer_version_is_refused(stored):
    with closing(sqlite3.connect(DATABASE)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer agentpro" in refused_untouched(PLAY)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + b"\xff" * 30_000 + data[38_192:],
    ],
    ids=["replaced", "cut short", "overwritten"],
)
def test_a_damaged_store_is_refused(damage, stored):
    DATABASE.write_bytes(damage(DATABASE.read_bytes()))
    for line in PLAY, "export run":
        assert "damaged" in refused_untouched(line)


def test_another_programs_database_is_left_alone():
    DATABASE.parent.mkdir()
    with closing(sqlite3.connect(DATABASE)) as database:
        database.execute("CREATE TABLE theirs (x)")
    assert "other program" in refused_untouched(PLAY)


def test_a_second_process_is_refused(stored):
    with writing(Path("run")):
        assert "Another process" in refusal(command(PLAY))
    assert open_run("run").summary == stored.summary


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_read_only_folder_is_refused_but_can_be_read(stored):
    prefix = []
    if os.geteuid() == 0:  # Root ignores permissions, unless the child gives up that power.
        prefix = ["setpriv", "--bounding-set=-dac_override"]
        if not shutil.which("setpriv") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
            pytest.skip("root ignores permissions")

    def run(line):
        return subprocess.run([*prefix, *AGENTPRO, *line.split()], capture_output=True, text=True)

    for path in *Path("run").iterdir(), Path("run"):
        path.chmod(0o555)
    try:
        assert "can be written" in refused_untouched(PLAY, run)
        assert run("export run --out hands.jsonl").returncode == 0
    finally:
        Path("run").chmod(0o755)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_stops_the_run_resumably(stored):
    import resource

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    line = "play blackjack --agent rule --hands 3000 --out"
    assert "has room" in refusal(command(line, "run", preexec_fn=little_room))
    assert len(records(open_run("run"))) == 100
    assert command(line, "run").returncode == command(line, "whole").returncode == 0
    assert records(open_run("run")) == records(open_run("whole"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("self.history.append(action)", "raise KeyError('lost card')", "KeyError: 'lost card'"),
        ("self.history.append(action)", "pass", "had not ended"),
        ("return self.game.get_payoffs()", "return [float('nan'), 0]", "finite payoff for each"),
        ("return self.game.get_payoffs()", "return [1]", "finite payoff for each"),
    ],
)
def test_a_broken_game_is_stopped_with_its_seed_named(old, new, cause):
    source = (ROOT / "games/kuhn_poker.py").read_text(encoding="utf-8")
    Path("broken.py").write_text(source.replace(old, new), encoding="utf-8")
    message = refusal(command("play broken.py:KuhnPoker --agent random"))
    assert cause in message
    assert f"seed {derive(0, 'test', 0)}" in message
