"""What a learner may know: what a player is told of the game, and what its seat saw of a hand."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from agentpro.core.game import Game
from agentpro.core.records import Decision, Feature, Features, Hand, Observation
from agentpro.core.scorer import as_scorer

CertainPayoffs = Callable[[Features], Mapping[str, float]]
"""From a turn's features, the payoff of each action that leaves nothing to chance."""


@dataclass(frozen=True)
class KnownGame:
    """A game as a player knows it. It has no solver, no bots and no way to deal.

    Attributes:
        family: The game that a policy for it names. A hidden rule is not in it.
        actions: Those that came up in a little random play.
        features: By name, the words that each feature takes, or else one of its values. More numbers could
            give away a hidden rule.
        meanings: By name, what a feature means, where the game says.
        removes_luck: Whether its hands have a luck-adjusted payoff.
    """

    family: str
    rules: str
    unit: str
    seats: int
    actions: tuple[str, ...]
    features: Mapping[str, Sequence[Feature]]
    meanings: Mapping[str, str]
    certain_payoffs: CertainPayoffs
    removes_luck: bool

    @property
    def name(self) -> str:
        return self.family

    def uncertain_actions(self, observation: Observation) -> Sequence[str]:
        """The actions to explore. One whose payoff is certain, as a fold's is, teaches nothing."""
        certain = self.certain_payoffs(observation.features) if observation.features else {}
        return [action for action in observation.legal if action not in certain] or observation.legal

    @classmethod
    def of(cls, game: Game) -> Self:
        from agentpro.games.sampling import sample_views  # It loads NumPy, which --help has no need of.

        views = list(sample_views(game))
        seen: dict[str, list[Feature]] = defaultdict(list)
        for view in views:
            for name, value in view.features.items():
                if isinstance(value, str) or name not in seen:
                    seen[name] += [*game.words.get(name, ()), value]
        return cls(
            family=game.family,
            rules=game.rules,
            unit=game.unit,
            seats=game.seats,
            actions=tuple(dict.fromkeys(action for view in views for action in view.legal)),
            features={name: tuple(dict.fromkeys(values)) for name, values in seen.items()},
            meanings=dict(game.meanings),
            certain_payoffs=lambda features: game.certain_payoffs(features),  # A bound method gives its game.
            removes_luck=any(as_scorer(scorer).removes_luck for scorer in game.scorers()),
        )


def as_seen(hand: Hand) -> Hand:
    """The hand less all that its seat never saw: other players' cards, views, thoughts and hidden moves."""
    told = dict(hand.cards.get("hidden_moves", ()))
    decisions = [
        decision if decision.seat == hand.seat else Decision(told.get(turn, decision.action), decision.seat)
        for turn, decision in enumerate(hand.decisions)
    ]
    return replace(hand, decisions=decisions, cards={}, revealed="")
