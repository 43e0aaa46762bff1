import gc
import os
import sys
from dataclasses import dataclass

import pytest
from loopback import Server

from agentpro.cli import main

# Tests run side by side, and threads that fight over the cores are far slower than one.
for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
    os.environ.setdefault(variable, "1")


def pytest_addoption(parser):
    parser.addoption(
        "--thorough", action="store_true", help="add the slow tests, and play 10,000 hands against PokerKit"
    )


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no worker is left with them at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("real_model"))
    # With torch loaded, every full garbage collection would walk a million objects that never die.
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("thorough"):
        pytest.skip("slow; runs with --thorough")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder, with no key and no endpoint."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """Solved games are cached apart from the user's."""
    os.environ["AGENTPRO_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def server():
    with Server() as started:
        yield started


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """The command, in this process. A string is split at its spaces; further arguments go as they are."""

    def run(line, *more):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["agentpro", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def no_figures(request, monkeypatch):
    """Drawing and typesetting take longer than a small run does, so only a test marked `draws` does them."""
    if not request.node.get_closest_marker("draws"):
        for drawing in "figures.draw_table", "figures.draw_curves":
            monkeypatch.setattr(f"agentpro.report.{drawing}", lambda *_: [])
        monkeypatch.setattr("agentpro.report.tables.latex.compile_table", lambda *_: False)
