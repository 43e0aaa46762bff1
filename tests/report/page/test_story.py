"""A learning run's first screen, and faults that show only in a browser."""

from pathlib import Path

import pytest
from helpers import ROOT, fill, stay_in
from playwright.sync_api import expect

from agentpro import ScriptedModel, evaluate, learn, run_experiment
from agentpro.report import page as pages
from agentpro.report import words
from agentpro.report.page import replays, search

from .browsing import fact, open_tab, section, tour
from .players import blackjack_log, improving


@pytest.fixture(scope="module")
def accepted(home):
    """A guideline that was written from a tally and passed the default gate, and a model that obeys it."""
    options = {"train_deals": 20, "dev_deals": 40, "depth": 1, "hands": 120, "curve": [1, 100_000]}
    options |= {"method": "agent-pro", "reflect_on": "tally", "ceiling": True}
    return learn("blackjack", model=ScriptedModel(improving, greedy=True), out=home / "accepted", **options)


def test_a_learning_run_opens_with_its_story_on_one_screen(visit, accepted):
    page = visit(accepted)
    expect(page.locator("h1")).to_have_text("Agent-Pro + tally · scripted")
    for part in "#rules", ".verdict", ".findings", ".dots", ".evidence", ".sides":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.95)
    expect(page.locator(".verdict")).to_contain_text("Learning helped: regret went from")
    added = accepted.summary["learning"]["controls"]["tally"]["comparison"]["difference"]
    expect(page.locator(".findings")).to_contain_text(f"added to the tally: {words.figure(added)}")
    written = section(page, "What the model wrote")
    expect(written).to_contain_text(accepted.policy.guideline.strategy)
    expect(page.locator("main")).to_contain_text("The search ended when it reached its greatest depth, 1.")
    changed = page.locator("td.changed").evaluate_all(
        "cells => cells.map(c => c.parentNode.cells[0].innerText)"
    )
    stands_on = int(accepted.policy.guideline.strategy.split()[2])
    assert {int(label.split()[1]) for label in changed} == set(range(stands_on, 22))
    expect(page.locator(".sides th", has_text="hard 4")).to_have_count(0)
    written.get_by_role("link", name=": stand").first.press("Enter")
    expect(page.locator(".decision h2")).to_contain_text("stand")

    visit(accepted, phone=True).set_viewport_size({"width": 360, "height": 640})
    for part in ".verdict", ".dots", ".findings":
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    tour(page)


def test_the_evidence_is_the_tally_in_the_prompt_and_every_call_behind_the_guideline_is_there(
    visit, accepted
):
    tally = [event["text"] for event in accepted.events if event["kind"] == "tally"][-1]
    page = visit(accepted)
    assert page.locator(".evidence").text_content() == tally
    expect(fact(page, "Came from")).to_have_text("a tally of training hands")
    page.get_by_role("link", name="The exact prompt and reply").click()
    expect(page.locator(".wanted .prompt")).to_contain_text(tally)
    steps = page.locator("li.kept details details", has_text="Exact prompt and reply: the world model")
    expect(steps.locator(".reply")).to_contain_text(accepted.policy.guideline.opponents)


def test_rules_that_the_tally_found_are_not_credited_to_the_model(visit, grounded):
    assert {lesson.author for lesson in grounded.policy.lessons} == {"tally"}
    titles = visit(grounded).locator(".story h2").all_inner_texts()
    assert titles[:2] == ["The tally of 150 hands", "The tally's own rules, which no model wrote"]


def test_the_hands_with_sound_advice_are_a_test_and_not_training(visit, accepted):
    page = visit(accepted, "view=hands&hand=ceiling/0")
    expect(page.locator("#group option:checked")).to_have_text("With sound advice")
    page.get_by_label("Phase").select_option("training")
    expect(page.locator(".hands")).not_to_contain_text("ceiling")


def test_the_search_gives_the_default_gates_level_and_new_text_is_not_drawn_as_a_link(visit, accepted):
    page = visit(accepted, "view=learning")
    expect(page.locator("li.kept")).to_contain_text("one-sided test at 5%")
    expect(page.locator("li.kept ins").first).to_have_css("text-decoration-line", "none")


def test_a_curve_ends_where_learning_did(visit, accepted):
    spent = accepted.summary["learning"]["calls"]
    assert list(words.curve(accepted.summary)) == [0, 1, spent]
    expect(section(visit(accepted, "view=learning"), "Learning curve")).not_to_contain_text("100,000")


def test_a_lone_test_is_not_plotted_beside_training(visit):
    options = {"method": "erl", "train_deals": 4, "hands": 3, "before": False}
    page = visit(learn("blackjack", model=ScriptedModel(fill), **options), "view=learning")
    expect(section(page, "Learning curve").locator("svg")).to_have_count(0)


def test_a_candidate_that_tied_is_not_said_to_have_gained_the_most():
    events = [
        {"node": name, "parent": "root", "verdict": "accepted", "gain": {"mean": 0.25}} for name in "12"
    ]
    assert "tied for the highest gain with candidate 2" in search._why_kept("1", events, "bets")


def test_in_one_cell_each_move_is_graded_by_the_cards_that_were_held(visit, cli):
    """Against a four, a ten and a two should hit, and a nine and a three should stand."""
    log = Path(blackjack_log("log.json", ["HT H2 H5", "HT H2"]))
    log.write_text(log.read_text(encoding="utf-8").replace("ST S9", "ST S4 S5"), encoding="utf-8")
    cli("import --out log", log)
    cell = (
        visit("log/report.html", "view=strategy").locator("tr", has_text="hard 12").first.locator("td").nth(2)
    )
    expect(cell.locator("div")).to_have_text(["H1", "S1"])
    expect(cell.locator(".wrong")).to_have_text(["S1"])


def test_a_list_of_the_hands_that_used_a_lesson_says_how_many_are_missing(visit, grounded, monkeypatch):
    monkeypatch.setattr(replays, "FIRST", 2)
    monkeypatch.setattr(replays, "WORST", 1)
    pages.write_page([grounded], Path("few.html"))
    page = visit("few.html", "view=learning")
    page.get_by_role("link", name="that are in this page").first.click()
    expect(page.locator(".list .caution")).to_contain_text(f"Only {page.locator('.hands a').count()} of the")


def test_back_returns_to_where_the_reader_was(visit, grounded):
    page = visit(grounded, "view=learning", phone=True)
    link = page.get_by_role("link", name="List these hands").last
    link.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    link.click()
    page.go_back()
    expect(page.locator("nav [aria-current]")).to_have_text("Learning")
    assert page.evaluate("scrollY") == scrolled > 0
    expect(link).to_be_focused()


def test_back_returns_to_the_place_in_the_policy(visit, pooled):
    page = visit(pooled)
    pane = section(page, "What the model wrote").locator(".pane")
    link = pane.get_by_role("link").last
    link.scroll_into_view_if_needed()
    scrolled = pane.evaluate("pane => pane.scrollTop")
    link.click()
    page.go_back()
    expect(link).to_be_focused()
    assert pane.evaluate("pane => pane.scrollTop") == scrolled > 0


def test_next_after_a_long_prompt_shows_four_seats_and_the_buttons_on_a_small_phone(visit):
    options = {"opponents": "always-call,always-raise,rule", "hands": 1, "adjust": False}
    run = evaluate("limit-holdem", model=ScriptedModel(stay_in), **options)
    [hand] = run.hands()
    page = visit(run, f"view=hands&step={hand.decisions.index(hand.own_decisions[0])}", phone=True)
    page.set_viewport_size({"width": 320, "height": 568})
    page.locator("#to-prompt").click()
    page.locator(".prompt pre").last.scroll_into_view_if_needed()
    page.locator("#next").click()
    felt, controls = page.locator(".felt").bounding_box(), page.locator(".controls").bounding_box()
    assert 0 <= felt["y"] < felt["y"] + felt["height"] <= controls["y"]
    for button in page.locator(".controls button").all():
        expect(button).to_be_in_viewport(ratio=1)


def test_letter_keys_work_just_after_sorting(visit, holdem):
    page = visit(holdem, "view=hands")
    page.get_by_label("Sort").focus()
    page.get_by_label("Sort").select_option("loss")
    second = page.locator(".hands a > :first-child").nth(1).inner_text()
    page.keyboard.press("j")
    expect(page.locator(".table h2")).to_have_text(f"Hand {second}")


def test_a_link_to_a_missing_run_says_so_and_a_phone_shows_a_runs_whole_name(visit, holdem, leduc):
    names = [f"{'a long name that is the same, ' * 3}{end}" for end in ("first", "second")]
    pages.write_page([holdem, leduc], Path("two.html"), names)
    page = visit("two.html", "run=7&view=overview", phone=True)
    expect(page.get_by_role("alert")).to_contain_text("not in this page")
    open_tab(page, "Overview")
    expect(page.locator(".full-name")).to_be_in_viewport(ratio=1)
    expect(page.locator(".full-name")).to_have_text(names[0])


def test_a_face_down_move_is_kept_back_and_an_opponent_keeps_its_number_in_every_seat(visit):
    options = {"agent": "random", "opponents": "random", "hands": 3, "rotation": "seats"}
    run = evaluate(f"{ROOT / 'games' / 'bury.py'}:Bury", **options)
    page = visit(run)
    for hand in run.hands():
        page.evaluate("(hand) => visit({ view: 'hands', hand })", hand.id)
        expect(page.locator(".moves a", has_text="buries a card")).to_have_count(2)
        expect(page.locator(".felt")).to_contain_text(f"P{(hand.seat + 1) % 3} random (opponent 1)")
    page.keyboard.press("c")
    expect(page.locator(".moves a", has_text="not told to the others")).to_have_count(3)
    open_tab(page, "Overview")
    expect(page.locator("main")).to_contain_text("opponent 1, random")


def test_each_seat_has_its_own_verdict_also_where_seeds_are_pooled(visit):
    options = {"method": "erl", "train_deals": 2, "seeds": [1, 2], "hands": 60}
    run = learn(f"{ROOT / 'games' / 'smuggler.py'}:Smuggler", model=ScriptedModel(fill), **options)
    for seat in run.summary["seats"]:
        payoffs = [hand.payoff for seed in run.repeats for hand in seed.hands() if hand.seat == seat["seat"]]
        assert seat["scores"]["payoff"]["mean"] == pytest.approx(sum(payoffs) / len(payoffs))
        row = section(visit(run), "Each seat").locator("tr", has_text=f"P{seat['seat']}")
        expect(row).to_contain_text(words.verdict(seat["comparison"]))


@pytest.mark.parametrize("limit", [16, 27])
def test_a_chart_under_house_rules_goes_up_to_their_limit(visit, limit):
    run = evaluate(f"blackjack-{limit}-{limit - 4}", agent="optimal", hands=60)
    page = visit(run, "view=strategy")
    expect(page.locator("header")).to_contain_text(
        f"busts over {limit}, and the dealer stands on {limit - 4}"
    )
    expect(section(page, "Result").locator("th", has_text="hard").last).to_have_text(f"hard {limit}")
    expect(page.locator(".wrong")).to_have_count(0)
    tour(page)


def test_each_figure_of_methods_by_games_opens_its_run(visit):
    lines = 'games = ["blackjack", "leduc-holdem"]\nbaseline = false\nhands = 2\nmethods = ["vanilla", "cot"]'
    Path("study.toml").write_text(lines, encoding="utf-8")
    run_experiment("study.toml", model=ScriptedModel(fill), out="study")
    page = visit("study/report.html", phone=True)
    page.locator(".dots").nth(1).get_by_role("link").nth(1).click()
    expect(page.locator(".subtitle")).to_contain_text("cot (scripted) at leduc-holdem")


def test_the_curves_of_many_games_are_folded_so_that_the_tables_stay_near(visit):
    games = '["blackjack", "blackjack-27-20", "blackjack-16-12"]'
    Path("study.toml").write_text(f'games = {games}\nmethods = ["placebo"]', encoding="utf-8")
    run_experiment("study.toml", model=ScriptedModel(fill), hands=1, before=True, out="study")
    page = visit("study/report.html")
    expect(page.locator(".plot:visible")).to_have_count(2)
    page.get_by_text("1 more learning curve").click()
    expect(page.locator(".plot:visible")).to_have_count(3)
