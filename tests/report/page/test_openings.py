"""What a page opens on: an experiment, a tournament, a played run, and runs that a budget cut short."""

import re
from collections import Counter

import pytest
from helpers import KUHN, fill, stay_in
from playwright.sync_api import expect

from agentpro import ScriptedModel, evaluate, learn, table, tournament
from agentpro.report import words

from .browsing import choose_run, fact, open_tab, section, tour


def bars(page, title):
    """By situation, the counts of the moves under each column of a chart."""
    rows = (
        section(page, title)
        .locator("tr:has(td)")
        .evaluate_all(
            """rows => rows.map(({ cells: [name, ...bars] }) =>
            [name.textContent, bars.map((bar) => bar.querySelector(".bar")?.title ?? "")])"""
        )
    )
    return {
        name: [{move: int(count) for move, count in re.findall(r"(.+): (\d+) of", bar)} for bar in row]
        for name, row in rows
    }


def test_an_experiment_opens_with_its_dots_then_its_curves_then_its_tables(visit):
    options = {"hands": 30, "learn_hands": 20, "curve": [10], "before": True, "report": False}
    options |= {"methods": "history,tally", "opponents": "always-call", "out": "study"}
    made = table("leduc-holdem", models=[ScriptedModel(stay_in)], **options)
    page = visit("study/report.html")
    dots = page.locator(".dots")
    expect(dots).to_be_in_viewport(ratio=1)
    expect(dots.locator(".name a")).to_have_text(
        ["Untaught", "History", "Tally alone", re.compile("^always-")]
    )
    expect(dots.locator(".track").first.locator(".mark")).to_have_count(3)
    assert dots.locator(".value").all_inner_texts() == [
        f"{cell.value} ({cell.interval})" for _, cell in made.tables[0].printed()
    ]
    expect(dots.locator("sup").first).to_have_attribute("title", re.compile("From one learning seed"))
    tops = [page.locator(part).first.bounding_box()["y"] for part in (".dots", ".plot", ".question")]
    assert tops == sorted(tops)
    expect(page.locator(".question")).to_have_count(len(made.tables))
    dots.get_by_role("link", name="Tally alone").click()
    expect(page.locator(".subtitle")).to_contain_text("playbook at leduc-holdem")
    assert visit("study/report.html", phone=True).evaluate(
        "document.documentElement.scrollWidth <= innerWidth"
    )


def test_a_tournament_has_its_ranking_and_cross_table_and_each_cell_opens_its_pair(visit, cli):
    result = tournament(KUHN, "always-raise,always-fold,random", hands=60, out="cup")
    for file in "cup/report.html", cli("report cup").out.strip():
        page = visit(file)
        expect(page.locator(".dots .name")).to_have_text(result.ranking)
        cross_table = page.locator(".question").first
        expect(cross_table).to_be_in_viewport(ratio=1)
        expect(section(page, "Which is better")).to_have_count(0)
        cell = cross_table.locator("tr").nth(1).get_by_role("link").last
        expect(cell).to_have_text(result.grids()[0].printed()[0][-1].value)
        cell.click()
        for name in result.ranking[0], result.ranking[-1]:
            expect(page.locator(".subtitle")).to_contain_text(name)


def test_leduc_is_charted_beside_the_best_response_and_its_costliest_habit_opens_a_hand(visit):
    run = evaluate("leduc-holdem", model=ScriptedModel(stay_in), opponents="always-raise", hands=40)
    page = visit(run)
    chart = bars(page, "Play by situation")
    assert sum((Counter(played) for played, _ in chart.values()), Counter()) == run.summary["actions"]
    played, best = chart["round 2, pair, 4 to call"]
    assert (set(played), set(best)) == ({"call"}, {"raise"})
    expect(page.locator(".habit").last).to_contain_text("It plays like always-call")

    costs = Counter()
    for row in run.decisions():
        seen = row["features"]
        held = "pair" if seen["pair"] else seen["card"]
        costs[f"round {1 + (seen['board'] != 'none')}, {held}, {seen['to_call']} to call"] += row["cost"]
    [(situation, cost)] = costs.most_common(1)
    expect(page.locator(".habit").first).to_contain_text(re.compile(f"{situation}.* lost {cost / 40:.3f} "))
    page.locator(".habit a").click()
    expect(page.locator(".decision")).to_contain_text("A mistake")


def test_holdem_is_charted_by_street_and_strength_and_says_what_was_never_played(visit, holdem):
    page = visit(holdem)
    expect(fact(page, "Moves")).to_contain_text("fold 0, raise 0")
    expect(page.locator(".habit").first).to_contain_text("against folding there")
    rows = [row["features"] for row in holdem.decisions()]
    weak = sum(seen["street"] == "river" and seen["strength"] < 40 for seen in rows)
    [moves] = bars(page, "Play by situation")["river, strength 0\N{EN DASH}39"]
    assert sum(moves.values()) == weak


@pytest.mark.parametrize("method", ["tally", "history"])
def test_a_users_game_is_charted_before_and_after_with_or_without_a_tally(method, visit):
    model = {} if method == "tally" else {"model": ScriptedModel(fill)}
    run = learn(KUHN, method=method, opponents="always-call", hands=60, train_deals=20, **model)
    chart = bars(visit(run), "Play by situation")
    for column, results in enumerate([run.summary["learning"]["before"], run.summary]):
        assert sum((Counter(row[column]) for row in chart.values()), Counter()) == results["actions"]
    if tallies := [event["situations"] for event in run.events if event["kind"] == "tally"]:
        assert list(chart) == [situation["trigger"] for situation in tallies[-1]]
    assert bool(tallies) == (method == "tally")


def test_a_later_seed_has_a_verdict_and_a_chart_against_the_first_seeds_untaught_test(visit, pooled):
    first, second = pooled.repeats
    assert "before" not in second.summary["learning"]
    before, after = (test["regret"]["mean"] for test in (first.summary["learning"]["before"], second.summary))
    page = visit(pooled)
    page.locator(".findings").get_by_role("link", name="seed 2").click()
    expect(page.locator(".verdict")).to_contain_text(f"from {before:.3f} to {after:.3f}")
    expect(page.locator(".sides h3")).to_have_text(["Before", "After"])
    page.get_by_role("listitem").get_by_role("link").nth(1).click()
    expect(page.locator(".table h2")).to_contain_text("Hand before/")


def test_a_budget_stop_in_leduc_gives_no_verdict_and_charts_what_was_played(visit):
    options = {"method": "erl", "opponents": "always-call", "train_deals": 2, "hands": 200, "max_calls": 40}
    run = learn("leduc-holdem", model=ScriptedModel(stay_in), **options)
    assert run.summary["learning"]["before"]["hands"] > run.summary["hands"] == 0
    page = visit(run)
    expect(page.locator(".headline")).to_contain_text("--max-calls 40 is spent")
    expect(page.locator(".verdict")).to_have_count(0)
    expect(page.locator(".situations tr").first).to_contain_text("Before")
    assert "Share learned" not in tour(page)


def test_seeds_with_unequal_hands_say_which_are_pooled_and_each_shows_its_own(visit, pooled):
    calls = pooled.summary["total_calls"] - 15
    options = {"train_deals": 4, "k": 2, "selection": "random", "seeds": [1, 2], "hands": 30}
    run = learn("blackjack", method="erl", model=ScriptedModel(fill), max_calls=calls, **options)
    whole, cut = (seed["hands"] for seed in run.summary["seeds"])
    assert 0 < cut < whole
    page = visit(run)
    expect(page.locator(".notices")).to_contain_text(f"seed-2 (partial, {cut} test hands)")
    expect(section(page, "After learning")).to_contain_text(f"{whole} hands in all, from 1 learning seed")
    expect(section(page, "After learning")).to_contain_text(f"{run.repeats[0].summary['regret']['mean']:.4f}")
    choose_run(page, 2)
    expect(section(page, "After learning")).to_contain_text(f"{cut} hands")
    open_tab(page, "Hands")
    expect(page.locator(".hands a")).to_have_count(cut)
    tour(page)


def test_a_count_does_not_run_into_a_cards_number_and_a_tiny_cost_is_no_mistake(visit, leduc):
    assert words.counts({"yellow 6": 11, "draw": 3}) == "yellow 6 (11), draw (3)"
    grades = visit(leduc).evaluate(
        "[0.0004, 0.2].map((cost) => grade({ run: data.runs[0], move: { cost } }).textContent)"
    )
    assert ["A mistake" in text for text in grades] == [False, True]
