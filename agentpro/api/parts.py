"""From options to the parts of a run. Bad options are caught here, before anything is written."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agentpro.agents.llm import LLMAgent
from agentpro.agents.prompts import Prompts
from agentpro.api.forecasts_and_matches import forecast_scorers, match_rules
from agentpro.api.learners import learner_name, make_learner
from agentpro.api.models import Models
from agentpro.api.options import LearningOptions, Options
from agentpro.api.players import Player, Players
from agentpro.api.policies import fit_policy
from agentpro.core.errors import InputError
from agentpro.core.files import MEGABYTE, read_text
from agentpro.core.game import Game
from agentpro.core.loading import load_from_file, names_a_file
from agentpro.core.options import OptionGroup, split_names
from agentpro.core.scorer import Scorer, as_scorer
from agentpro.experiments.job import Course
from agentpro.experiments.lineup import Lineup
from agentpro.games import load_game, seats_for, source_code
from agentpro.games.sampling import early_warnings
from agentpro.learners.learner import Learner
from agentpro.learners.online import Review
from agentpro.models import DEFAULT_MODEL

FIRST_WORDING = "brief"


@dataclass(frozen=True)
class Parts:
    """What a run's options came to.

    Attributes:
        game_code: The text of a user's own game, where that can be had.
        notices: What the user should be told before the run starts.
    """

    options: Options
    lineup: Lineup
    agent: Player
    opponents: tuple[Player, ...]
    review: Review
    course: Course | None
    game_code: str | None
    notices: list[str]


def make_parts(
    game_spec: Any, options: Options, key: str = "", stored: Mapping[str, Any] | None = None
) -> Parts:
    """Make every part that the options name.

    Args:
        game_spec: The game, as `load_game` takes it.
        options: The run's options.
        key: An API key that the caller gave directly.
        stored: The settings of the run that is being resumed, which keeps the defaults that it began with.
    """
    notices: list[str] = []
    prompts = _prompts(options, stored)
    game = _game(game_spec, options)
    if lacks_rules := not game.rules.strip():
        game = load_game(game, rules=prompts.text("play.no_rules", game=game.name))
    models = Models(options.models, notices.append, key)
    policy = fit_policy(options.agent.policy, game, notices.append)
    players = Players(game, options.agent, models, prompts, policy, notices.append)

    learner = _learner(options.learning.method, options, stored) if options.learning else None
    agent = players.agent(options.table.agent or getattr(learner, "style", "vanilla"))
    opponents = players.opponents(options.table.opponents)
    if lacks_rules and agent.model:
        notices.append(f"{game.name} has no rules text. Give its env a `rules` string, or use --rules FILE.")
    if agent.model and not game.vetted:
        notices += early_warnings(game)
    if not options.agent.policy and isinstance(agent.agent, LLMAgent):
        policy = agent.agent.policy or policy

    review = Review(options.agent.summarize, options.agent.reflect)
    _check_learning(agent, review, learner)
    reflector = None
    if learner or review or agent.model:
        reflector = models.get(options.models.reflector or agent.model)
    lineup = Lineup(
        game=game,
        agent=agent.agent,
        opponents=tuple(opponent.agent for opponent in opponents),
        policy=policy,
        agent_for=agent.agent_for,
        reflector=reflector,
        prompts=prompts,
        context_tokens=options.models.context_tokens,
        scorers=(*_scorers(game, options), *forecast_scorers(game, agent.agent, options)),
        match=match_rules(agent.agent, [other.agent for other in opponents], options, notices.append),
        shows_forecast_errors=options.agent.show_forecast_errors,
    )
    if options.table.rotation != "none" and lineup.has_human:
        raise InputError("--rotation repeats each deal, whose cards a human would remember. Leave it out.")
    course = None
    if learner and options.learning:
        course = _course(learner, options.learning, options.table.seed, players)
    return Parts(options, lineup, agent, opponents, review, course, source_code(game_spec), notices)


def usual_wording(options: Options) -> str:
    """The wording of a new run that names none: full, except for the tiny default model."""
    name = options.models.model_spec()
    return FIRST_WORDING if DEFAULT_MODEL.partition("/")[2].lower() in name.lower() else "full"


def _prompts(options: Options, stored: Mapping[str, Any] | None) -> Prompts:
    base = usual_wording(options) if stored is None else stored.get("wording", FIRST_WORDING)
    given = options.agent.prompts
    if isinstance(given, Prompts):
        return given
    if isinstance(given, Mapping):
        return Prompts.load(base).changed(given)
    return Prompts.load(base if given is None else given, base=base)


def _game(spec: Any, options: Options) -> Game:
    table = options.table
    named = len(split_names(table.opponents))
    seats = table.seats or (seats_for(spec, named + 1) if named else None)
    if named >= (seats or 1):
        raise InputError(f"{named} opponents and the agent do not fit in {seats} seats.")
    rules = _tidy_lines(read_text(table.rules, "rules file", MEGABYTE)) if table.rules else None
    return load_game(spec, seats, rules)


def _tidy_lines(text: str) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def _scorers(game: Game, options: Options) -> tuple[Scorer, ...]:
    games_own = [one if isinstance(one, Scorer) else as_scorer(one) for one in game.scorers()]
    wanted = [scorer for scorer in games_own if options.table.adjust or not scorer.removes_luck]
    for spec in split_names(options.table.scorer):
        if isinstance(spec, str) and not names_a_file(spec):
            raise InputError(f"Unknown scorer {spec[:100]!r}. Write FILE.py:NAME.")
        wanted.append(as_scorer(load_from_file(spec, "scorer") if isinstance(spec, str) else spec))
    return tuple(wanted)


def _learner(method: Any, options: Options, stored: Mapping[str, Any] | None) -> Learner:
    learner: Any = make_learner(method, options.given)
    if stored is not None and isinstance(learner, OptionGroup):
        first_defaults = {name: learner.detail(name, "first_default") for name in type(learner).model_fields}
        kept = {name: stored.get(name, first) for name, first in first_defaults.items() if first}
        learner = learner.pick(kept | learner.model_dump(exclude_unset=True))
    return learner


def _check_learning(agent: Player, review: Review, learner: Learner | None) -> None:
    if learner and review:
        raise InputError("--summarize and --reflect are for play: they would go on learning during the test.")
    if (learner or review) and not agent.agent_for:
        raise InputError(
            f"{agent.agent.name} cannot learn in words. Give --agent a language-model style, "
            "or an agent of your own that takes a `policy`."
        )


def _course(learner: Learner, options: LearningOptions, seed: int, players: Players) -> Course:
    others = players.opponents(options.test_opponents) if options.test_opponents else ()
    if options.test_opponents and not others:
        raise InputError(
            f"--test-opponents needs a table with opponents, and {players.game.name} has one seat."
        )
    return Course(
        learner=learner,
        method=learner_name(learner),
        seed=seed if options.learn_seed is None else options.learn_seed,
        train_deals=options.train_deals,
        max_calls=options.learn_calls,
        reveal=options.reveal,
        test_before=options.before,
        test_opponents=tuple(other.agent for other in others),
        curve=options.curve or (),
    )
