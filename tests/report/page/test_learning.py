"""The Learning view: where a lesson was used, why a guideline won, and what each round changed."""

import re

from helpers import fill
from playwright.sync_api import expect

from agentpro import ScriptedModel, learn
from agentpro.core import triggers

from .browsing import choose_run, fact, open_tab, section, tour


def test_a_lesson_leads_to_the_decisions_that_used_it_and_back(visit, grounded):
    lesson = grounded.policy.lessons[0]
    used = [row for row in grounded.decisions() if lesson.headline in row["lessons"]]
    hands = list(dict.fromkeys(row["hand"] for row in used))
    regrets = zip(grounded.hands("before"), grounded.hands(), strict=True)
    gain = sum(before.regret - after.regret for before, after in regrets if after.id in hands) / len(hands)

    page = visit(grounded, "view=learning")
    entry = page.locator(".entry").first
    expect(fact(entry, "Used")).to_contain_text(f"Shown in {len(used)} decisions of {len(hands)} hands")
    expect(fact(entry, "Gain over before")).to_contain_text(f"{gain:+.3f}")
    entry.get_by_role("link", name="List these hands").click()
    expect(page.locator(".hands a > :first-child")).to_have_text(hands)
    late = max(used, key=lambda row: row["turn"])
    page.locator(".hands").get_by_text(late["hand"], exact=True).click()
    expect(page.locator(".moves a").nth(late["turn"])).to_have_class(re.compile("marked"))
    page.locator(".decision").get_by_role("link", name=lesson.headline).click()
    expect(page.locator(".entry.wanted")).to_contain_text("Lesson 1")


def test_a_lessons_source_opens_at_a_decision_that_it_covers(visit, grounded):
    page = visit(grounded, "view=learning")
    for lesson, origins in zip(grounded.policy.lessons, fact(page, "Came from").all(), strict=True):
        addresses = origins.get_by_role("link").evaluate_all("links => links.map((link) => link.hash)")
        for source, address in zip(lesson.sources, addresses, strict=True):
            turn = int(re.search(r"mark=(\d+)", address)[1])
            rows = grounded.decisions(source.partition("/")[0])
            [row] = [row for row in rows if (row["hand"], row["turn"]) == (source, turn)]
            assert triggers.matches(triggers.parse(lesson.trigger), row["features"])
    fact(page, "Came from").get_by_role("link").first.click()
    expect(page.locator(".moves .marked[aria-current]")).to_have_count(1)


def test_a_heuristic_leads_to_the_hands_that_it_was_picked_for(visit, pooled):
    seed = pooled.repeats[0]
    headline = seed.policy.heuristics[0].headline
    hands = [hand.id for hand in seed.hands() if headline in hand.decisions[0].lessons]
    assert 0 < len(hands) < 30
    page = visit(pooled, "view=learning")
    choose_run(page, 1)
    page.get_by_role("link", name="List these hands").first.click()
    expect(page.locator(".hands a > :first-child")).to_have_text(hands)


def test_the_search_says_why_a_guideline_won_and_what_it_changed(visit, searched):
    accepted = sum(event.get("verdict") == "accepted" for event in searched.events)
    kept = [event["node"] for event in searched.events if event["kind"] == "best"][-1]
    page = visit(searched, "view=learning")
    expect(section(page, "Search tree")).to_contain_text(
        f"Candidate {kept} was kept: of the {accepted} that were accepted"
    )
    node = page.locator("li.kept")
    expect(node).to_contain_text(re.compile(r"It beat its parent by \+0\.\d+ .* on 60 dev deals"))
    expect(fact(node, "Strategy").first.locator("del")).to_have_text("20")
    expect(fact(node, "Strategy").first.locator("ins")).to_have_text("17")
    node.get_by_role("link", name="hit", exact=True).first.click()
    expect(page.locator(".decision h2")).to_contain_text("hit")
    expect(page.locator(".decision")).to_contain_text(re.compile("Your total: \\w+ 1[789]"))
    tour(page)


def test_a_round_lists_its_drafts_with_their_authors_and_what_each_won(visit, grounded):
    [event] = [event for event in grounded.events if event["kind"] == "playbooks"]
    assert [draft["author"] for draft in event["drafts"]] == ["tally", "model"]
    page = visit(grounded, "view=learning")
    page.locator("#round-1").click()
    kept, written = page.locator(".draft").all()
    expect(kept).to_contain_text(re.compile("^The tally's own rules: .* kept"))
    expect(written).to_contain_text(f"The model's playbook: {round(event['drafts'][1]['payoff'], 3):+g} bets")
    expect(written).to_contain_text(event["drafts"][1]["problems"][0])
    written.get_by_role("link").click()
    expect(page.locator(".table h2")).to_contain_text(event["drafts"][1]["phase"])


def test_the_curve_labels_its_axes_and_has_every_budget(visit, grounded):
    curve = section(visit(grounded, "view=learning"), "Learning curve")
    labels = curve.locator("svg text").all_text_contents()
    assert {"Calls for learning", "Regret (lower is better)"} <= set(labels)
    expect(curve.locator("circle")).to_have_count(3)
    point = grounded.summary["learning"]["curve"][1]
    expect(curve.locator("tr").nth(2)).to_contain_text(f"3{point['results']['regret']['mean']:.4f}")


def test_a_users_learner_shows_its_instructions_and_its_log(visit):
    async def mine(lab, policy):
        lab.log("round", idea="be bold")
        yield policy.changed(instructions="Always hit.")

    page = visit(learn("blackjack", method=mine, model=ScriptedModel(fill), hands=1))
    open_tab(page, "Learning")
    expect(section(page, "Instructions")).to_contain_text("Always hit.")
    assert "be bold" in tour(page)
