"""The page says what happened, whatever kind of run it shows."""

import re
import tarfile
from collections import Counter
from pathlib import Path

import pytest
from helpers import ROOT, SMALL_MODEL, fill
from loopback import completion
from playwright.sync_api import expect

from agentpro import AgentProError, ScriptedModel, evaluate, learn, open_run

from .browsing import fact, open_tab, section, tour
from .players import PARAGRAPHS, blackjack_log, breaking_after, holdem_log


def test_a_run_stopped_before_its_test_says_what_was_done_and_why_it_stopped(visit):
    run = learn("blackjack", method="erl", model=ScriptedModel(fill), train_deals=2, hands=200, max_calls=60)
    before = run.summary["learning"]["before"]["hands"]
    assert before > 30
    page = visit(run)
    expect(page.locator(".headline")).to_contain_text("--max-calls 60 is spent")
    expect(page.locator(".headline")).to_contain_text(f"played {before} test hands")
    expect(section(page, "Before learning")).to_contain_text(f"{before} hands")
    expect(section(page, "After learning")).to_contain_text("Not played: --max-calls 60 is spent")
    open_tab(page, "Strategy")
    expect(section(page, "Before learning").locator(".chart")).to_be_visible()
    open_tab(page, "Learning")
    expect(section(page, "Learning curve").locator("tr")).to_have_count(1 + 1)
    assert not re.search(r"No hand was finished|\b0 hands", tour(page))


def test_a_run_with_nothing_measured_draws_no_curve(visit):
    run = learn("blackjack", method="erl", model=ScriptedModel(fill), max_calls=1)
    page = visit(run, "view=learning")
    expect(page.locator(".account")).to_contain_text("It stopped early: --max-calls 1 is spent.")
    expect(page.locator(".plot")).to_have_count(0)
    tour(page)


def test_learning_that_was_cut_short_or_fruitless_says_so(visit):
    stands = ScriptedModel(lambda request: fill(request, Action="stand"))
    options = {"method": "reflexion", "model": stands, "train_deals": 4, "hands": 2}
    account = visit(learn("blackjack", **options), "view=learning").locator(".account")
    expect(account).to_contain_text("Nothing was learned")
    expect(account).to_contain_text("No reflection was seen to turn a failed deal into a win.")
    expect(account).not_to_contain_text("stopped")
    visit(learn("blackjack", learn_calls=1, out="short", **options), "view=learning")
    expect(account).to_contain_text("It stopped early: --learn-calls 1 is spent.")


@pytest.mark.parametrize(("calls", "words"), [(30, "It was interrupted."), (70, "took")])
def test_an_interrupted_run_shows_the_hands_that_it_has(calls, words, visit, cli):
    with pytest.raises(AgentProError):
        learn(
            "blackjack", method="erl", model=breaking_after(calls), train_deals=20, concurrency=1, out="cut"
        )
    page = visit(cli("report cut").out.strip())
    expect(page.locator(".headline")).to_contain_text(
        "before the learned policy was tested: it was interrupted"
    )
    open_tab(page, "Hands")
    expect(page.locator(".felt")).to_be_visible()
    open_tab(page, "Learning")
    expect(page.locator(".account")).to_contain_text(words)
    assert "unusable" not in tour(page)


def test_an_inherited_entry_links_to_no_hand_of_the_new_run(visit, pooled):
    first = pooled.repeats[0].policy
    run = learn("blackjack", method="erl", model=ScriptedModel(fill), policy=first, train_deals=4, hands=2)
    old, new = run.policy.heuristics[0], run.policy.heuristics[len(first.heuristics)]
    assert old.sources == new.sources == ("pool/0",)
    origins = fact(visit(run, "view=learning"), "Came from")
    expect(origins.first).to_contain_text("inherited")
    expect(origins.first.get_by_role("link")).to_have_count(0)
    expect(origins.nth(len(first.heuristics)).get_by_role("link")).to_have_text("pool/0")


def test_a_given_policy_is_all_inherited(visit, grounded):
    run = evaluate("blackjack", agent="playbook", policy=grounded.policy, hands=5)
    origins = fact(visit(run, "view=learning"), "Came from")
    expect(origins).to_have_text([re.compile("^inherited")] * len(grounded.policy.lessons))
    expect(origins.get_by_role("link")).to_have_count(0)


@pytest.mark.parametrize(
    ("group", "player"), [("after", "vanilla (agent)"), ("playbook", "playbook"), ("tallied", "playbook")]
)
def test_a_hand_names_who_played_it(group, player, visit, grounded):
    page = visit(grounded, f"view=hands&group={group}")
    expect(page.locator(".seat.own > :first-child")).to_have_text(f"P0 {player}")
    expect(page.locator(".played-by")).to_have_count(int(group != "after"))


def test_a_second_test_names_its_own_opponents(visit):
    options = {"opponents": "random", "test_opponents": "always-call", "train_deals": 1, "hands": 2}
    run = learn("leduc-holdem", method="erl", model=ScriptedModel(fill), **options)
    page = visit(run, "view=hands&group=transfer-after")
    expect(page.locator(".seat").first).to_contain_text("always-call")


def test_matches_without_memory_are_a_test_of_their_own(visit):
    run = evaluate("leduc-holdem", model=ScriptedModel(fill), match=2, hands=4)
    page = visit(run, "view=hands")
    expect(page.locator("#group option")).to_have_text(["Without memory", "With memory"])
    tour(page)


def test_an_import_says_so_and_claims_nothing_that_the_log_lacks(visit, cli):
    cli("import --out log", holdem_log("log.json"))
    page = visit(open_run("log"))
    expect(page.locator(".notices")).to_contain_text("Imported from a log")
    expect(fact(page, "Fallbacks")).to_have_count(0)
    text = tour(page)
    assert "not in the log" in text
    assert "none" not in text


def test_the_chart_counts_each_move_and_reddens_only_those_that_are_not_optimal(visit, cli):
    hard_18 = ["HT H8", "DT D8 DK"]  # One stands, and one hits.
    cli("import --out log", blackjack_log("log.json", hard_18))
    chart = visit(open_run("log"), "view=strategy").locator(".chart").first
    cell = chart.locator("tr", has_text="hard 18").locator("td").nth(7)
    expect(cell.locator("div")).to_have_text(["H1", "S1"])
    expect(chart.locator(".wrong")).to_have_text(["H1"])


def test_optimal_play_is_never_red_even_where_the_cards_held_change_it(visit):
    run = evaluate("blackjack", agent="optimal", hands=600)
    played = visit(run, "view=strategy").locator(".chart").first
    assert played.locator("td:has(.hit):has(.stand)").count() > 0
    expect(played.locator(".wrong")).to_have_count(0)


def test_two_seat_blackjack_has_an_ungraded_chart_and_the_reason(visit):
    run = evaluate("blackjack", agent="rule", opponents="random", hands=20)
    page = visit(run, "view=strategy")
    expect(page.get_by_text("optimal play is known only for one seat")).to_be_visible()
    for action, times in Counter(row["action"] for row in run.decisions()).items():
        assert sum(map(int, page.locator(f".chart .{action} small").all_inner_texts())) == times


def test_an_opponents_fallback_is_not_the_agents(visit):
    run = evaluate("leduc-holdem", agent="always-call", opponents="cot", model=ScriptedModel("?"), hands=3)
    page = visit(run, "view=hands")
    expect(page.locator(".hands .faint")).to_have_text(["opponent's fallback"] * 3)
    expect(page.locator("#only option[value=fallback]")).to_have_count(0)
    page.get_by_label("Filter").select_option("opponent-fallback")
    expect(page.locator(".decision")).to_contain_text("This opponent's fallback")


def test_chips_and_big_blinds_are_both_named(visit, holdem):
    hand = min(holdem.hands(), key=lambda hand: hand.payoff)
    page = visit(holdem, f"view=hands&hand={hand.id}&step=999")
    expect(page.locator(".seat.own")).to_contain_text(f"{-2 * hand.payoff:g} chips in")
    expect(page.locator(".seat.own .said")).to_have_text(f"{hand.payoff:g} big blinds")
    expect(page.locator(".pile")).to_contain_text(re.compile(r"Pot: \d+ chips = [\d.]+ big blinds"))


def test_a_costliest_mistake_opens_at_that_decision(visit, cli):
    cli("import --out log", blackjack_log("log.json", ["H2 H3 H4"]))  # A good hit, then a stand on 9.
    page = visit(open_run("log"))
    section(page, "Costliest mistakes").get_by_role("link").click()
    expect(page.locator(".decision h2")).to_contain_text("stand")
    expect(page.locator(".decision")).to_contain_text("A mistake")
    expect(page.locator(".moves .marked")).to_have_text("P0 stand")


def test_the_overview_has_each_opponents_payoff(visit, holdem):
    page = visit(holdem)
    for number, name in enumerate(["always-raise", "rule"], 1):
        mean = holdem.summary["opponent_payoffs"][number - 1]["mean"]
        expect(fact(page, f"Payoff of opponent {number}, {name}")).to_contain_text(f"{mean:+.3f}")


def test_small_numbers_read_well(visit, leduc):
    texts = visit(leduc).evaluate(
        "[signed(-0.0001), costText(0.0001), counted(1, 'lesson'), amount(-1, 'bets')]"
    )
    assert texts == ["0", "under 0.001", "1 lesson", "-1 bet"]


def test_a_served_runs_page_shows_its_reply_and_reasoning(visit, server):
    reply = f"Thought: {PARAGRAPHS}\nAction: stand"
    server.fault = lambda _: (200, completion(reply, reasoning_content="Let me count."), {})
    run = evaluate("blackjack", agent="cot", model="openai:big", base_url=server.url, hands=3)
    page = visit(run, "view=hands")
    expect(page.locator("h1")).to_have_text("cot · openai:big")
    page.keyboard.press("p")
    assert page.locator(".reply pre").all_inner_texts() == [reply, "Let me count."]
    assert "300 in prompts" in tour(page)


@pytest.mark.real_model
@pytest.mark.slow
def test_a_real_models_page(visit):
    options = {"method": "erl", "train_deals": 1, "hands": 1, "before": False, "max_tokens": 4}
    run = learn("blackjack", model=SMALL_MODEL, **options)
    page = visit(run, "view=learning")
    expect(page.locator("h1")).to_have_text("ERL · SmolLM2-135M-Instruct")
    expect(fact(page, "When")).to_have_text(run.policy.heuristics[0].trigger)
    fact(page, "Examples").get_by_role("link").click()
    page.keyboard.press("p")
    [hand] = run.hands()
    expect(page.locator(".reply pre")).to_have_text(run.call(hand.decisions[0].calls[0])["reply"])
    tour(page)


def test_the_runs_of_the_first_release_give_whole_pages(visit, cli):
    with tarfile.open(ROOT / "tests" / "released" / "save.tar.xz") as archive:
        archive.extractall(filter="data")
    kinds = "*-grounded-*", "*-erl-d*", "*-holdem-agent-pro-*", "leduc-*-reflexion-*", "kuhn-*"
    folders = [folder for kind in kinds for folder in Path("save").glob(kind)]
    page = visit(cli("report --out all.html", *folders, ROOT / "data_examples" / "holdem-taught").out.strip())
    assert page.evaluate("data.runs.length") == 6
    assert page.evaluate(
        "data.runs.every((run) => run.hands.length && run.hands.every((hand) => hand.scenes))"
    )
    text = tour(page)
    assert all(title in text for title in ("Search tree", "Trials", "Rounds", "Pool of heuristics"))
    assert "retired: no clear gain on fresh simulations" in text


@pytest.mark.parametrize("method", ["agent-pro", "reflexion", "erl"])
def test_hostile_text_stays_text_in_every_view(method, visit):
    attack = "</script><img src=x onerror=console.log(1)><!-- {{ 7*7 }} &amp;"

    def hostile(request):
        return fill(request, **{field.label: attack for field in request.form if not field.choices})

    options = {"train_deals": 2 if method == "erl" else 6, "hands": 3}
    options |= {"dev_deals": 3, "accept": "any"} if method == "agent-pro" else {}
    run = learn("blackjack", method=method, model=ScriptedModel(hostile, name=attack), **options)
    page = visit(run)
    tour(page)
    expect(page.locator("header")).to_contain_text(attack)
    expect(page.locator("main")).to_contain_text(attack)
    expect(page.locator("img")).to_have_count(0)
