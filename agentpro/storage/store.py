"""run.db: a run's settings, model calls, hands and policies, in SQLite."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import psutil
from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from agentpro.core.errors import StoreError
from agentpro.core.policy import Policy
from agentpro.core.records import Hand
from agentpro.storage.calls import Calls
from agentpro.storage.identity import SETTINGS_FORMAT, RunIdentity, from_format_1

FORMAT = 1

_APPLICATION = 0x41675072  # "AgPr"
_COMMIT_SECONDS = 0.5
_LOCAL_DISKS = ("apfs", "btrfs", "ext3", "ext4", "f2fs", "hfs", "ntfs", "overlay", "tmpfs", "xfs", "zfs")
# A document is JSON, such as `settings`, `fingerprints`, `prices`, `summary`, `policy` or `events`.
# A call's key hashes the model, its settings, the messages, the form and, unless it is greedy, its seed.
# calls.py adds the tables `call_details`, `unstored` and `shared` when they are first needed.
_SCHEMA = f"""
BEGIN;
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE calls (
    key TEXT PRIMARY KEY, model TEXT NOT NULL, purpose TEXT NOT NULL, prompt_tokens INTEGER,
    completion_tokens INTEGER, problem TEXT NOT NULL, reply TEXT NOT NULL, messages TEXT NOT NULL
);
CREATE TABLE hands (
    phase TEXT NOT NULL, number INTEGER NOT NULL, seed INTEGER NOT NULL, payoff REAL NOT NULL,
    adjusted_payoff REAL, regret REAL, record TEXT NOT NULL, PRIMARY KEY (phase, number)
);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_HAND = TypeAdapter(Hand)


class Store:
    """A run's database. `reading` and `writing` open it, and turn its failures into `StoreError`s."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self.calls = Calls(connection, partial(_explained, folder))
        self.folder, self._db = folder, connection
        self._committed = monotonic()

    def get(self, name: str) -> Any:
        row = self._db.execute("SELECT body FROM documents WHERE name = ?", [name]).fetchone()
        return row and _decoded(json.loads, row[0])

    def put(self, name: str, document: Any) -> None:
        self._write("REPLACE INTO documents VALUES (?, ?)", [name, json.dumps(document)])

    def forget(self, name: str) -> None:
        self._write("DELETE FROM documents WHERE name = ?", [name])

    def settings(self) -> Any:
        """The run's settings, in today's names."""
        settings = self.get("settings")
        return settings if self.get("settings_format") else settings and from_format_1(settings)

    def policy(self) -> Policy | None:
        stored = self.get("policy")
        return stored and Policy.model_validate(stored)

    def identity(self) -> RunIdentity | None:
        """What the run is, or None if the store holds no work yet."""
        settings = self.settings()
        if settings is None or not (self.phases() or self.calls.usage() or self.get("summary")):
            return None
        return RunIdentity(settings, self.get("fingerprints") or {})

    def check(self, identity: RunIdentity) -> None:
        """Refuse if the store holds work done for another run."""
        if stored := self.identity():
            identity.check(stored)

    def claim(self, identity: RunIdentity) -> None:
        """Record what this run is, or refuse if the store holds work done for another."""
        self.check(identity)
        stored = self.identity()
        known = {name: value for name, value in identity.fingerprints.items() if value}
        self.put("fingerprints", {**(stored.fingerprints if stored else {}), **known})
        self.put("settings", identity.settings)
        self.put("settings_format", SETTINGS_FORMAT)

    def add_hand(self, phase: str, number: int, hand: Hand) -> None:
        """Also gives the hand its id. Hands are committed in batches; a rerun replays any that are lost."""
        hand.id = f"{phase}/{number}"
        record = _HAND.dump_json(hand, exclude_defaults=True).decode()
        row = phase, number, hand.sample, hand.payoff, hand.adjusted_payoff, hand.regret, record
        self._db.execute("REPLACE INTO hands VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        if monotonic() - self._committed > _COMMIT_SECONDS:
            self._commit()

    def drop_phase(self, phase: str, start: int = 0) -> None:
        self._write("DELETE FROM hands WHERE phase = ? AND number >= ?", [phase, start])

    def copy_to(self, file: Path) -> None:
        self._commit()
        file.unlink(missing_ok=True)
        self._db.execute("VACUUM INTO ?", [str(file)])

    def phases(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT phase, COUNT(*) FROM hands GROUP BY phase"))

    def hands(self, phase: str) -> Iterator[Hand]:
        query = "SELECT record FROM hands WHERE phase = ? ORDER BY number"
        for (record,) in self._db.execute(query, [phase]):
            yield _decoded(_HAND.validate_json, record)

    def hand(self, hand_id: str) -> Hand | None:
        query = "SELECT record FROM hands WHERE phase = ? AND number = ?"
        row = self._db.execute(query, hand_id.rpartition("/")[::2]).fetchone()
        return row and _decoded(_HAND.validate_json, row[0])

    def score(self, phase: str, name: str, hands: int, seat: int | None = None) -> list[tuple[int, float]]:
        """The seed and the named score of each of a phase's first hands that has it, in one seat or all."""
        if name in ("payoff", "adjusted_payoff", "regret"):
            source, parameters = f"SELECT seed, {name} FROM hands WHERE {name} IS NOT NULL", []
        else:
            source = "SELECT seed, value FROM hands, json_each(record, '$.scores') WHERE key = ?"
            parameters = [name]
        if seat is not None:
            source += f" AND json_extract(record, '$.seat') = {seat:d}"
        query = f"{source} AND phase = ? AND number < ? ORDER BY number"
        return self._db.execute(query, [*parameters, phase, hands]).fetchall()

    def _write(self, statement: str, values: Sequence[Any]) -> None:
        self._db.execute(statement, values)
        self._commit()

    def _commit(self) -> None:
        self._db.commit()
        self._committed = monotonic()


def _decoded(decode: Callable[[str], Any], text: str) -> Any:
    """A stored record. Only a failure here means damage: the same error from a user's code does not."""
    try:
        return decode(text)
    except (json.JSONDecodeError, ValidationError) as error:
        raise sqlite3.DatabaseError(error) from None


def stored_identity(folder: Path) -> RunIdentity | None:
    """What the run in a folder is, if it holds one that can be read."""
    with suppress(StoreError), reading(folder) as store:
        return store.identity()
    return None


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    if not (folder / "run.db").is_file():
        raise StoreError(f"{folder} is not a run: it has no run.db.")
    address = f"{(folder / 'run.db').resolve().as_uri()}?mode=ro"
    with _explained(folder), closing(sqlite3.connect(address, uri=True)) as connection:
        if _is_new(connection, folder):
            raise StoreError(f"{folder} holds no run yet. Rerun the command that made it.")
        yield Store(connection, folder)


@contextmanager
def writing(folder: Path, *, check: bool = True) -> Iterator[Store]:
    """The store of a new or existing run, which no other process may write meanwhile."""
    # A notebook's calls run on a helper thread, but never two at once.
    connect = partial(sqlite3.connect, folder / "run.db", check_same_thread=False)
    with _explained(folder), locked(folder, "run.lock"), closing(connect()) as connection:
        if _is_new(connection, folder):
            connection.executescript(_SCHEMA)
        elif check and (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        if _is_on_a_local_disk(folder):
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
        else:  # A reader then holds up the writer, which must wait for it.
            connection.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA busy_timeout = 600000;")
        try:
            yield Store(connection, folder)
            connection.commit()
        finally:
            # Back to a single file, which can be copied, or read from a read-only folder.
            with suppress(sqlite3.Error):
                connection.commit()
                connection.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")


def locked(folder: Path, name: str) -> AbstractContextManager[object]:
    """Make the folder, and take its lock file of that name for a block. Raises if another process has it."""
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / name, timeout=0).acquire()


def _is_on_a_local_disk(folder: Path) -> bool:
    """A write-ahead log needs shared memory, and so can corrupt a database on a network disk."""
    path = folder.resolve()
    disks = [disk for disk in psutil.disk_partitions(all=True) if path.is_relative_to(disk.mountpoint)]
    disk = max(reversed(disks), key=lambda disk: len(disk.mountpoint), default=None)
    return disk is not None and disk.fstype.lower() in _LOCAL_DISKS and "remote" not in disk.opts.split(",")


def _is_new(connection: sqlite3.Connection, folder: Path) -> bool:
    if not connection.execute("SELECT COUNT(*) FROM sqlite_master").fetchone()[0]:
        return True
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
        raise StoreError(f"{folder / 'run.db'} is some other program's database. Use another folder.")
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise StoreError(f"{folder} was made by a newer agentpro (format {version}, not {FORMAT}). Upgrade.")
    return False


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise StoreError(f"Another process is writing to {folder}. Wait, or use another --out.") from None
    except BrokenPipeError:
        raise
    except (OSError, sqlite3.OperationalError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StoreError(
            f"Cannot use the run folder {folder}: {reason}. Check that it can be written and that the disk "
            "has room, then rerun to resume."
        ) from None
    except sqlite3.DatabaseError as error:
        reason = str(error).splitlines()[0]
        raise StoreError(
            f"{folder / 'run.db'} is damaged ({reason}). Restore a copy, or start again with another --out."
        ) from None
