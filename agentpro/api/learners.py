"""Turn what a user names as a method into a learner."""

import inspect
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, Protocol, runtime_checkable

from agentpro.core.errors import InputError, explained, unknown
from agentpro.core.files import load_from_file, names_a_file
from agentpro.core.game import Game
from agentpro.core.options import OptionGroup
from agentpro.core.policy import Policy, normalize_name
from agentpro.experiments.job import LearningConfig, Lineups
from agentpro.experiments.spec import RUN_OPTIONS, LearningOptions, RunSpec, refuse_unknown
from agentpro.learners import METHODS
from agentpro.learners.lab import Evidence, Lab
from agentpro.learners.learner import TRAIN_DEALS, Learner, Method, keeps_a_tally
from agentpro.learners.online import REVIEWS
from agentpro.learners.simulator import require_features, simulator_lacks

_TALLIED_DEALS = 400


@runtime_checkable
class _SizesItsSteps(Protocol):
    def usual_train_deals(self, game: Game) -> int: ...


class _FunctionLearner:
    """A learner made from an async generator function, which may carry `name` and `style` as attributes."""

    def __init__(self, function: Callable[[Lab, Policy], AsyncIterator[Policy]]) -> None:
        self.__wrapped__ = function
        self.name = getattr(function, "name", getattr(function, "func", function).__name__)
        self.style = getattr(function, "style", "vanilla")

    def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        return self.__wrapped__(lab, policy)


def is_learner(source: object) -> bool:
    """Whether an object, class or function is a learner, and not an agent."""
    return isinstance(source, Learner) or inspect.isasyncgenfunction(source)


def find_learner(method: Any) -> Learner:
    """The learner for a name, a `FILE.py:NAME` or an object, with its options as they stand."""
    if names_a_file(method):
        method = load_from_file(method, "learner")
    elif isinstance(method, str):
        known = {**METHODS, **REVIEWS}
        if normalize_name(method) not in known:
            raise unknown("method", method, known, ", or FILE.py:NAME")
        method = known[normalize_name(method)]
    if not is_learner(method):
        raise InputError(
            f"{method!r} is not a learner: it must be an async function of (lab, policy) that yields "
            "policies, or have such a method, named `learn`."
        )
    if not isinstance(method, Learner):
        return _FunctionLearner(method)
    with explained("Cannot make the learner without arguments", InputError):
        return method() if isinstance(method, type) else method


def options_of(learner: Learner) -> list[str]:
    """The names of a learner's own options. It has some if it is an `OptionGroup`."""
    names = list(type(learner).model_fields) if isinstance(learner, OptionGroup) else []
    if taken := next((name for name in names if name in RUN_OPTIONS), None):
        raise InputError(f"The learner's option {taken} has the name of one of a run's own. Rename it.")
    return names


def make_learner(method: Any, options: Mapping[str, Any]) -> Learner:
    """The learner, with those of its options set. Any other option is refused."""
    learner: Any = find_learner(method)
    refuse_unknown(options, [*RUN_OPTIONS, *options_of(learner)])
    if isinstance(learner, OptionGroup):
        learner = learner.pick({**learner.given, **options})
    return learner


def is_built_in(learner: Learner) -> bool:
    """Whether its name and options say all that there is to know of it."""
    return type(learner) in METHODS.values() or learner in REVIEWS.values()


def name_of_learner(learner: Learner) -> str:
    inherits_our_name = type(learner) not in METHODS.values() and getattr(learner, "name", "") in METHODS
    name = getattr(learner, "name", None)
    return normalize_name(name if isinstance(name, str) and not inherits_our_name else type(learner).__name__)


def learning_config(learner: Learner, spec: RunSpec, game: Game, test_opponents: Lineups) -> LearningConfig:
    """How the learner is to be run. A tally is our addition, so a method that is shown one says so."""
    options = spec.learning
    assert options and options.train_deals
    if options.ceiling and not game.sound_advice():
        raise InputError(f"No advice is known to be right in {game.name}. Leave out --ceiling.")
    evidence = _evidence(learner, options, game)
    is_added = evidence in ("tally", "redeals") and not keeps_a_tally(learner)
    method = name_of_learner(learner) + (f"+{evidence}" if is_added else "")
    seed = spec.play.seed if options.learn_seed is None else options.learn_seed
    return LearningConfig(options, learner, method, evidence, seed, options.train_deals, test_opponents)


def _evidence(learner: Learner, options: LearningOptions, game: Game) -> Evidence:
    """What the learner is shown: that which was asked for, or else its usual evidence, if the game has it."""
    shown = learner.shown if isinstance(learner, Method) else Method.shown
    asked = "hands" if options.reflect_on == "loss" else options.reflect_on
    if asked is None:
        lacks = simulator_lacks(game)
        has = {"redeals": not lacks, "tally": not any(method.startswith("features") for method in lacks)}
        usual = shown if "method" in options.given else ("tally", *shown)
        asked = next((kind for kind in usual if has.get(kind, True)), "tally")
    elif shown == ("nothing",):  # A placebo stays one, whatever the rest of its table is shown.
        asked = "nothing"
    elif asked == "hands" and keeps_a_tally(learner):
        asked = "tally"
    if asked not in shown:
        raise InputError(f"--reflect-on {asked} is for agent-pro. For advice from nothing, use placebo.")
    if asked in ("tally", "redeals"):
        require_features(game, redeals=asked == "redeals")
    return asked


def usual_train_deals(learner: Learner, game: Game, *, among_bots: bool) -> int:
    """The deals in each of a learner's steps, unless the user says otherwise."""
    if keeps_a_tally(learner) and among_bots:  # Those hands cost no call.
        return _TALLIED_DEALS
    return learner.usual_train_deals(game) if isinstance(learner, _SizesItsSteps) else TRAIN_DEALS
