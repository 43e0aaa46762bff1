"""Every link from what a method learned leads to the right hand, also after the page is written again."""

import re
import time
from pathlib import Path

import pytest
from helpers import fill
from playwright.sync_api import expect

from agentpro import Policy, ScriptedModel, evaluate, learn
from agentpro.core.policy import Heuristic
from agentpro.learners import METHODS
from agentpro.report import page as pages

from .browsing import choose_run, fact, open_tab, tour
from .players import improving

# For each link to a hand: its text, the hand that it shows, and the moves and the end of that replay.
FOLLOW_LINKS = """(links) => links.map((link) => {
    goTo(link.hash);
    const shown = document.querySelector(".table h2").textContent.replace("Hand ", "");
    const moves = [...document.querySelectorAll(".moves a")].slice(0, -1).map((move) => move.textContent);
    adjust({ step: 999 });
    return [link.textContent, shown, moves, document.querySelector(".decision .lines").textContent];
})"""
SMALL = {
    "agent-pro": {
        "train_deals": 6,
        "candidates": 2,
        "depth": 2,
        "without": "gate,verification",
    },
    "reflexion": {"train_deals": 6, "keep": "latest", "trials": 2},
    "tally": {"train_deals": 20},
    "gepa": {"train_deals": 4, "learn_calls": 30},
}
CITE_NO_HAND = ("gepa", "placebo")


@pytest.mark.parametrize("method", METHODS)
def test_every_source_link_of_every_method_reaches_its_hand(method, visit, request):
    if method == "grounded":
        run = request.getfixturevalue("grounded")
    else:
        model = {} if method == "tally" else {"model": ScriptedModel(fill)}
        options = SMALL.get(method, {} if method == "placebo" else {"train_deals": 3})
        run = learn("blackjack", method=method, hands=2, **model, **options)
    policy = run.policy
    entries = [*policy.lessons, *policy.memory, *policy.summaries, *policy.points, *policy.heuristics]
    sources = [source for entry in entries for source in entry.sources]
    sources += policy.guideline.sources[-1:] if policy.guideline else ()
    assert bool(sources) == (method not in CITE_NO_HAND)

    page = visit(run, "view=learning")
    expect(page.locator('[title="This hand is not in the page."]')).to_have_count(0)
    followed = fact(page, "Came from").get_by_role("link").evaluate_all(FOLLOW_LINKS)
    assert set(sources) <= {text for text, *_ in followed}
    for text, shown, moves, ending in followed:
        [hand] = [hand for hand in run.hands(text.partition("/")[0]) if hand.id == text]
        assert (shown, ending) == (hand.id, hand.outcome)
        assert moves == [f"P0 {made.action}" for made in hand.decisions]
    tour(page)


def test_a_guideline_names_only_the_hand_that_was_in_its_prompt(visit):
    options = SMALL["agent-pro"] | {"method": "agent-pro", "hands": 2}
    run = learn("blackjack", model=ScriptedModel(improving), **options)
    *ancestors, last = run.policy.guideline.sources
    assert ancestors
    page = visit(run)
    expect(page.locator(".written-entry a")).to_have_text([last])
    [hand] = [hand for hand in run.hands(last.partition("/")[0]) if hand.id == last]
    expect(page.locator(".evidence")).to_contain_text(hand.outcome)


def test_a_link_opens_the_same_hand_after_its_page_is_rewritten(visit, holdem, leduc):
    pages.write_page([holdem, leduc], Path("page.html"))
    page = visit("page.html", "view=hands")
    choose_run(page, 1)
    page.locator(".hands a").nth(3).click()
    link, replay = page.url.partition("#")[2], page.locator(".stage").inner_text()

    pages.write_page([leduc, holdem], Path("page.html"))
    assert visit("page.html", link).locator(".stage").inner_text() == replay
    assert visit(leduc, link).locator(".stage").inner_text() == replay

    pages.write_page([holdem], Path("page.html"))
    expect(visit("page.html", link).get_by_role("alert")).to_contain_text(
        re.compile("leduc-.* not in this page")
    )
    expect(page.locator(".stage")).to_have_count(0)
    open_tab(page, "Hands")
    expect(page.locator(".table h2")).to_have_text("Hand play/0")


def test_room_that_one_run_leaves_goes_to_another(visit, leduc, monkeypatch):
    wordy = evaluate("blackjack", model=ScriptedModel("Let me see. " * 800 + "\nAction: stand"), hands=40)
    alone = (wordy.folder / "report.html").stat().st_size
    monkeypatch.setattr(pages, "_ROOM", alone + (leduc.folder / "report.html").stat().st_size)
    pages.write_page([wordy, leduc, leduc], Path("three.html"))
    kept = visit("three.html").evaluate("Object.keys(data.runs[0].calls).length")
    assert kept == len({key for hand in wordy.hands() for key in hand.decisions[0].calls})


def test_the_time_to_write_a_page_grows_in_step_with_the_policy():
    def seconds(entries):
        heuristics = [Heuristic(trigger=f"case {number}", action="stand") for number in range(entries)]
        policy = Policy(game="blackjack", heuristics=heuristics, retrieval={"k": 1, "selection": "random"})
        run = evaluate("blackjack", model=ScriptedModel(fill), policy=policy, hands=1, report=False)
        start = time.process_time()
        pages.write_page([run], Path("page.html"))
        return time.process_time() - start

    assert seconds(3000) < 20 * seconds(300)
