"""The Hands view: the table at every step, and its use by mouse, keyboard and touch."""

import re

import pytest
from helpers import KUHN, ROOT, fill
from playwright.sync_api import expect

from agentpro import Bot, ScriptedModel, evaluate

from .browsing import faces, tour
from .players import PARAGRAPHS

RANKS = {"jack": "J", "queen": "Q", "king": "K"}
CONTRAST = """(element) => {
    const light = (colour) => {
        const linear = (part) => (part <= 0.03928 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
        const [red, green, blue] = colour.match(/[\\d.]+/g).map((part) => linear(part / 255));
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    const style = getComputedStyle(element);
    return style.opacity * light(style.color) / light(style.backgroundColor);
}"""


def first_turn(hand):
    return f"view=hands&hand={hand.id}&step={hand.decisions.index(hand.own_decisions[0])}"


def test_stepping_through_a_hand(visit, holdem):
    hand = next(hand for hand in holdem.hands() if hand.deal)
    page = visit(holdem, "view=hands")
    page.keyboard.press("j")
    expect(page.locator(".card.face")).to_have_count(2)
    page.keyboard.press("c")
    expect(page.locator(".card.face")).to_have_count(6)
    for decision in hand.decisions:
        assert re.fullmatch(
            f"(?s)P{decision.seat} .*\n{decision.action}", page.locator(".acting").inner_text()
        )
        page.keyboard.press("ArrowRight")
    expect(page.locator(".card.face")).to_have_count(6 + len(hand.cards["board"]))
    page.reload()
    expect(page.get_by_role("heading", name="The end")).to_be_visible()


def test_the_move_list_breaks_at_each_street_and_marks_the_agent(visit, holdem):
    hand = next(holdem.hands())
    page = visit(holdem, "view=hands")
    expect(page.locator(".moves h3")).to_have_text(["Preflop", "Flop", "Turn", "River"])
    expect(page.locator(".moves .own")).to_have_text([f"P2 {made.action}" for made in hand.own_decisions])


class FoldsToTheBoard(Bot):
    name = "folds-to-the-board"
    board = ""

    def strategy(self, observation):
        if (board := observation.features["board"]) == "none":
            return {"call" if "call" in observation.legal else "check": 1.0}
        type(self).board = self.board or board  # A scorer later asks about every other board.
        return {"fold": 1.0}


def test_leduc_shows_the_cards_and_pot_at_a_bots_turn_and_the_board_before_a_fold(visit):
    run = evaluate("leduc-holdem", agent="always-call", opponents=[FoldsToTheBoard()], hands=1)
    [hand] = run.hands()
    page = visit(run, f"view=hands&step={len(hand.decisions) - 1}&cards=all")
    for _ in "the bot's turn", "the end":
        assert [name[0] for name in faces(page.locator(".pile"))] == [RANKS[FoldsToTheBoard.board]]
        expect(page.locator(".seat .card.face")).to_have_count(2)
        expect(page.locator(".pile")).to_contain_text("Pot: ")
        page.keyboard.press("ArrowRight")


def test_kuhn_is_drawn_and_hides_the_opponents_card_until_a_showdown(visit):
    run = evaluate(KUHN, agent="always-raise", opponents="always-call", hands=1, seat=1)
    [hand] = run.hands()
    held = [RANKS[card] for card in re.findall(r"held the (\w+)", hand.revealed)]
    page = visit(run, "view=hands")
    assert faces(page) == held[1:]
    expect(page.locator(".pile")).to_have_text("Pot: 2 chips")
    page.get_by_role("link", name="The end").click()
    assert faces(page) == held
    expect(page.locator(".pile")).to_have_text("Pot: 4 chips")


def test_uno_shows_a_card_played_on_a_draw_and_names_the_winner(visit):
    run = evaluate("uno", agent="random", hands=1)
    page = visit(run, "view=hands")
    move = page.locator(".moves a", has_text="draw, and play").first
    card = move.inner_text().partition("and play ")[2]
    move.click()
    page.keyboard.press("ArrowRight")
    assert faces(page.locator(".pile")) == [card]
    page.get_by_role("link", name="The end").click()
    winner = next(run.hands()).payoffs.index(1)
    expect(page.locator(".decision")).to_contain_text(re.compile(f"P{winner} random.* won"))


def test_a_table_with_many_cards_fits_a_phone(visit):
    page = visit(evaluate("bridge", agent="random", hands=1), "view=hands&cards=all", phone=True)
    expect(page.locator(".card.face")).to_have_count(52)
    tour(page)


def test_a_game_that_is_not_drawn_shows_what_each_seat_saw(visit):
    run = evaluate(f"{ROOT / 'games' / 'high_card.py'}:HighCard", agent="random", hands=1)
    bots_card, own_card = next(run.hands()).cards["held"]
    page = visit(run, "view=hands")
    expect(page.locator(".sheet .lines")).to_have_text(f"Your card is {own_card}.")
    page.keyboard.press("c")
    expect(page.locator(".sheet .lines")).to_have_text(f"Your card is {bots_card}.")


@pytest.mark.parametrize("phone", [False, True])
def test_next_stays_under_the_pointer(phone, visit):
    page = visit(evaluate("uno", agent="random", hands=1), "view=hands&cards=all", phone=phone)
    box = page.locator("#next").bounding_box()
    for step in range(1, 5):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        expect(page).to_have_url(re.compile(rf"step={step}\b"))


def test_a_key_straight_after_a_link_acts_on_the_new_view(visit, holdem):
    page = visit(holdem, "view=hands")
    page.locator(".hands a").nth(3).evaluate(
        """(link) => {
            link.click();
            dispatchEvent(new KeyboardEvent("keydown", { key: "j" }));
        }"""
    )
    expect(page.locator(".table h2")).to_have_text("Hand play/4")


def test_the_prompt_is_near_by_keyboard_and_stays_open_and_in_focus(visit, holdem):
    hand = next(holdem.hands())
    page = visit(holdem, first_turn(hand))
    for _ in range(12):
        if page.evaluate("document.activeElement.id") != "prompt":
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    call = holdem.call(hand.own_decisions[0].calls[0])
    assert page.locator("pre").all_inner_texts() == [
        call["reply"],
        *(said["content"] for said in call["messages"]),
    ]
    assert PARAGRAPHS in call["reply"]
    reply, prompt = page.locator(".reply").bounding_box(), page.locator(".prompt").bounding_box()
    assert prompt["width"] > 500
    assert reply["y"] < prompt["y"] + 100

    scrolled = page.evaluate("scrollY")
    page.keyboard.press("ArrowDown")
    page.wait_for_function("(before) => scrollY > before", arg=scrolled)
    expect(page.locator(".table h2")).to_have_text(f"Hand {hand.id}")
    for key in "ArrowRight", "ArrowLeft":
        page.keyboard.press(key)
        expect(page.locator("details[open] > #prompt")).to_be_focused()


def test_arrows_move_within_the_list_of_hands(visit, holdem):
    page = visit(holdem, "view=hands")
    page.locator(".hands a").nth(1).click()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".hands a").nth(2)).to_be_focused()
    expect(page.locator(".table h2")).to_have_text("Hand play/2")


def test_a_phone_shows_the_controls_the_table_and_the_reasoning_together(visit, holdem):
    page = visit(holdem, first_turn(next(holdem.hands())), phone=True)
    for part in "#back", "#next", "#copy", ".felt", ".decision .lines":
        expect(page.locator(part).first).to_be_in_viewport(ratio=1)
    page.locator(".hands a").nth(5).click()
    expect(page.locator(".table h2")).to_have_text("Hand play/5")
    expect(page.locator(".felt")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("name", ["holdem", "grounded", "searched"])
def test_nothing_overflows_a_phone(name, visit, request):
    run = request.getfixturevalue(name)
    tour(visit(run, first_turn(next(run.hands())), phone=True))


def test_the_starting_hands_can_be_read_on_a_phone(visit, holdem):
    cells = visit(holdem, "view=strategy", phone=True).locator(".starts td")
    sizes = cells.evaluate_all("cells => cells.map((cell) => parseFloat(getComputedStyle(cell).fontSize))")
    assert len(sizes) == 169
    assert min(sizes) >= 12


def test_a_folded_seat_can_be_read(visit, holdem):
    hand = next(hand for hand in holdem.hands() if any(made.action == "fold" for made in hand.decisions))
    assert visit(holdem, f"view=hands&hand={hand.id}&step=999").locator(".folded").evaluate(CONTRAST) >= 4.5


def test_copy_link_copies_the_hand_and_step(visit, holdem):
    page = visit(holdem, "view=hands")
    page.get_by_role("button", name="Copy link").click()
    expect(page.locator("#copy")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert re.search(r"report.html#run=holdem-\w{4}&view=hands&hand=play%2F0&step=0$", copied)


def test_filters_and_orders_keep_to_one_phase(visit, grounded):
    hands, page = list(grounded.hands()), visit(grounded, "view=hands")
    listed = page.locator(".hands a > :first-child")
    page.get_by_label("Sort").select_option("loss")
    expect(listed).to_have_text([hand.id for hand in sorted(hands, key=lambda hand: hand.payoff)])
    page.get_by_label("Filter").select_option("mistake")
    expect(listed).to_have_count(sum(any(made.cost >= 0.001 for made in hand.decisions) for hand in hands))
    expect(page.locator(".decision")).to_contain_text("A mistake")
    page.get_by_label("Phase").select_option("tallied")
    expect(page.locator("#only")).to_have_value("mistake")
    page.get_by_label("Filter").select_option("")
    expect(listed.first).to_contain_text("tally-1/")


def test_only_filters_that_can_match_are_offered(visit, holdem):
    expect(visit(holdem, "view=hands").locator("#only option")).to_have_text(["All hands", "Losses"])


def test_the_agents_fallbacks_can_be_listed(visit):
    model = ScriptedModel(lambda request: "?" if "ace" in request.messages[1]["content"] else fill(request))
    run = evaluate("blackjack", model=model, hands=30)
    page = visit(run, "view=hands&only=fallback")
    expect(page.locator(".hands a")).to_have_count(
        sum(any(d.fallback for d in h.decisions) for h in run.hands())
    )
    expect(page.locator(".decision")).to_contain_text("The agent's fallback")
    expect(page.locator(".notices")).to_contain_text("FALLBACKS")


def test_a_long_and_wordy_run_gives_a_small_page_with_statistics_over_all_hands(visit):
    model = ScriptedModel(lambda request: fill(request, Thought="<>" * 9000))
    run = evaluate("blackjack", agent="cot", model=model, hands=50)
    assert (run.folder / "report.html").stat().st_size < 8_200_000
    page = visit(run, "view=hands")
    assert 0 < page.locator(".hands a").count() < 50
    page.get_by_text("Which hands are here?").click()
    expect(page.get_by_text("Statistics cover every hand")).to_be_visible()
    winnings = page.evaluate("data.runs[0].overview.cards[0].winnings.sums.Raw.at(-1)")
    assert winnings == sum(hand.payoff for hand in run.hands())
