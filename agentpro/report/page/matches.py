"""The Matches view: winnings against the number of the hand, for each of a run's tests."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentpro.core.results import Winnings
from agentpro.report.page.phases import Test

_MOST_LINES = 3  # The page has that many colours.


@dataclass
class MatchLine:
    """One line of the plot."""

    title: str
    luck_removed: bool
    winnings: list[Winnings]


def match_lines(tests: Sequence[Test]) -> list[MatchLine]:
    """Empty for a run that played no matches."""
    lines = [
        MatchLine(test.group.title, "adjusted_payoff" in test.results, test.results["winnings"])
        for test in tests
        if "winnings" in test.results and not test.is_checkpoint
    ]
    return lines[:_MOST_LINES]
