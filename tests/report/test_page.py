"""The report, driven in headless Chromium."""

import shutil
from pathlib import Path

import pytest
from helpers import KUHN, fill, stay_in
from playwright.sync_api import expect, sync_playwright

from agentpro import ScriptedModel, evaluate, learn

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("no Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails on any console message, error, or request for something else."""
    page, trouble, opened = browser.new_page(), [], set()
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("request", lambda request: request.url in opened or trouble.append(request.url))

    def go(folder, fragment="", name="report.html"):
        opened.add(address := (Path(folder) / name).resolve().as_uri())
        page.goto(f"{address}#{fragment}")
        return page

    yield go
    page.close()
    assert trouble == []


def test_stepping_through_a_hand(visit):
    run = evaluate("limit-holdem", agent="belief", model=ScriptedModel(stay_in), opponents="dqn,dmc", hands=6)
    hand = list(run.hands())[1]
    page = visit(run.folder, "view=hands")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".card.face")).to_have_count(2)
    page.keyboard.press("c")
    expect(page.locator(".card.face")).to_have_count(6)
    for decision in hand.decisions:
        expect(page.locator(".seat.acting")).to_contain_text(f"P{decision.seat}")
        expect(page.locator(".seat.acting .said")).to_have_text(decision.action)
        if decision is hand.own_decisions[0]:
            expect(page.get_by_text(decision.notes["World-belief"], exact=True)).to_be_visible()
            page.get_by_text("Exact prompt").click()
            call = run.call(decision.calls[0])
            expect(page.locator("pre")).to_have_text(
                [*(said["content"] for said in call["messages"]), call["reply"]]
            )
        page.keyboard.press("ArrowRight")
    expect(page.locator(".card.face")).to_have_count(6 + len(hand.cards["board"]))
    page.reload()
    expect(page.get_by_role("heading", name="The end")).to_be_visible()
    page.get_by_role("link", name="Strategy").click()
    expect(page.locator(".starts td")).to_have_count(169)


def test_filtering_and_sorting(visit):
    run = evaluate(
        "blackjack", model=ScriptedModel(lambda r: "?" if "ace" in r.messages[1]["content"] else fill(r))
    )
    hands, page = list(run.hands()), visit(run.folder, "view=hands")
    for name, count in (
        ("loss", sum(hand.payoff < 0 for hand in hands)),
        ("fallback", sum(any(made.fallback for made in hand.decisions) for hand in hands)),
        ("mistake", sum(hand.regret > 0 for hand in hands)),
    ):
        page.get_by_label("Filter").select_option(name)
        expect(page.locator(".hands a")).to_have_count(count)
    page.get_by_label("Sort").select_option("mistake")
    worst = max(hands, key=lambda hand: hand.regret)
    expect(page.get_by_role("heading", name=f"Hand {worst.id}", exact=True)).to_be_visible()
    expect(page.locator(".warning")).to_contain_text("FALLBACKS")


def test_a_lesson_leads_to_its_hand(visit):
    run = learn("blackjack", model=ScriptedModel(fill), rounds=1, decisions=400, redeals=4, hands=40)
    page = visit(run.folder)
    expect(page.locator(".headline")).to_contain_text("better")
    page.get_by_role("link", name="Strategy").click()
    expect(page.locator(".chart")).to_have_count(3)
    for source in run.policy.lessons[0].sources:
        page.get_by_role("link", name="Learning").click()
        page.get_by_role("link", name=source, exact=True).first.click()
        expect(page.get_by_role("heading", name=f"Hand {source}", exact=True)).to_be_visible()


@pytest.mark.parametrize(
    ("method", "heading"),
    [("agent-pro", "Search tree"), ("reflexion", "Trials"), ("erl", "Pool of heuristics")],
)
def test_hostile_text_stays_text_in_every_view(method, heading, visit):
    attack = "</script><img src=x onerror=console.log(1)><!-- {{ 7*7 }} &amp;"

    def hostile(request):
        return fill(request, **{field.label: attack for field in request.form if not field.choices})

    options = {"train_deals": 6, "dev_deals": 3, "accept": "any", "hands": 3}
    run = learn("blackjack", method=method, model=ScriptedModel(hostile, name=attack), **options)
    for view in "overview", "hands", "strategy", "learning":
        page = visit(run.folder, f"view={view}")
        expect(page.locator("header")).to_contain_text(attack)
        expect(page.locator("img")).to_have_count(0)
    expect(page.locator("main")).to_contain_text(attack)
    expect(page.get_by_role("heading", name=heading)).to_be_visible()


def test_a_custom_game_gets_a_text_replay(visit):
    run = evaluate(KUHN, agent="random", hands=1)
    [hand] = run.hands()
    turn = hand.decisions.index(hand.own_decisions[0])
    expect(visit(run.folder, f"view=hands&step={turn}").locator("pre")).to_contain_text("Your card:")


def test_several_runs_are_compared(visit, cli):
    for agent in "rule", "random":
        evaluate("blackjack", agent=agent, out=agent)
    cli("report rule random")
    page = visit("rule", name="comparison.html")
    expect(page.get_by_role("cell", name="better", exact=True)).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    page.get_by_label("Run", exact=True).select_option(label="random")
    expect(page.locator("header")).to_contain_text("random at blackjack")


def test_a_long_and_wordy_run_gives_a_small_page_with_statistics_over_all_hands(visit):
    model = ScriptedModel(lambda request: fill(request, Thought="<>" * 5000))
    run = evaluate("blackjack", agent="cot", model=model, hands=500)
    assert (run.folder / "report.html").stat().st_size < 10_000_000
    page = visit(run.folder, "view=hands")
    assert 0 < page.locator(".hands a").count() < 500
    page.get_by_text("Which hands are here?").click()
    expect(page.get_by_text("Statistics cover every hand")).to_be_visible()
    assert page.evaluate("data.runs[0].phases[0].raw.at(-1)") == sum(hand.payoff for hand in run.hands())
