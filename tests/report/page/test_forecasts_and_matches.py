"""The page's calibration plots, forecasts beside the truth, and winnings by hand number."""

from helpers import fill
from playwright.sync_api import expect

from agentpro import ScriptedModel, evaluate, learn

from .browsing import open_tab, section, tour


def test_forecasts_are_plotted_and_lead_to_their_decisions(visit):
    reply = "Bust chance: 100%\nDealer bust chance: no idea\nAction: stand"
    run = evaluate("blackjack", model=ScriptedModel(reply), forecast=True, hands=30)
    page = visit(run)
    open_tab(page, "Forecasts")
    error = run.summary["forecasts"]["bust"]["errors"]["stated"]["mean"]
    expect(section(page, "Errors")).to_contain_text(f"{error:.4f}")
    expect(section(page, "Calibration of bust").locator("circle")).to_have_count(1)
    expect(section(page, "Calibration of dealer_bust")).to_have_count(0)
    section(page, "Furthest from the truth").get_by_role("link").first.click()
    cells = ["bust", "100%", "0%", "dealer_bust", "unreadable"]
    assert page.locator(".decision td").all_inner_texts()[:5] == cells
    tour(visit(run, phone=True))


def test_a_bots_strategy_and_the_cards_alone_are_both_shown(visit):
    options = {"train_deals": 2, "opponents": "rule", "hands": 2, "adjust": False}
    run = learn("limit-holdem", method="erl", model=ScriptedModel(fill), forecast=True, **options)
    page = visit(run, "view=forecasts")
    expect(section(page, "Errors, before learning")).to_contain_text("knows that bot's strategy")
    [(hand, step), *_] = [
        (hand.id, step)
        for hand in run.hands("before")
        for step, made in enumerate(hand.decisions)
        if any(truth and truth.chance != truth.cards_only for truth in made.truths.values())
    ]
    page = visit(run, f"view=hands&hand={hand}&step={step}")
    expect(page.locator(".decision")).to_contain_text("by the cards alone")
    tour(page)


def test_winnings_are_drawn_by_hand_number_with_and_without_memory(visit):
    run = evaluate("limit-holdem", model=ScriptedModel(fill), match=3, notes=2, hands=6, adjust=False)
    page = visit(run)
    open_tab(page, "Matches")
    expect(page.locator(".key span")).to_have_text(["Without memory", "With memory"])
    expect(page.locator(".plot circle")).to_have_count(6)
    page = visit(run, "view=hands&hand=play/1&step=99")
    expect(page.locator(".decision")).to_contain_text(list(run.hands())[1].match_notes)
    tour(page)
