"""The Agent-Pro README's `play` and `reproduce`, and its names for models and folders."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from agentpro.agents.prompts import Prompts
from agentpro.api.players import PlayerSpec
from agentpro.api.running import run_spec
from agentpro.core.errors import InputError, SettingsChanged, StoreError, unknown
from agentpro.core.files import SAVE
from agentpro.core.policy import Policy, normalize_name
from agentpro.core.seeds import derive
from agentpro.experiments.spec import RunSpec
from agentpro.models import DEFAULT_MODEL
from agentpro.models.providers import OPENAI
from agentpro.report.terminal import show_run
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run

_STYLES = {
    "Vanilla": "vanilla",
    "Radical": "radical",
    "ReAct": "react",
    "Reflexion": "self-check",
    "AgentPro": "belief",
}
_MODES: dict[str, dict[str, Any]] = {
    "0": {},
    "1": {"belief": True},
    "2": {"analogy": True},
    "3": {},
    "4": {"belief": True, "summarize": True},
}
_AT_OPENAI = {"gpt-3.5": "gpt-3.5-turbo"}
_ELSEWHERE = {"llama70b": "meta-llama/Llama-2-70b-chat-hf", "qwen": "Qwen/Qwen-72B-Chat"}

T = TypeVar("T")


def play(
    number_of_game: int, model: Any, game_style: str, storage_name: str, key: str = "", **options: Any
) -> Run:
    """Play Blackjack and store the run under save/`storage_name`.

    The AgentPro style plays by the policy stored there, if any; with `reflect=True` it also rewrites
    that policy after each lost hand. Other keywords are those of `evaluate`.
    """
    styles = {name.lower(): style for name, style in _STYLES.items()}
    if not (style := styles.get(normalize_name(str(game_style)).replace("-", ""))):
        raise unknown("style", str(game_style), _STYLES)
    options |= {"agent": style, "hands": number_of_game, "model": model_spec(model, options.get("base_url"))}
    return _run("blackjack", save_folder(storage_name), key, options, remembers=style == "belief")


def reproduce(
    self_model: str = "",
    mode: int = 0,
    key: str = "",
    *,
    model: Any = None,
    opponent_model: Any = None,
    games: int = 20,
    version: str | None = None,
    **options: Any,
) -> Run:
    """Play the paper's Hold'em table: DQN, DMC, a vanilla language model, and the agent.

    Modes: 0 action only, 1 beliefs, 2 analogy, 3 `self_model`, 4 beliefs and a summary after each game.
    """
    if (number := str(mode).strip()) not in _MODES:
        raise unknown("mode", number, _MODES)
    base_url = options.get("base_url")
    if model is None and (OPENAI.given_url(base_url, None) or OPENAI.key(key, None)):
        raise InputError('Name the model that plays, as in model="openai:NAME". The paper\'s are retired.')
    if model is None:
        model = DEFAULT_MODEL
        Monitor().tell(f"There is no key and no endpoint, so the small local {DEFAULT_MODEL} plays.")
    opponents = ["dqn", "dmc", PlayerSpec("vanilla", model_spec(opponent_model or model, base_url))]
    options |= _MODES[number] | {"model": model_spec(model, base_url), "opponents": opponents, "hands": games}
    if number == "3":
        options["self_model"] = (self_model or "").strip() or Prompts.load().text("play.default_self_model")
    home = save_folder(f"reproduce-mode-{number}" if version is None else version)
    return _run("limit-holdem", home, key, options, remembers=number == "4")


def _run(game: str, home: Path, key: str, options: dict[str, Any], *, remembers: bool) -> Run:
    stored = home / "policy.json"
    changes = options.get("summarize") or options.get("reflect")
    options, given = helper_specs(options), "policy" in options
    if changes and stored.exists() and not given:
        options["policy"] = policy = _last_finished(home)
        if policy != Policy(game=policy.game):  # Go on with new deals, not those that the policy came from.
            options.setdefault("seed", derive(policy.model_dump_json()) % 1_000_000)
    elif remembers and stored.exists() and not given:
        options["policy"] = stored
    run = run_near(home, RunSpec(game, options), key or "")
    if changes and run.policy and not run.summary["stopped"] and not (given and stored.exists()):
        run.policy.save(stored)
    return run


def _last_finished(home: Path) -> Policy:
    """The stored policy; but if a stopped run left it, the one that run began with, so that it resumes."""
    policy = Policy.load(home)
    with suppress(StoreError):
        if (first := Run(home)).summary["stopped"] and first.policy == policy:
            return Policy.model_validate(first.settings["policy"])
    return policy


def model_spec(model: Any, base_url: str | None) -> Any:
    """The spec for one of the README's model names. Specs and model objects pass through."""
    name = model.strip().lower() if isinstance(model, str) else ""
    if name in _ELSEWHERE:
        if not OPENAI.given_url(base_url, None):
            raise InputError(
                f"{model} needs a server that hosts it. Set OPENAI_BASE_URL to its address, such as "
                f"http://localhost:8000/v1, or use a local model such as {DEFAULT_MODEL}."
            )
        return f"openai:{_ELSEWHERE[name]}"
    return f"openai:{_AT_OPENAI.get(name, name)}" if name.startswith("gpt-") else model


def helper_specs(options: dict[str, Any]) -> dict[str, Any]:
    """The options, with the README's names for a reflector or ranker turned into specs."""
    helpers = (name for name in ("reflector", "ranker") if name in options)
    return options | {name: model_spec(options[name], options.get("base_url")) for name in helpers}


def save_folder(name: object) -> Path:
    """save/NAME, for a name that stays inside save/ on every system."""
    path = PureWindowsPath(str(name).strip())  # Windows reads both kinds of slash.
    if not path.parts or path.anchor or any(not part.strip(". ") or "\0" in part for part in path.parts):
        raise InputError(f"{name!r} cannot name a folder under {SAVE}/. Use a plain name, like 'first try'.")
    return SAVE.joinpath(*path.parts)


def first_fitting(home: Path, use: Callable[[Path], T]) -> T:
    """`use(home)`; or, where that holds a run with other settings, `use(home / "run-2")`, and so on."""
    number = 1
    while True:
        with suppress(SettingsChanged):
            return use(home if number == 1 else home / f"run-{number}")
        number += 1


def run_near(home: Path, spec: RunSpec, key: str) -> Run:
    """Make or resume the spec's run in the first folder that fits it, and print the result."""
    run = first_fitting(home, lambda folder: run_spec(spec.changed(out=folder), Monitor(progress=True), key))
    show_run(run)
    return run
