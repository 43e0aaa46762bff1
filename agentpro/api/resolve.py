"""From a spec to a job: every name and file becomes a part, once. Nothing is written, and no model called."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from agentpro.agents.adapters import Human
from agentpro.agents.llm import LLMAgent
from agentpro.agents.prompts import Prompts
from agentpro.api.learners import is_built_in, learning_config, make_learner, usual_train_deals
from agentpro.api.models import Models, clean_name, refuse_shared_flags
from agentpro.api.players import Player, Players, fit_policy, metered_models_of
from agentpro.api.run_folders import identified, with_free_folder
from agentpro.core.agent import Agent, Bot
from agentpro.core.errors import GameError, InputError
from agentpro.core.files import MEGABYTE, load_from_file, names_a_file, read_text
from agentpro.core.game import Game
from agentpro.core.metering import as_metered
from agentpro.core.model import Model
from agentpro.core.options import split_names
from agentpro.core.policy import Policy, normalize_name
from agentpro.core.scorer import Scorer, as_scorer
from agentpro.core.table import Table
from agentpro.evaluation.comparison import table_mismatch
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.stopping import Stopping
from agentpro.experiments.job import Job
from agentpro.experiments.spec import ModelOptions, RunSpec
from agentpro.forecasts.grading import ForecastGrader, LossSplitter
from agentpro.games import load_game, seats_for
from agentpro.games.bots import RandomBot
from agentpro.games.sampling import UNSEEDED, seed_fault
from agentpro.games.solving.regret import regret_scorers
from agentpro.learners import AgentPro, Grounded, TallyAlone
from agentpro.learners.learner import Learner
from agentpro.matches.table import KeepsNotes, MatchRules, MatchTable, Remembers
from agentpro.models import DEFAULT_MODEL, LocalModel, ServedModel
from agentpro.playbooks.bot import PlaybookBot
from agentpro.storage.identity import RunIdentity
from agentpro.storage.runs import open_run

Notify = Callable[[str], None]

_MOST_HANDS_FOR_A_GOAL = 10_000


def resolve(spec: RunSpec, notify: Notify, *, key: str = "", source: str = "agentpro") -> Job:
    """The job that a spec describes, with its identity and its folder.

    `key` is an API key that the caller gave directly. `source` is what the run holds: "agentpro" for hands,
    or else "chart" or "exploit".
    """
    notices: list[str] = []
    job = make_job(spec, notices.append, key=key, source=source)
    if not spec.output.out:
        job = with_free_folder(job, notices.append)
    for notice in dict.fromkeys(notices):
        notify(notice)
    return _with_goals(job)


def make_job(spec: RunSpec, notify: Notify, *, key: str = "", source: str = "agentpro") -> Job:
    """What `resolve` gives, before it looks at any stored run."""
    prompts = _prompts(spec)
    game = _game(spec)
    if lacks_rules := not game.rules.strip():
        game = load_game(game, rules=prompts.text("play.no_rules", game=game.name))
    learner = make_learner(spec.learning.method, spec.learner_options) if spec.learning else None

    models = Models(spec.models, notify, key)
    policy = fit_policy(spec.agent.policy, game, notify, transfer=spec.agent.transfer)
    players = Players(game, spec.agent, models, prompts, policy, notify)
    agent = _agent(spec, learner, players)
    opponents = players.opponents(spec.play.opponents)
    if learner and spec.learning and not spec.learning.train_deals:
        among_bots = all(isinstance(opponent.agent, Bot) for opponent in opponents)
        spec = spec.changed(train_deals=usual_train_deals(learner, game, among_bots=among_bots))
    test_opponents = _test_opponents(spec, players)
    if lacks_rules and agent.model:
        notify(f"{game.name} has no rules text. Give its env a `rules` string, or use --rules FILE.")
    with suppress(GameError):  # The run reports it, with the seed of its deal.
        for warning in game.caveats() if agent.model and not game.vetted else ():
            notify(warning)
    if not spec.agent.policy and isinstance(agent.agent, LLMAgent):
        policy = agent.agent.policy or policy

    seated = {"agent": agent, **{f"opponent in seat {seat}": one for seat, one in enumerate(opponents)}}
    seated |= {f"test opponent {seat}": one for seat, one in enumerate(chain(*test_opponents))}
    used = [model for player in seated.values() for model in player.models]
    reflector = None
    if (learner and not isinstance(learner, TallyAlone)) or spec.agent.review or agent.model:
        reflector = as_metered(models.get(spec.models.reflector or agent.model))
        used.append(reflector)
    if learner and not is_built_in(learner):
        used += metered_models_of(learner)
    refuse_shared_flags(used)

    job = Job(
        spec=spec,
        table=_table(spec, game, agent, _agents(opponents), source, notify),
        policy=policy,
        agent_for=agent.agent_for,
        reflector=reflector,
        models=tuple({model.name: model for model in used}.values()),
        prompts=prompts,
        learning=learning_config(learner, spec, game, [*map(_agents, test_opponents)]) if learner else None,
        budget=spec.limits.budget_for(used),
        hands=spec.play.hands,
    )
    return identified(job, seated, source)


def wording_for(options: ModelOptions) -> str:
    """The wording of the run's model: its `wording` setting, or else full for all but the tiny default."""
    model = options.model or DEFAULT_MODEL
    name = model.name if isinstance(model, Model) else str(model)
    own = model.settings.wording if isinstance(model, LocalModel | ServedModel) else None
    if isinstance(model, str) and (named := options.named.get(name.strip().lower())):
        name, own = named.spec, named.settings.get("wording")
    is_the_default = name.lower().startswith("hf:") and clean_name(name).lower() == DEFAULT_MODEL.lower()
    return normalize_name(own or ("brief" if is_the_default else "full"))


def _prompts(spec: RunSpec) -> Prompts:
    base, given = wording_for(spec.models), spec.agent.prompts
    if isinstance(given, Prompts):
        return given
    if isinstance(given, Mapping):
        return Prompts.load(base).changed(given)
    return Prompts.load(base if given is None else given, base=base)


def _game(spec: RunSpec) -> Game:
    play = spec.play
    named = len(split_names(play.opponents))
    seats = play.seats or (seats_for(spec.game, named + 1) if named else None)
    if named >= (seats or 1):
        raise InputError(f"{named} opponents and the agent do not fit in {seats} seats.")
    lines = read_text(play.rules, "rules file", MEGABYTE).splitlines() if play.rules else []
    rules = "\n".join(" ".join(line.split()) for line in lines if line.strip())
    return load_game(spec.game, seats, rules)


def _agent(spec: RunSpec, learner: Learner | None, players: Players) -> Player:
    """The agent under study. A learner has a style of its own, which the user may override."""
    if learner and spec.agent.review:
        raise InputError("--summarize and --reflect are for play: they would go on learning during the test.")
    named = spec.play.agent or getattr(learner, "style", "vanilla")
    # The tally has no model, whatever the rest of its table plays as.
    is_a_playbook = isinstance(learner, Grounded) and normalize_name(named) == "playbook"
    if isinstance(learner, TallyAlone) or is_a_playbook:
        return Player(_by_rules(players.policy), agent_for=_by_rules)
    leaves_out_beliefs = isinstance(learner, AgentPro) and "beliefs" in learner.without
    if learner and (leaves_out_beliefs or spec.agent.given.get("belief") is False):
        named = "vanilla" if normalize_name(named) == "belief" else named
    player = players.agent(named)
    if (learner or spec.agent.review) and not player.agent_for:
        raise InputError(
            f"{player.agent.name} cannot learn in words. Give --agent a language-model style, "
            "or an agent of your own that takes a `policy`."
        )
    return player


def _by_rules(policy: Policy) -> Agent:
    return PlaybookBot(policy) if policy.lessons else RandomBot()


def _agents(players: Sequence[Player]) -> tuple[Agent, ...]:
    return tuple(player.agent for player in players)


def _table(
    spec: RunSpec, game: Game, player: Player, opponents: tuple[Agent, ...], source: str, notify: Notify
) -> Table:
    """The table whose hands are the result. An agent that learns in passing keeps off the test deals."""
    scorers = (*_scorers(game, spec, source), *_forecast_scorers(game, player, spec))
    split = "train" if spec.agent.review else "test"
    rotation = _rotation(spec, game, [player.agent, *opponents])
    parts = game, player.agent, opponents, spec.play.seed, split, rotation, scorers
    if rules := _match_rules(player, opponents, spec, notify):
        return MatchTable(*parts, seat=spec.play.seat, rules=rules)
    return Table(*parts, seat=spec.play.seat)


def _rotation(spec: RunSpec, game: Game, agents: Sequence[Agent]) -> str:
    """The seats of a user's game may have different roles, so by default the agent plays each."""
    rotation, seat = spec.play.rotation, spec.play.seat
    has_human = any(isinstance(agent, Human) for agent in agents)
    if seat is not None and seat >= game.seats:
        raise InputError(f"--seat is counted from 0, so in {game.name} it is at most {game.seats - 1}.")
    if rotation is None:
        return "none" if game.vetted or game.seats == 1 or seat is not None or has_human else "seats"
    if rotation != "none" and has_human:
        raise InputError("--rotation repeats each deal, whose cards a human would remember. Leave it out.")
    if rotation != "none" and seat is not None:
        raise InputError("--seat keeps the agent in one seat, and --rotation moves it. Give only one.")
    return rotation


def _scorers(game: Game, spec: RunSpec, source: str) -> tuple[Scorer, ...]:
    regret = regret_scorers(game, learns=bool(spec.learning)) if source == "agentpro" else []
    games_own = [one if isinstance(one, Scorer) else as_scorer(one) for one in game.scorers()]
    wanted = [scorer for scorer in games_own if spec.play.adjust or not scorer.removes_luck]
    for given in split_names(spec.play.scorer):
        if isinstance(given, str) and not names_a_file(given):
            raise InputError(f"Unknown scorer {given[:100]!r}. Write FILE.py:NAME.")
        wanted.append(as_scorer(load_from_file(given, "scorer") if isinstance(given, str) else given))
    return (*regret, *wanted)


def _forecast_scorers(game: Game, player: Player, spec: RunSpec) -> list[Scorer]:
    """The scorers that grade the agent's forecasts, if it is to make any."""
    if not (spec.agent.forecast or spec.agent.show_forecast_errors):
        return []
    if player.preset and not isinstance(player.agent, LLMAgent):
        raise InputError(f"--forecast is for language models and your own agents, not {player.agent.name}.")
    if not (quiz := game.quiz()):
        raise InputError(f"{game.name} has no questions to forecast. See docs/custom-games.md to add some.")
    if not game.vetted and seed_fault(game) == UNSEEDED:
        raise InputError(f"Forecasts are graded by replay, and a seed does not fix the hands of {game.name}.")
    return [ForecastGrader(game, quiz), LossSplitter(game, quiz)]


def _match_rules(
    player: Player, opponents: Sequence[Agent], spec: RunSpec, notify: Notify
) -> MatchRules | None:
    agent, play, notes_every = player.agent, spec.play, spec.agent.notes
    if play.match is None:
        if notes_every or not play.memory:
            raise InputError(f"--{'notes' if notes_every else 'no-memory'} is for matches. Add --match N.")
        if needy := next((one for one in (agent, *opponents) if getattr(one, "needs_a_match", False)), None):
            raise InputError(f"{needy.name} plays only in matches. Add --match N.")
        return None
    if spec.agent.review:
        raise InputError("--summarize and --reflect would carry over to the next match. Use --notes.")
    remembers = play.memory and isinstance(agent, Remembers)
    if notes_every and not (remembers and isinstance(agent, KeepsNotes)):
        raise InputError("--notes needs memory, and a language-model style or an agent with `write_notes`.")
    if notes_every and notes_every >= play.match:
        raise InputError(f"--notes {notes_every} would write none within a match of {play.match} hands.")
    if play.memory and not remembers and not player.preset:
        notify(f"{agent.name} has no `with_memory` method, so it plays its matches without memory.")
    has_human = any(isinstance(one, Human) for one in opponents)  # Who would know the deals again.
    control = play.control and remembers and not has_human and not spec.learning
    return MatchRules(play.match, remembers, notes_every, control)


def _test_opponents(spec: RunSpec, players: Players) -> list[tuple[Player, ...]]:
    """The opponents at each table that learning never meets."""
    if not (spec.learning and spec.learning.test_opponents):
        return []
    named, size = split_names(spec.learning.test_opponents), players.game.seats - 1
    if not size:
        raise InputError(f"{players.game.name} has one seat, so there is none for --test-opponents.")
    return [players.opponents(named[first : first + size]) for first in range(0, len(named), size)]


def _with_goals(job: Job) -> Job:
    """The job with --precision and --versus. Unless --hands is given, it goes on as long as they need."""
    precision, versus = job.spec.limits.precision, job.spec.limits.versus
    if precision is None and versus is None:
        return job
    if job.spec.agent.review:
        raise InputError("--summarize and --reflect change the agent as it plays, so it cannot stop early.")
    rival, hands = None, _MOST_HANDS_FOR_A_GOAL
    if versus:
        run = open_run(versus)
        if run.folder.resolve() == job.folder.resolve():
            raise InputError(f"--versus names this run itself, {run.folder}.")
        if not run.summary["deals"]:
            raise InputError(f"--versus needs a run with finished hands, and {run.folder} has none.")
        theirs = RunIdentity(run.settings, run.fingerprints)
        rotations = [job.table.rotation, run.settings.get("rotation") or "none"]
        if problem := table_mismatch(job.identity, theirs, rotations, deals=True, hint=False):
            raise InputError(f"This run and {run.name} are not comparable: {problem}")
        rival = Scores.of_run(run, run.name)
        hands = run.summary["deals"] * job.table.games_per_deal
    return replace(job, stopping=Stopping(precision, rival), hands=job.spec.play.given.get("hands", hands))
