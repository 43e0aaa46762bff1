"""Our tables against RLCard's envs and PokerKit."""

import warnings
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
import rlcard
from pokerkit import Automation, FixedLimitTexasHoldem
from rlcard.games.base import Card

from agentpro.games.blackjack.game import Blackjack
from agentpro.games.blackjack.rules import Rules, count
from agentpro.games.blackjack.state import BlackjackState
from agentpro.games.blackjack.view import BlackjackView
from agentpro.games.cards import DECK, FROM_CODE, FROM_RLCARD, RLCARD_CODES, codes
from agentpro.games.holdem import strength
from agentpro.games.holdem.game import Holdem
from agentpro.games.holdem.state import HoldemState
from agentpro.games.holdem.view import HoldemView


def numbers(cards):
    return tuple(FROM_RLCARD[card.get_index()] for card in cards)


@pytest.mark.parametrize("seats", [2, 3, 4, 9])
def test_limit_holdem_is_exactly_rlcards(seats):
    for seed in range(150):
        env, random = rlcard.make("limit-holdem", {"game_num_players": seats, "seed": seed}), Random(seed)
        theirs, actor = env.reset()
        holes = [numbers(player.hand) for player in env.game.players]
        ours = HoldemState(holes, numbers(env.game.dealer.deck[:-6:-1]), (actor - 2) % seats)
        while not env.is_over():
            view = ours.observe()
            assert (view.seat, list(view.legal)) == (actor, theirs["raw_legal_actions"])
            assert view.rlcard_state["raw_obs"]["all_chips"] == theirs["raw_obs"]["all_chips"]
            assert np.array_equal(view.vector, theirs["obs"])
            ours.apply(action := random.choice(view.legal))
            theirs, actor = env.step(view.action_ids[action])
        assert ours.actor is None
        # An odd chip in a split pot goes to a winner drawn at random.
        assert sorted(ours.payoffs()) == sorted(env.get_payoffs())
        assert np.abs(np.subtract(ours.payoffs(), env.get_payoffs())).max() <= 1


def test_only_rlcards_rules_give_a_called_raiser_another_turn():
    for standard, street in (False, 0), (True, 1):
        state = Holdem(4, standard=standard).deal(0).play(["fold", "fold", "raise", "call"])
        assert state.street == street


def test_standard_holdem_agrees_with_pokerkit(request):
    manual = (Automation.HOLE_DEALING, Automation.BOARD_DEALING, Automation.CARD_BURNING)
    automatic = tuple(step for step in Automation if step not in manual)
    warnings.simplefilter("ignore")
    for seed in range(10_000 if request.config.getoption("thorough") else 600):
        random, seats = Random(seed), 2 + seed % 5
        ours = Holdem(seats, standard=True).deal(seed)
        order = ours.after_button(range(seats))
        theirs = FixedLimitTexasHoldem.create_state(automatic, True, 0, (1, 2), 2, 4, 200, seats)
        for seat in order:
            theirs.deal_hole("".join(codes(ours.holes[seat])))
        while ours.actor is not None:
            if theirs.can_burn_card("??"):
                theirs.burn_card("??")
                theirs.deal_board("".join(codes(ours.shown_board[len(theirs.board_cards) :])))
            moves = {
                "call" if theirs.checking_or_calling_amount else "check": theirs.can_check_or_call(),
                "raise": theirs.can_complete_bet_or_raise_to(),
                "fold": theirs.can_fold(),
            }
            assert order[theirs.actor_index] == ours.actor
            assert {move for move, legal in moves.items() if legal} == set(ours.legal)
            action = random.choices(ours.legal, [1 if move == "fold" else 3 for move in ours.legal])[0]
            ours.apply(action)
            {"raise": theirs.complete_bet_or_raise_to, "fold": theirs.fold}.get(
                action, theirs.check_or_call
            )()
        assert not theirs.status
        assert [2 * ours.payoffs()[seat] for seat in order] == list(theirs.payoffs)


def test_no_board_card_is_shown_after_the_last_fold():
    game = Holdem(3)
    for seed in range(200):
        state, random = game.deal(seed), Random(seed)
        while state.actor is not None:
            board = state.observe().board
            state.apply(random.choice(state.legal))
        assert state.shown_board == board


def test_scores_in_bulk_match_the_evaluator():
    hands = np.random.default_rng(0).random((5000, 52)).argsort(1)
    for size in 5, 6, 7:
        found = strength.scores(strength.pack(hands[:, :2]), strength.pack(hands[:, 2:size]), size)
        assert found.tolist() == [strength.score(hand[:size]) for hand in hands.tolist()]


@pytest.mark.parametrize("seats", [1, 3])
def test_blackjack_is_exactly_rlcards(seats):
    env = rlcard.make("blackjack", {"game_num_players": seats})
    for seed in range(200):
        random, deck = Random(seed), Random(seed).sample(DECK, 52)
        env.game.np_random = SimpleNamespace(
            shuffle=lambda cards, deck=deck: cards.put(DECK, [Card(*RLCARD_CODES[card]) for card in deck]),
            choice=lambda cards: cards - 1,
        )
        theirs, _ = env.reset()
        state = BlackjackState([deck], seats, Rules())
        while not env.is_over():
            assert state.observe() == BlackjackView.from_rlcard(theirs, env.get_player_id())
            action = random.randrange(2)
            theirs, _ = env.step(action)
            state.apply(("hit", "stand")[action])
        assert (state.actor, state.payoffs()) == (None, tuple(env.get_payoffs()))
        assert state.cards()["dealer"] == codes(numbers(env.game.dealer.hand))


def blackjack(player, dealer, draws, stands=17):
    """The dealer's second card is the up card."""
    dealt = [FROM_CODE[code] for code in [player[0], dealer[0], player[1], dealer[1], *draws]]
    return BlackjackState([[card for card in DECK if card not in dealt] + dealt[::-1]], 1, Rules(21, stands))


@pytest.mark.parametrize(
    ("player", "dealer", "draws", "actions", "stands", "payoff"),
    [
        (["As", "Ks"], ["Th", "6h"], ["5c"], ["stand"], 17, 0),
        (["Ts", "8s"], ["Ah", "6h"], ["4c"], ["stand"], 17, 1),
        (["Ts", "6s"], ["Th", "6h"], ["Tc", "Td"], ["hit"], 17, -1),
        (["Ts", "6s"], ["Th", "5h"], ["5c"], ["stand"], 17, -1),
        (["Ts", "6s"], ["Th", "5h"], ["5c"], ["stand"], 15, 1),
    ],
    ids=["a natural ties with 21", "soft 17 stands", "both bust", "15 draws", "15 stands in the variant"],
)
def test_blackjack_pays_as_its_rules_say(player, dealer, draws, actions, stands, payoff):
    state = blackjack(player, dealer, draws, stands)
    for action in actions:
        state.apply(action)
    assert (state.actor, state.payoffs()) == (None, (payoff,))


def test_a_bust_players_record_leaves_out_the_dealers_draws():
    for seed in range(30):
        state = Blackjack().deal(seed)
        while state.actor is not None:
            assert count(state.observe().hand)[0] <= 21
            state.apply("hit")
        assert "dealer" not in state.outcome(0)


@pytest.mark.parametrize(
    ("hole", "board", "made"),
    [
        ("Ah Kd", "7c 7d 2s", "one pair, but so does everyone, from the board alone"),
        ("Ah 7h", "7c 8d 2s", "one pair"),
        ("Ah Ad", "7c 7d 2s 9h", "two pair"),
        ("Ah Kd", "7c 8d 9s Th Jc", "a straight, but so does everyone, from the board alone"),
        ("Ah Kd", "7c 8d 2s", "high card"),
    ],
)
def test_holdem_says_when_a_hand_is_only_the_boards(hole, board, made):
    hole, board = (tuple(FROM_CODE[code] for code in cards.split()) for cards in (hole, board))
    view = HoldemView(0, ("check",), hole, board, len(board) - 2, (2, 2), (0, 1), (), 0)
    assert view.text.endswith(f"You have {made}.")
