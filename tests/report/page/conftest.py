import shutil
from pathlib import Path

import pytest
from helpers import fill, stay_in
from playwright.sync_api import sync_playwright

from agentpro import ScriptedModel, evaluate, learn

from .players import drafting, improving, wordy

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 844}


@pytest.fixture(scope="package")
def tab():
    if not CHROMIUM:
        pytest.skip("no Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()


@pytest.fixture
def visit(tab):
    """Opens a run's page, or a file. The test fails on any console message, error, or other request."""
    trouble = []
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(str(error)),
        "request": lambda request: request.url.startswith("file:") or trouble.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def go(source, fragment="", *, phone=False):
        file = source.folder / "report.html" if hasattr(source, "folder") else Path(source)
        tab.goto("about:blank")
        tab.set_viewport_size(PHONE if phone else DESKTOP)
        tab.goto(f"{file.resolve().as_uri()}#{fragment}")
        return tab

    yield go
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="package")
def holdem(home):
    """Three seats, of which the `rule` bot often folds."""
    options = {"agent": "belief", "opponents": "always-raise,rule", "hands": 30, "adjust": False}
    return evaluate("limit-holdem", model=ScriptedModel(wordy), out=home / "holdem", **options)


@pytest.fixture(scope="package")
def leduc(home):
    return evaluate("leduc-holdem", agent="cot", model=ScriptedModel(stay_in), hands=20, out=home / "leduc")


@pytest.fixture(scope="package")
def grounded(home):
    options = {
        "method": "grounded",
        "rounds": 1,
        "train_deals": 150,
        "reflect_on": "tally",
        "hands": 80,
        "curve": [3],
    }
    return learn("blackjack", model=ScriptedModel(drafting), out=home / "grounded", **options)


@pytest.fixture(scope="package")
def searched(home):
    options = {"train_deals": 20, "dev_deals": 60, "accept": "any", "depth": 2, "rewrites": 1, "hands": 30}
    model = ScriptedModel(improving, greedy=True)
    return learn("blackjack", method="agent-pro", model=model, out=home / "searched", **options)


@pytest.fixture(scope="package")
def pooled(home):
    options = {"train_deals": 4, "k": 2, "selection": "random", "seeds": [1, 2], "hands": 30}
    return learn("blackjack", method="erl", model=ScriptedModel(fill), out=home / "pooled", **options)
