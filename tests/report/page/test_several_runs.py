"""Pages of several runs: which is which, which is better, and getting from one to another."""

import re
from pathlib import Path

import pytest
from helpers import fill
from playwright.sync_api import expect

from agentpro import ScriptedModel, evaluate, table
from agentpro.report import page as pages
from agentpro.report.page.naming import run_id

from .browsing import choose_run, open_tab, section, tour
from .players import blackjack_log


def diagnostics(page):
    page.locator("#diagnostics").click()
    return section(page, "Diagnostics")


def played(name="small", **options):
    return evaluate(
        "blackjack", model=ScriptedModel(fill, name=name), hands=2, report=False, **options
    ).folder


def test_each_row_is_named_by_its_model_and_by_what_differs(visit, cli):
    folders = [
        played(),
        played(hints=True),
        played("large"),
        played(agent="cot"),
        played(agent="cot", temperature=0.5),
    ]
    folders += [evaluate("blackjack", agent="rule", hands=2, out=f"{top}/x/run").folder for top in "ab"]
    page = visit(cli("report", *folders).out.strip())
    links = diagnostics(page).get_by_role("link")
    expect(links).to_have_text(
        [
            *["vanilla · small", "vanilla · small, hints", "vanilla · large"],
            *["cot · small", "cot · small, temperature 0.5", "rule (a/x/run)", "rule (b/x/run)"],
        ]
    )
    links.nth(1).click()
    expect(page.locator("#run option:checked")).to_have_text("vanilla · small, hints")
    expect(page.locator(".subtitle")).to_contain_text(folders[1].name)
    choose_run(page, 6)
    expect(page.locator("#run option:checked")).to_have_text("rule (b/x/run)")


def test_a_row_that_cannot_be_paired_takes_no_other_comparison_with_it(visit, cli):
    options = {"hands": 60, "report": False}
    evaluate("blackjack", agent="optimal", out="optimal", **options)
    evaluate("blackjack", agent="random", out="random", **options)
    evaluate("blackjack", agent="rule", seed=1, out="rule", **options)
    evaluate("blackjack", model=ScriptedModel(fill), max_calls=0, out="unplayed", **options)
    evaluate("leduc-holdem", agent="random", out="leduc", **options)
    cli("import --out log", blackjack_log("log.json", ["HT H8"]))
    page = visit(cli("report optimal random rule unplayed log leduc").out.strip())
    verdicts = section(page, "Which is better")
    expect(verdicts.locator("tr")).to_have_count(1 + 6)
    expect(verdicts.locator("tr").nth(1)).to_contain_text("60 pairedbetter")
    expect(verdicts.locator("tr").nth(2)).to_contain_text("60 unpaired")
    expect(verdicts).to_contain_text("is left out, as it has no test hands")
    expect(verdicts).to_contain_text("they differ in game")
    expect(diagnostics(page).locator("tr").nth(5)).to_contain_text("unknown")
    assert "--unpaired" not in tour(page)


def test_a_pooled_run_shows_its_pooled_result_and_leads_to_each_seed(visit, pooled):
    page = visit(pooled)
    expect(page.locator(".headline")).to_contain_text("30 unseen hands for each of 2 seeds")
    expect(section(page, "After learning")).to_contain_text(f"{pooled.summary['regret']['mean']:.4f}")
    written = section(page, "What the model wrote")
    expect(written).to_contain_text(pooled.repeats[0].policy.heuristics[0].trigger)
    written.locator("article a").first.click()
    expect(page).to_have_url(re.compile("run=pooled-.*-seed-1.*hand=pool"))
    page.go_back()
    open_tab(page, "Learning")
    section(page, "Seeds").get_by_role("link", name="seed 2").click()
    expect(page.locator(".entry").first).to_contain_text(pooled.repeats[1].policy.heuristics[0].trigger)
    expect(page.locator("dt", has_text="Gain over before").first).to_be_visible()
    tour(page)


def test_a_tables_page_and_its_folder_give_the_same_rows(visit, cli):
    options = {"methods": "belief,erl,rule", "hands": 3, "train_deals": 1, "seeds": [1, 2], "report": False}
    table("blackjack", models=[ScriptedModel(fill)], out="table", **options)
    rows = ["ERL · scripted", "Belief · scripted", "rule"]
    for file in "table/report.html", cli("report table").out.strip():
        page = visit(file)
        assert sorted(diagnostics(page).get_by_role("link").all_inner_texts()) == sorted(rows)
    tour(page)
    visit(file).locator(".dots").get_by_role("link", name="ERL").click()
    open_tab(page, "Learning")  # Its curve starts from the row of the untaught agent.
    expect(page.locator("svg circle")).to_have_count(2)


@pytest.fixture(scope="module")
def together(home, grounded, leduc):
    pages.write_page([grounded, leduc], home / "together.html")
    return home / "together.html"


@pytest.mark.parametrize("view", ["Overview", "Hands", "Strategy", "Learning"])
def test_choosing_another_run_keeps_the_view(view, visit, together):
    page = visit(together, f"view={view.lower()}")
    choose_run(page, 1)
    expect(page.locator(".subtitle")).to_contain_text("leduc-holdem")
    expect(page.locator("nav [aria-current]")).to_have_text(view)


def test_back_undoes_a_change_of_run_filter_or_hand_but_skips_steps(visit, together):
    page = visit(together, "view=hands")
    title = page.locator(".table h2")
    page.locator(".hands a").nth(3).click()
    page.keyboard.press("ArrowRight")
    page.get_by_label("Filter").select_option("loss")
    choose_run(page, 1)
    page.go_back()
    expect(page.get_by_label("Filter")).to_have_value("loss")
    page.go_back()
    expect(title).to_have_text("Hand after/3")
    page.go_back()
    expect(title).to_have_text("Hand after/0")


def test_a_call_that_does_not_fit_links_to_the_runs_own_page(visit, leduc, monkeypatch):
    run = evaluate("blackjack", model=ScriptedModel("Let me see. " * 5000 + "\nAction: stand"), hands=2)
    monkeypatch.setattr(pages, "_ROOM", 110_000)
    pages.write_page([leduc, run], Path("tight.html"))
    page = visit("tight.html", f"run={run_id(run)}&view=hands&hand=play/1")
    page.keyboard.press("p")
    page.get_by_role("link", name="Open this run's own page").click()
    page.wait_for_url("**/report.html#*")
    expect(page.locator(".table h2")).to_have_text("Hand play/1")
    page.keyboard.press("p")
    expect(page.locator(".reply pre")).to_contain_text("Action: stand")
