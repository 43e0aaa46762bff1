"""The Learning view: where a lesson was used, why a guideline won, and what each round changed."""

import re

from helpers import fill
from playwright.sync_api import expect

from agentpro import Policy, ScriptedModel, learn
from agentpro.core import triggers
from agentpro.core.policy import Lesson

from .browsing import fact, open_tab, section, tour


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
    for lesson, origins in zip(grounded.policy.lessons, fact(page, "From").all(), strict=True):
        addresses = origins.get_by_role("link").evaluate_all("links => links.map((link) => link.hash)")
        for source, address in zip(lesson.sources, addresses, strict=True):
            turn = int(re.search(r"mark=(\d+)", address)[1])
            rows = grounded.decisions(source.partition("/")[0])
            [row] = [row for row in rows if (row["hand"], row["turn"]) == (source, turn)]
            assert triggers.matches(triggers.parse(lesson.trigger), row["features"])
    fact(page, "From").get_by_role("link").first.click()
    expect(page.locator(".moves .marked[aria-current]")).to_have_count(1)


def test_a_heuristic_leads_to_the_hands_that_it_was_picked_for(visit, pooled):
    seed = pooled.repeats[0]
    headline = seed.policy.heuristics[0].headline
    hands = [hand.id for hand in seed.hands() if headline in hand.decisions[0].lessons]
    assert 0 < len(hands) < 30
    page = visit(pooled, "run=1&view=learning")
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


def test_each_round_lists_the_lessons_that_it_added_and_retired(visit):
    start = Policy(game="blackjack", lessons=[Lesson(trigger="total >= 20", action="hit")])
    options = {
        "method": "grounded",
        "rounds": 2,
        "train_deals": 1,
        "decisions": 200,
        "redeals": 2,
        "hands": 1,
    }
    run = learn("blackjack", model=ScriptedModel(fill), policy=start, **options)
    page, in_use = visit(run, "view=learning"), {("total >= 20", "hit")}
    for event in (event for event in run.events if event["kind"] == "round"):
        playbook = {(lesson["trigger"], lesson["action"]) for lesson in event["lessons"]}
        title = page.locator(f"#round-{event['round']}")
        title.click()
        tables = title.locator("..").locator("table")
        changes = [change for change in (playbook - in_use, in_use - playbook) if change]
        for number, change in enumerate(changes):
            assert sorted(tables.nth(number).locator("code").all_inner_texts()) == sorted(
                when for when, _ in change
            )
        in_use = playbook if event["adopted"] else in_use
    expect(section(page, "Rounds")).to_contain_text("1 retired")
    expect(section(page, "Rounds")).to_contain_text("the evidence does not favour its action")


def test_the_curve_labels_its_axes_and_points_and_has_every_budget(visit, grounded):
    curve = section(visit(grounded, "view=learning"), "Learning curve")
    labels = curve.locator("svg text").all_text_contents()
    assert {"Model calls for learning", "Regret, bets per hand", "before", "after"} <= set(labels)
    point = grounded.summary["learning"]["curve"][1]
    expect(curve.locator("tr", has_text="within 1")).to_contain_text(
        f"{point['results']['regret']['mean']:.4f}"
    )


def test_a_users_learner_shows_its_instructions_and_its_log(visit):
    async def mine(lab, policy):
        lab.log("round", idea="be bold")
        yield policy.changed(instructions="Always hit.")

    page = visit(learn("blackjack", method=mine, model=ScriptedModel(fill), hands=1))
    open_tab(page, "Learning")
    expect(section(page, "Instructions")).to_contain_text("Always hit.")
    assert "be bold" in tour(page)
