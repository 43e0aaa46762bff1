"""A run's identity, from its options and parts.

The settings of the first release are all stored, whatever their values. A later option is stored only
where it differs from its first default, so adding one moves no folder and refuses no stored run.
"""

from collections.abc import Iterator
from typing import Any

from agentpro.agents.llm import LLMAgent
from agentpro.api.parts import FIRST_WORDING, Parts, usual_wording
from agentpro.core.identity import digest, fingerprint, models_held_by
from agentpro.core.options import OptionGroup
from agentpro.experiments.examples import behaviour
from agentpro.experiments.lineup import label
from agentpro.learners import METHODS
from agentpro.models.secrets import without_secrets

_FIRST_RELEASE = frozenset(
    """agent opponents seats seed rotation rules adjust policy self_model belief analogy analogy_bank
    summarize reflect hints model reflector ranker temperature top_p max_tokens context_tokens extra_body
    dtype method train_deals reveal candidates depth rewrites dev_deals accept evidence strategy trials
    window k selection pool iterative reward rounds proposals decisions redeals
    max_lessons""".split()  # noqa: SIM905
)
_DESCRIBED_BY_PARTS = ("prompts", "learn_seed", "test_opponents")


def settings_of(parts: Parts, *, deals: bool = True) -> dict[str, Any]:
    """The options that change the run's hands, with files and objects replaced by what they hold.

    Without `deals`, the user's env does the dealing, and is not sampled.
    """
    lineup, game, agent = parts.lineup, parts.lineup.game, parts.agent
    sample = behaviour(game) if deals and not game.built_in else None
    speaks = agent.agent if isinstance(agent.agent, LLMAgent) else None
    return {
        "source": "agentpro",
        "split": "train" if parts.review else "test",
        "game": game.name,
        "game_code": parts.game_code and digest(parts.game_code),
        "game_behaviour": sample and digest(sample),
        **{name: value for group in _groups(parts) for name, value in _fixed_options(group)},
        "agent": speaks.name if speaks else label(agent.agent),
        "model": agent.model and agent.model.name,
        "reflector": lineup.reflector and lineup.reflector.name,
        "ranker": speaks.ranker.name if speaks and speaks.ranker else None,
        "extra_body": without_secrets(parts.options.models.extra_body),
        "analogy_bank": digest(repr(speaks.examples)) if speaks and speaks.examples else None,
        "opponents": [label(opponent) for opponent in lineup.opponents],
        "seats": game.seats,
        "rules": game.rules,
        "policy": lineup.policy.model_dump(exclude_defaults=True),
        **_wording(parts),
        **_learning(parts),
    }


def naming_settings(parts: Parts, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that name a new run's folder.

    An option whose default has changed counts only if it is not at today's default. So the same command
    still finds a run that began under the old default.
    """
    todays_defaults: dict[str, Any] = {"wording": usual_wording(parts.options)}
    values: dict[str, Any] = {"wording": parts.lineup.prompts.base if _is_prompted(parts) else None}
    learner = parts.course and parts.course.learner
    if isinstance(learner, OptionGroup):
        for name, field in type(learner).model_fields.items():
            if learner.detail(name, "first_default"):
                todays_defaults[name], values[name] = field.default, getattr(learner, name)
    return settings | {
        name: None if value == todays_defaults[name] else value for name, value in values.items()
    }


def code_fingerprints(parts: Parts) -> dict[str, str | None]:
    """Digests of the prompts and of the user's code, by what a message should call each."""
    found: dict[str, str | None] = {}
    if not parts.agent.preset:
        found["agent"] = fingerprint(parts.agent.agent)
    for seat, opponent in enumerate(parts.opponents):
        if not opponent.preset or not parts.lineup.game.built_in:
            found[f"opponent in seat {seat}"] = fingerprint(opponent.agent)
    if parts.course and type(parts.course.learner) not in METHODS.values():
        found["learner"] = fingerprint(parts.course.learner)
    if _is_prompted(parts):
        found |= {
            f"prompt {name}": digest(repr(entry)) for name, entry in parts.lineup.prompts.entries.items()
        }
    return found


def model_fingerprints(parts: Parts) -> dict[str, str | None]:
    """Digests of the weights behind the models' names, where those are known."""
    lineup, course = parts.lineup, parts.course
    models = models_held_by(
        lineup.players, lineup.reflector, course and (course.learner, course.test_opponents)
    )
    weights = {model.name: getattr(model, "fingerprint", None) for model in models}
    return {f"model {name}": found and digest(str(found)) for name, found in weights.items()}


def _groups(parts: Parts) -> Iterator[OptionGroup]:
    options = parts.options
    yield from (options.table, options.agent, options.models, options.limits, options.output)
    if options.learning and parts.course:
        yield options.learning
        learner = parts.course.learner
        for kind in METHODS.values():
            if not isinstance(learner, kind):  # The first release stored the options of every learner.
                yield kind.pick(
                    {name: value for name, value in options.given.items() if name in _FIRST_RELEASE}
                    | _first_defaults(kind)
                )
        if isinstance(learner, OptionGroup):
            yield learner


def _first_defaults(kind: type[OptionGroup]) -> dict[str, Any]:
    return {name: first for name in kind.model_fields if (first := kind.detail(name, "first_default"))}


def _fixed_options(group: OptionGroup) -> Iterator[tuple[str, Any]]:
    for name, field in type(group).model_fields.items():
        value, first_default = getattr(group, name), group.detail(name, "first_default") or field.default
        if group.detail(name, "free") or name in _DESCRIBED_BY_PARTS:
            continue
        if name in _FIRST_RELEASE:
            yield name, value
        elif value != first_default:
            yield name, "no" if value is False else value  # A stored False counts as unset.


def _is_prompted(parts: Parts) -> bool:
    return bool(parts.course or parts.review) or any(one.prompted for one in (parts.agent, *parts.opponents))


def _wording(parts: Parts) -> dict[str, Any]:
    prompts = parts.lineup.prompts
    if not _is_prompted(parts):
        return {}
    settings = {"wording": prompts.base != FIRST_WORDING and prompts.base, "prompts": prompts.changes}
    return {name: value for name, value in settings.items() if value}


def _learning(parts: Parts) -> dict[str, Any]:
    if not (course := parts.course):
        return {}
    settings: dict[str, Any] = {"method": course.method}
    if course.seed != parts.options.table.seed:
        settings["learn_seed"] = course.seed
    if course.test_opponents:
        settings["test_opponents"] = [label(opponent) for opponent in course.test_opponents]
    return settings
