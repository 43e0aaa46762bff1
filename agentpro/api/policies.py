"""Check a user's policy against the game that it is to be played in."""

from collections.abc import Callable
from pathlib import Path

from agentpro.core import triggers
from agentpro.core.errors import InputError
from agentpro.core.game import Game
from agentpro.core.policy import Policy, normalize_name
from agentpro.games.bots import RandomBot
from agentpro.games.sampling import sample_hands

_SAMPLED_HANDS = 50


def fit_policy(
    source: Policy | str | Path | None, game: Game, notify: Callable[[str], None], *, transfer: bool = False
) -> Policy:
    """The policy, checked against the game, with its lessons' actions spelled as the game spells them.

    With `transfer`, it may be of another game, and then comes without its lessons, which test that game's
    features.
    """
    if not source:
        return Policy(game=game.family)
    policy = source if isinstance(source, Policy) else Policy.load(source)
    name = "The policy" if isinstance(source, Policy) else f"The policy {source}"
    if policy.game not in (normalize_name(game.family), normalize_name(game.name)):
        if not transfer:
            raise InputError(f"{name} is for {policy.game}, not {game.name}. To try it here, add --transfer.")
        if policy.lessons:
            notify(f"{name} plays without its lessons, which are written for {policy.game}.")
        return policy.changed(game=game.family, lessons=())
    if not policy.lessons:
        return policy

    listed = game.action_names()
    known = listed or _sampled_actions(game)
    spellings = {normalize_name(action): action for action in known} | {action: action for action in known}
    features = game.deal(0).observe().features
    lessons = []
    for number, lesson in enumerate(policy.lessons, 1):
        place = f"{name}, lesson {number}"
        try:
            triggers.check(triggers.parse(lesson.trigger), features, game.words)
        except InputError as error:
            raise InputError(f"{place}: {error}.") from None
        action = spellings.get(lesson.action) or spellings.get(normalize_name(lesson.action))
        if not action and listed:
            raise InputError(
                f"{place}: {lesson.action!r} is not an action; the game has: {', '.join(listed)}."
            )
        if not action:  # It may be legal and rare, so only the user can tell.
            notify(f"{place}: {lesson.action!r} never came up in random play. Check its spelling.")
        lessons.append(lesson.model_copy(update={"action": action or lesson.action}))
    return policy.changed(lessons=lessons)


def _sampled_actions(game: Game) -> list[str]:
    hands = sample_hands(game, RandomBot(), _SAMPLED_HANDS)
    return sorted({decision.action for hand in hands for decision in hand.decisions})
