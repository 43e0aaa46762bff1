"""Take the luck out of a Hold'em payoff, in the manner of AIVAT (Burch et al., 2018).

Whenever cards are dealt, or an opponent with a known strategy draws an action, the luck is the value of
what happened less the mean value of what could have. That has mean zero for any value function that was
fixed beforehand, so subtracting it never biases a result, however poor the function. Ours is a small
network, trained once on bots' games to leave the least variance (train_examples/train_luck.py).
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from agentpro.core.files import DATA
from agentpro.core.observation import Strategy
from agentpro.core.records import Hand
from agentpro.core.scorer import Scorer
from agentpro.core.seeds import derive
from agentpro.games.cards import DECK
from agentpro.games.holdem.state import HoldemState
from agentpro.games.holdem.value_inputs import ValueInputs

_SAMPLED_DEALS = 40  # Alternatives drawn for the hole cards and the flop; one card has all of its own.

Event = tuple[np.ndarray, np.ndarray]


def chance_events(hand: Hand, strategies: Sequence[Strategy | None], standard: bool) -> Event:
    """Positions that chance led to or could have, and weights that sum their values to the hand's luck."""
    rows, weights = zip(*_walk(hand, strategies, standard), strict=True)
    return np.concatenate(rows), np.concatenate(weights, dtype=np.float32)


def _walk(hand: Hand, strategies: Sequence[Strategy | None], standard: bool) -> Iterator[Event]:
    state = HoldemState.from_cards(hand.cards, standard=standard)
    random = np.random.default_rng(derive(hand.seed, "luck", hand.rotation))
    known: list[int] = []
    for decision in hand.decisions:
        dealt = [*(card for hole in state.holes for card in hole), *state.shown_board]
        if len(dealt) > len(known):
            decks = _alternatives(known, dealt[len(known) :], random)
            inputs, known = ValueInputs(decks, state, hand.seat, strategies), dealt
            yield inputs.rows(state), np.append(1, np.full(len(decks) - 1, -1 / (len(decks) - 1)))
        if decision.seat == hand.seat and decision.action == "fold":
            return  # The payoff is settled.
        if (strategy := strategies[decision.seat]) and len(chances := strategy(state.observe())) > 1:
            rows = [inputs.dealt_row(state.copy().play([action])) for action in chances]
            surprises = [(action == decision.action) - chance for action, chance in chances.items()]
            yield np.array(rows), np.array(surprises)
        state.apply(decision.action)


def _alternatives(known: list[int], new: list[int], random: np.random.Generator) -> np.ndarray:
    """Whole decks that start with the known cards. The first goes on with the new ones."""
    unseen = random.permutation(sorted(set(DECK).difference(known)))
    if len(new) == 1:
        others = unseen[np.add.outer(*[range(len(unseen))] * 2) % len(unseen)]
    else:
        others = random.permuted(np.tile(unseen, (_SAMPLED_DEALS, 1)), axis=1)
    actual = [*new, *random.permutation([card for card in unseen.tolist() if card not in new])]
    return np.hstack([np.tile(np.array(known, int), (len(others) + 1, 1)), np.vstack([actual, others])])


@cache
def _network() -> list[tuple[np.ndarray, np.ndarray]]:
    tensors = load_file(DATA / "luck.safetensors")
    return [(tensors[f"{layer}.weight"].T.copy(), tensors[f"{layer}.bias"]) for layer in (0, 2, 4)]


class LuckRemover(Scorer):
    """Gives a hand its adjusted payoff."""

    removes_luck = True

    def __init__(self, standard: bool) -> None:
        self._standard = standard

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        rows, weights = chance_events(hand, strategies, self._standard)
        *hidden, (last, bias) = _network()
        signal = rows
        for layer, shift in hidden:
            signal = np.maximum(signal @ layer + shift, 0)
        values = (signal @ last + bias)[:, 0] * rows[:, 0]
        return {"adjusted_payoff": hand.payoff - float(values @ weights)}
