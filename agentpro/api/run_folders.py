"""What a run is: its settings, the fingerprints of its parts, and the folder that is named after them."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import chain, count
from typing import Any

from pydantic import TypeAdapter

from agentpro.agents.llm import LLMAgent
from agentpro.api.learners import is_built_in
from agentpro.api.players import Player
from agentpro.core.files import SAVE, names_a_file
from agentpro.core.fingerprints import declares_fingerprint, digest, fingerprint, own_source
from agentpro.core.model import USUAL_CONTEXT
from agentpro.core.options import OptionGroup
from agentpro.experiments.game_check import behaviour
from agentpro.experiments.job import Job, label
from agentpro.games import source_code
from agentpro.models import LocalModel, ServedModel
from agentpro.models.secrets import without_secrets
from agentpro.storage.store import stored_identity

OWN_LOOP = "the user's env"
"""The source of a run whose hands are dealt by an env that the user runs."""

_SETTINGS = TypeAdapter(dict[str, Any])
_STORED_AS_PARTS = ("prompts", "learn_seed", "test_opponents", "transfer")


def identified(job: Job, players: Mapping[str, Player], source: str) -> Job:
    """The job with its settings, its fingerprints, the key of its hands, and its usual folder."""
    fingerprints = {
        name: fingerprint(player.agent)
        for name, player in players.items()
        if not (player.preset and (job.game.vetted or isinstance(player.agent, LLMAgent)))
    }
    if job.learning and not is_built_in(job.learning.learner):
        fingerprints["learner"] = fingerprint(job.learning.learner)
    if declares_fingerprint(job.game):
        fingerprints["game"] = fingerprint(job.game)

    groups = job.spec.groups
    if job.learning and isinstance(job.learning.learner, OptionGroup):
        groups.append(job.learning.learner)
    fields = [(group, name, field) for group in groups for name, field in type(group).model_fields.items()]
    fixed = [(group, name) for group, name, _ in fields if not group.is_free(name)]
    options = {name: getattr(group, name) for group, name in fixed if name not in _STORED_AS_PARTS}
    of_parts = _settings_of_parts(job, players, source)
    settings = _SETTINGS.dump_python(options | of_parts, mode="json", fallback=fingerprint)
    job = replace(job, settings=settings, fingerprints=fingerprints)

    # An option at its default is left out of the name, so that a new option moves no run.
    at_default = {name for group, name, field in fields if getattr(group, name) == field.default}
    at_default -= of_parts.keys()
    if job.spec.models.finds_contexts or job.spec.models.context_tokens != USUAL_CONTEXT:
        at_default.add("own_context")
    chosen = {name: value for name, value in settings.items() if name not in at_default}
    player = settings.get("method") or settings["agent"].partition("@")[0]
    short_hash = digest(json.dumps([chosen, fingerprints], sort_keys=True))[:6]
    folder = job.spec.output.out or SAVE / f"{slug(f'{job.game.name}-{player}')}-{short_hash}"
    return replace(job, folder=folder, short_hash=short_hash, hands_key=_hands_key(job, players.values()))


def with_free_folder(job: Job, notify: Callable[[str], None]) -> Job:
    """The job in its usual folder, or in one beside it if that holds another run, as of other weights."""
    usual, taken, conflict = job.folder, [], None
    for folder in [usual, *sorted(usual.parent.glob(f"{usual.name}-[0-9]*"))]:
        if stored := stored_identity(folder):
            if not (conflict := job.identity.conflict_with(stored)):
                return replace(job, folder=folder)
            taken.append(folder)
    if usual not in taken:
        return job
    numbered = (usual.with_name(f"{usual.name}-{number}") for number in count(2))
    free = next(folder for folder in numbered if folder not in taken)
    notify(f"{taken[-1]} holds another run: {conflict}. This one goes in {free}.")
    return replace(job, folder=free)


def check_stored(job: Job) -> None:
    """Refuse if one of the job's folders holds another run. A run with one seed may gain more."""
    for one in [job, *job.repeats()] if job.is_pooled else [job]:
        if not (stored := stored_identity(one.folder)):
            continue
        if one.is_pooled:
            stored = replace(stored, settings=stored.settings | {"pooled": True, "learn_seed": None})
        one.identity.check(stored)


def slug(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", text).strip("-.")[:60] or "run"


def _settings_of_parts(job: Job, players: Mapping[str, Player], source: str) -> dict[str, Any]:
    """The settings that name a file or an object, each replaced by what that holds."""
    game, spec, agent = job.game, job.spec, players["agent"]
    code = source_code(spec.game)
    sample = None if game.built_in or source == OWN_LOOP else behaviour(game)
    llm = agent.agent if isinstance(agent.agent, LLMAgent) else None
    settings: dict[str, Any] = {
        "source": source,
        "split": job.table.split,
        "game": game.name,
        "game_code": code and digest(code),
        "game_behaviour": sample and digest(sample),
        "rules": game.rules,
        "seats": game.seats,
        "rotation": job.table.rotation,
        "agent": llm.name if llm else label(agent.agent),
        "opponents": [label(opponent) for opponent in job.table.opponents],
        "model": agent.model and agent.model.name,
        "reflector": job.reflector and job.reflector.name,
        "ranker": llm.ranker.name if llm and llm.ranker else None,
        "extra_body": without_secrets(spec.models.extra_body),
        "analogy_bank": digest(repr(llm.examples)) if llm and llm.examples else None,
        "policy": job.policy.model_dump(exclude_defaults=True),
    }
    if isinstance(agent.model, LocalModel | ServedModel):  # Its own settings win over the flags.
        settings |= {"temperature": agent.model.settings.temperature, "top_p": agent.model.settings.top_p}
    if job.learning or spec.agent.review or any(player.prompted for player in players.values()):
        settings |= {"wording": job.prompts.base, "own_context": spec.models.finds_contexts}
        if job.prompts.changes:
            settings["prompts"] = job.prompts.changes
    if source in ("chart", "exploit"):
        settings["method"] = source
    if learning := job.learning:
        settings["method"] = learning.method
        if learning.seed != job.seed:
            settings["learn_seed"] = learning.seed
        if learning.test_opponents:
            settings["test_opponents"] = [label(opponent) for opponent in chain(*learning.test_opponents)]
        if job.is_pooled:  # The seeds are left out, so that adding one plays only that one.
            settings["pooled"] = True
    return settings


def _hands_key(job: Job, players: Iterable[Player]) -> str | None:
    """A digest of all that decides the job's hands, or None if some of that is unknown."""
    game, settings = job.game, job.settings
    known = [settings, job.fingerprints]
    is_unseeded = not (game.built_in or settings["game_behaviour"])
    if job.has_human or is_unseeded:  # Such hands cannot be played again.
        return digest(repr(known))
    # An object may have been changed in any way, even if its class is one of ours.
    is_bundled = game.vetted and isinstance(job.spec.game, str) and not names_a_file(job.spec.game)
    if not (is_bundled or declares_fingerprint(game)) or not all(one.is_described for one in players):
        return None
    return digest(repr([known, job.prompts.entries, own_source()]))
