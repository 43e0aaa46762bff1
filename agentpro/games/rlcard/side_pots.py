"""Side pots in a No-Limit Hold'em showdown between unequal stacks, which RLCard pays wrongly.

RLCard ranks the hands once. If the best of them is all in for less, it hands the side pots back.
"""

from collections.abc import Mapping, Sequence


def pay_pots(chips: Sequence[int], scores: Mapping[int, int], button: int) -> list[int]:
    """Each seat's payoff. `chips` is what it put in, and `scores` ranks the hands that were not folded.

    >>> pay_pots([10, 50, 80], {0: 3, 1: 2, 2: 1}, button=0)
    [20, 30, -50]
    """
    seats = len(chips)
    payoffs = [-paid for paid in chips]
    below = 0
    for level in sorted(set(chips)):
        payers = [seat for seat in range(seats) if chips[seat] >= level]
        best = max((scores[seat] for seat in payers if seat in scores), default=None)
        # Where all who paid this much have folded, nobody matched it, and it goes back to them.
        winners = [seat for seat in payers if scores.get(seat) == best]
        winners.sort(key=lambda seat: (seat - button - 1) % seats)
        share, odd_chips = divmod((level - below) * len(payers), len(winners))
        for place, seat in enumerate(winners):
            payoffs[seat] += share + (place < odd_chips)
        below = level
    return payoffs
