"""Bots that play any game, and the finding of a bot by its name."""

from collections.abc import Mapping, Sequence

from agentpro.core.agent import Agent, Bot, fallback
from agentpro.core.errors import InputError
from agentpro.core.files import typed_path
from agentpro.core.game import Game
from agentpro.core.identity import digest
from agentpro.core.observation import Observation
from agentpro.core.policy import Policy, tidy
from agentpro.core.records import Decision
from agentpro.games.networks import NETWORK_KINDS, NetworkBot


class RandomBot(Bot):
    """Plays each legal action equally often."""

    name = "random"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        return dict.fromkeys(observation.legal, 1 / len(observation.legal))


class PlaybookBot(Bot):
    """Follows a policy's lessons to the letter. Where none applies, it plays the counted fallback."""

    name = "playbook"

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    @property
    def label(self) -> str:
        return f"playbook@{digest(repr([lesson.headline for lesson in self.policy.lessons]))}"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        lesson = self.policy.lesson_for(observation.features, observation.legal)
        return {lesson.action if lesson else fallback(observation.legal): 1.0}

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        if lesson := self.policy.lesson_for(observation.features, observation.legal):
            return Decision(lesson.action, lessons=(lesson.headline,))
        return Decision(fallback(observation.legal), fallback=True)


def bot_names(game: Game) -> list[str]:
    """The names that `find_bot` knows for this game."""
    return list(dict.fromkeys(["random", *map(tidy, game.bots()), *NETWORK_KINDS]))


def find_bot(game: Game, name: str, file: str = "") -> Agent | None:
    """The bot for `name`, or for `name@file`. None if the game has no bot of that name."""
    if name in NETWORK_KINDS and file:
        return NetworkBot(name, typed_path(file), game)
    makers = {"random": RandomBot} | {tidy(own): maker for own, maker in game.bots().items()}
    if name not in makers:
        if name in NETWORK_KINDS:
            raise InputError(
                f"No {name} is shipped for {game.name}. Give your own as {name}@FILE.safetensors."
            )
        return None
    if file:
        raise InputError(f"{name} takes nothing after an @.")
    maker = makers[name]
    return maker() if callable(maker) else maker
