"""Bots that play any game, and the finding of a bot by its name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from agentpro.core.agent import Agent, Bot
from agentpro.core.errors import InputError
from agentpro.core.files import typed_path
from agentpro.core.game import Game
from agentpro.core.policy import normalize_name
from agentpro.core.records import Observation
from agentpro.games.networks import LOADABLE_KINDS, NETWORK_KINDS, NetworkBot
from agentpro.games.sampling import sample_views
from agentpro.games.solving.equilibrium import EquilibriumBot

# By bot: the first words of the actions that it wants, then of those that it settles for.
_PREFERENCES = {
    "always-call": (("call", "check"), ()),
    "always-raise": (("raise", "bet"), ("call", "check")),
    "always-fold": (("fold",), ("check", "call")),
}
TRIVIAL_BOTS = tuple(_PREFERENCES)


class TrivialBot(Bot):
    """A baseline that plays its one action, and checks or calls where that is not legal.

    >>> from agentpro.core.records import View
    >>> TrivialBot("always-raise").strategy(View(0, ("fold", "call"), "The betting is capped."))
    {'call': 1.0}
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        wanted, otherwise = _PREFERENCES[self.name]
        action = _first_of(wanted + otherwise, observation.legal)
        return {action or observation.legal[0]: 1.0}


def _first_of(verbs: tuple[str, ...], actions: Sequence[str]) -> str | None:
    first_words = [action.lower().replace("_", " ").partition(" ")[0] for action in actions]
    return next((actions[first_words.index(verb)] for verb in verbs if verb in first_words), None)


class RandomBot(Bot):
    name = "random"
    ignores_its_cards = True

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        return dict.fromkeys(observation.legal, 1 / len(observation.legal))


def trivial_bots(actions: Iterable[str]) -> list[TrivialBot]:
    """Those of `always-call`, `always-raise` and `always-fold` whose action is among these."""
    known = tuple(actions)
    return [TrivialBot(name) for name, (wanted, _) in _PREFERENCES.items() if _first_of(wanted, known)]


def trivial_bots_of(game: Game) -> list[TrivialBot]:
    return trivial_bots(action for view in sample_views(game) for action in view.legal)


def bot_names(game: Game) -> list[str]:
    trivial = [bot.name for bot in trivial_bots_of(game)]
    solved = [EquilibriumBot.name] if game.seats == 2 else []
    own = map(normalize_name, game.bots())
    return list(dict.fromkeys(["random", *trivial, *own, *LOADABLE_KINDS, *solved]))


def find_bot(game: Game, name: str, file: str = "") -> Agent | None:
    """The bot for `name`, or for `name@file`. None if the game has no bot of that name."""
    loaders = {kind: partial(NetworkBot, kind, game=game) for kind in LOADABLE_KINDS} | dict(game.bot_files())
    if file and name in loaders:
        return loaders[name](typed_path(file))
    makers: dict[str, Agent | Callable[[], Agent]] = {
        "random": RandomBot,
        EquilibriumBot.name: partial(EquilibriumBot, game),
        **{trivial: partial(_trivial_bot, trivial, game) for trivial in _PREFERENCES},
        **{normalize_name(own): maker for own, maker in game.bots().items()},
    }
    if name not in makers:
        if name in NETWORK_KINDS:
            raise InputError(
                f"No {name} is shipped for {game.name}. "
                f"Train one with `agentpro train {name}`, and give it as {name}@FILE.safetensors."
            )
        if name in loaders:
            raise InputError(f"No {name} is shipped. Give your own as {name}@FILE.")
        return None
    if file:
        raise InputError(f"{name} takes nothing after an @.")
    maker = makers[name]
    return maker() if callable(maker) else maker


def _trivial_bot(name: str, game: Game) -> TrivialBot:
    if name not in (bot.name for bot in trivial_bots_of(game)):
        raise InputError(f"{name} cannot play {game.name}, which has no {name.partition('-')[2]} action.")
    return TrivialBot(name)
