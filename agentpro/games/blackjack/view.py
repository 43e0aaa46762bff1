"""Blackjack as it is shown: a seat's observation, a hand's end in words, and its scenes in a replay."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

import numpy as np

from agentpro.core.game import Scene, Spot
from agentpro.core.records import Features, Hand
from agentpro.games.blackjack.rules import POINTS, STANDARD, Rules, count, count_aces
from agentpro.games.cards import DECK, FROM_CODE, FROM_RLCARD, RANK_WORDS, rlcard_codes
from agentpro.games.rlcard import env_state

ACTIONS = ("hit", "stand")


def _ranks(cards: Sequence[int]) -> str:
    # Suits and order mean nothing here, and leaving them out lets equal situations share a model call.
    return ", ".join(RANK_WORDS[card // 4] for card in sorted(cards, reverse=True))


def describe_end(hand: Sequence[int], dealer: Sequence[int], rules: Rules = STANDARD) -> str:
    total, dealers = count(hand, rules.limit)[0], count(dealer, rules.limit)[0]
    if rules.house:
        if total > rules.limit:
            return f"You went bust with {total}."
        ended = "went bust" if dealers > rules.limit else "ended"
        return f"You stood on {total}. The dealer {ended} with {dealers}."
    if total > 21:  # RLCard's dealer draws even now, which would only mislead a reflection.
        return f"You went over 21 with {_ranks(hand)} ({total})."
    bust = ", over 21" if dealers > 21 else ""
    return f"You stood on {_ranks(hand)} ({total}). The dealer ended with {_ranks(dealer)} ({dealers}{bust})."


@dataclass(slots=True)
class BlackjackView:
    seat: int
    hands: tuple[tuple[int, ...], ...]
    up_card: int
    legal: tuple[str, ...] = ACTIONS
    rules: Rules = STANDARD

    @classmethod
    def from_rlcard(cls, state: dict[str, Any], seat: int) -> Self:
        raw = state["raw_obs"]
        hands = [cards for name, cards in raw.items() if name.startswith("player")]
        numbers = tuple(tuple(FROM_RLCARD[code] for code in hand) for hand in hands)
        return cls(int(seat), numbers, FROM_RLCARD[raw["dealer hand"][-1]])

    @property
    def hand(self) -> tuple[int, ...]:
        return self.hands[self.seat]

    @property
    def text(self) -> str:
        total, high_aces = count_aces(self.hand, self.rules.limit)
        if self.rules.house:
            # With an endless deck only totals matter, so equal ones read alike and share a model call.
            # No "hard 17": a model that reads those words plays by the usual chart, whatever it is told.
            aces = "an ace" if high_aces == 1 else f"{high_aces} aces"
            soft = f", with {aces} counted as 11" if high_aces else ""
            up_card = "ace" if POINTS[self.up_card] == 11 else POINTS[self.up_card]
            return f"Your total: {total}{soft}.\nDealer's up card: {up_card}."
        others = [f"Player {seat} has: {_ranks(hand)}.\n" for seat, hand in enumerate(self.hands)]
        del others[self.seat]
        own = f"Your total: {'soft' if high_aces else 'hard'} {total}, from {_ranks(self.hand)}."
        return f"Dealer's up card: {_ranks([self.up_card])}.\n{''.join(others)}{own}"

    @property
    def features(self) -> Features:
        total, soft = count(self.hand, self.rules.limit)
        return {"total": total, "soft": soft, "up_card": POINTS[self.up_card]}

    @property
    def unseen(self) -> list[int]:
        """The cards that may come next. An endless deck always holds them all."""
        seen = () if self.rules.house else {self.up_card, *(card for hand in self.hands for card in hand)}
        return [card for card in DECK if card not in seen]

    @property
    def bust_chance(self) -> float:
        limit = self.rules.limit
        return fmean(count([*self.hand, card], limit)[0] > limit for card in self.unseen)

    @property
    def hints(self) -> str:
        hint = f"Chance that one more card takes you over {self.rules.limit}: {self.bust_chance:.0%}."
        return "" if self.rules.hidden else hint

    @property
    def action_ids(self) -> dict[str, int]:
        return {"hit": 0, "stand": 1}

    @property
    def vector(self) -> np.ndarray:
        return np.array([count(self.hand, self.rules.limit)[0], POINTS[self.up_card]], dtype=np.float32)

    @property
    def raw_actions(self) -> dict[str, str]:
        return {action: action for action in self.legal}

    @property
    def rlcard_state(self) -> dict[str, Any]:
        dealer = rlcard_codes([self.up_card])
        raw = {f"player{seat} hand": rlcard_codes(hand) for seat, hand in enumerate(self.hands)}
        shared = {"actions": ACTIONS, "dealer hand": dealer, "state": (rlcard_codes(self.hand), dealer)}
        return env_state(self.vector.astype(np.int64), self.action_ids, raw | shared, [])


def blackjack_scenes(hand: Hand, limit: int) -> list[Scene]:
    final, dealer = hand.cards["hands"], hand.cards["dealer"]
    shown = _spot(dealer[1:2], limit).caption
    waiting = Spot(tuple(dealer[:2]), hidden=1, caption=f"shows {shown}", badge="Dealer")
    held = [2] * len(final)
    scenes = []
    for decision in hand.decisions:
        seats = tuple(_spot(cards[:number], limit) for cards, number in zip(final, held, strict=True))
        scenes.append(Scene(seats, (waiting,)))
        held[decision.seat] += decision.action == "hit"
    seats = tuple(_spot(cards, limit) for cards in final)
    return [*scenes, Scene(seats, (_spot(dealer, limit, "Dealer"),))]


def _spot(cards: Sequence[str], limit: int, badge: str = "") -> Spot:
    total, soft = count([FROM_CODE[code] for code in cards], limit)
    caption = f"{total}, bust" if total > limit else f"soft {total}" if soft else str(total)
    return Spot(tuple(cards), caption=caption, badge=badge)
