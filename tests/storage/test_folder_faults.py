"""The real command against run folders that cannot be used, and games that break."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import AGENTPRO, ROOT, command, fill, records, refusal

from agentpro import AgentProError, ScriptedModel, evaluate, learn, open_run
from agentpro.core.seeds import derive
from agentpro.storage.store import writing

PLAY = "play blackjack --agent rule --hands 200 --out run"
DATABASE = Path("run/run.db")


@pytest.fixture
def stored():
    return evaluate("blackjack", agent="rule", hands=100, out="run")


def refused_untouched(line, run):
    def contents():
        return {file: file.read_bytes() for file in Path("run").iterdir() if file.name != "run.lock"}

    before = contents()
    message = refusal(run(line))
    after = contents()
    if before[DATABASE] != after[DATABASE]:  # SQLite counts each opening in the 100-byte header.
        before[DATABASE], after[DATABASE] = before[DATABASE][100:], after[DATABASE][100:]
    assert after == before
    return message


def test_other_settings_are_refused_by_name(stored, cli):
    assert "its seed is 0, not 1" in refused_untouched(f"{PLAY} --seed 1", cli)


def test_a_store_from_a_newer_version_is_refused(stored, cli):
    with closing(sqlite3.connect(DATABASE)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer agentpro" in refused_untouched(PLAY, cli)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + b"\xff" * 30_000 + data[38_192:],
    ],
    ids=["replaced", "cut short", "overwritten"],
)
def test_a_damaged_store_is_refused(damage, stored, cli):
    DATABASE.write_bytes(damage(DATABASE.read_bytes()))
    for line in PLAY, "export run":
        assert "damaged" in refused_untouched(line, cli)


def test_another_programs_database_is_left_alone(cli):
    DATABASE.parent.mkdir()
    with closing(sqlite3.connect(DATABASE)) as database:
        database.execute("CREATE TABLE theirs (x)")
    assert "other program" in refused_untouched(PLAY, cli)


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
def test_a_full_disk_stops_the_run_resumably(stored, cli):
    import resource

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    line = "play blackjack --agent rule --hands 3000 --out"
    assert "has room" in refusal(command(line, "run", preexec_fn=little_room))
    assert len(records(open_run("run"))) == 100
    assert cli(line, "run", "--no-report").status == cli(line, "whole", "--no-report").status == 0
    assert records(open_run("run")) == records(open_run("whole"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("self.history.append(action)", "raise KeyError('lost card')", "KeyError: 'lost card'"),
        pytest.param("self.history.append(action)", "pass", "had not ended", marks=pytest.mark.slow),
        ("return np.array(self.game.get_payoffs())", "return [float('nan'), 0]", "finite payoff for each"),
        ("return np.array(self.game.get_payoffs())", "return [1]", "finite payoff for each"),
    ],
)
def test_a_broken_game_is_stopped_with_its_seed_named(old, new, cause, cli):
    source = (ROOT / "games/kuhn_poker.py").read_text(encoding="utf-8")
    Path("broken.py").write_text(source.replace(old, new), encoding="utf-8")
    message = refusal(cli("play broken.py:KuhnPoker --agent random"))
    assert cause in message
    assert f"seed {derive(0, 'test', 0)}" in message


def test_an_edited_game_does_not_resume_the_old_games_run():
    source = (ROOT / "games/kuhn_poker.py").read_text(encoding="utf-8")
    for stake in "2", "100":
        Path("game.py").write_text(source.replace("stake = 2", f"stake = {stake}"), encoding="utf-8")
        run = evaluate("game.py:KuhnPoker", agent="random", out="run", report=False)
    stakes = [max(hand.payoff for hand in one.hands()) for one in (open_run("run/earlier-1"), run)]
    assert stakes == [2, 100]


@pytest.mark.parametrize(("kind", "has_log"), [("ext4", True), ("nfs4", False), ("lustre", False)])
def test_no_write_ahead_log_is_kept_on_a_network_disk(kind, has_log, monkeypatch):
    disks = [("/", "ext4"), (str(Path.cwd()), kind)]
    listed = [SimpleNamespace(mountpoint=place, fstype=fstype, opts="rw") for place, fstype in disks]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: listed)
    seen = set()

    def script(request):
        seen.add(Path("run/run.db-shm").exists())
        return fill(request)

    assert evaluate("blackjack", model=ScriptedModel(script), hands=5, out="run").summary["hands"] == 5
    assert seen == {has_log}
    assert [file.name for file in Path("run").glob("run.db*")] == ["run.db"]


def test_learning_is_refused_in_the_folder_of_a_play():
    options = {"agent": "vanilla", "model": ScriptedModel(fill), "hands": 2, "out": "run"}
    evaluate("blackjack", **options)
    with pytest.raises(AgentProError, match="its method is null"):
        learn("blackjack", method="erl", **options)


def test_a_rerun_that_fails_leaves_no_stale_summary(cli):
    options = {"method": "erl", "train_deals": 20, "hands": 5, "out": "run", "k": 99}
    sound = ScriptedModel(fill)
    failing = ScriptedModel(lambda request: 1 / 0 if "these heuristics" in request.prompt else fill(request))
    sound.fingerprint = failing.fingerprint = "one model"
    learn("blackjack", model=sound, learn_calls=45, **options)
    with pytest.raises(AgentProError, match="ZeroDivisionError"):
        learn("blackjack", model=failing, **options)
    assert "has not finished" in refusal(cli("compare run run"))
    assert not Path("run/summary.json").exists()
