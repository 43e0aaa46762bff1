"""Baseline bots that always take one action. A result that does not beat them shows no skill."""

from collections.abc import Iterable, Mapping

from agentpro.core.agent import Bot
from agentpro.core.observation import Observation

# By bot: the first words of the actions that it wants, then of those that it settles for.
_PREFERENCES = {
    "always-call": (("call", "check"), ()),
    "always-raise": (("raise", "bet"), ("call", "check")),
    "always-fold": (("fold",), ("check", "call")),
}
TRIVIAL_BOTS = tuple(_PREFERENCES)


class TrivialBot(Bot):
    """Plays its one action, and checks or calls where that is not legal.

    >>> from agentpro.core.observation import View
    >>> TrivialBot("always-raise").strategy(View(0, ("fold", "call"), "The betting is capped."))
    {'call': 1.0}
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        wanted, otherwise = _PREFERENCES[self.name]
        action = _first_of(wanted + otherwise, observation.legal)
        return {action or observation.legal[0]: 1.0}


def trivial_bots(actions: Iterable[str]) -> list[TrivialBot]:
    """The trivial bots whose action is among a game's `actions`."""
    known = tuple(actions)
    return [TrivialBot(name) for name, (wanted, _) in _PREFERENCES.items() if _first_of(wanted, known)]


def _first_of(verbs: tuple[str, ...], actions: tuple[str, ...]) -> str | None:
    for verb in verbs:
        for action in actions:
            if action.lower().replace("_", " ").partition(" ")[0] == verb:
                return action
    return None
