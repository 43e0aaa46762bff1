"""From options to a job: its parts, its identity, and the folder that it belongs in."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from agentpro.api.identity import code_fingerprints, model_fingerprints, naming_settings, settings_of
from agentpro.api.options import Options
from agentpro.api.parts import Parts, make_parts
from agentpro.api.stopping import with_stopping
from agentpro.core.files import SAVE
from agentpro.experiments.job import Job
from agentpro.storage.identity import RunIdentity, is_unset
from agentpro.storage.store import stored_identity

Notify = Callable[[str], None]


def make_job(
    game: Any, options: Options, notify: Notify, key: str = "", purpose: Mapping[str, str] | None = None
) -> Job:
    """The job that the options describe. Nothing is written, and no model is called.

    Args:
        game: The game, as `load_game` takes it.
        options: The run's options.
        notify: Tells the user something.
        key: An API key that the caller gave directly.
        purpose: More settings, for a job that is neither `play` nor `learn`. Its `method` names the folder.
    """
    parts = make_parts(game, options, key)
    settings = settings_of(parts) | dict(purpose or {})
    for notice in dict.fromkeys(parts.notices):
        notify(notice)
    usual = options.output.out or default_folder(naming_settings(parts, settings))
    fresh = job_of(parts, settings, usual)

    def resuming(folder: Path, stored: RunIdentity) -> Job:
        """The job as the run in that folder began it, if today's defaults would make it another."""
        if not fresh.identify().difference_from(stored):
            return replace(fresh, folder=folder)
        as_begun = make_parts(game, options, key, stored.settings)
        return job_of(as_begun, settings_of(as_begun) | dict(purpose or {}), folder)

    if options.output.out:
        stored = stored_identity(usual)
        return resuming(usual, stored) if stored else fresh

    # A folder is named after the settings alone, so parts that were edited since need one beside it.
    taken, difference = [], None
    for folder in [usual, *sorted(usual.parent.glob(f"{usual.name}-[0-9]*"))]:
        if stored := stored_identity(folder):
            job = resuming(folder, stored)
            if not (difference := job.identify().difference_from(stored)):
                return job
            taken.append(folder)
    free = next(folder for number in count(1) if (folder := _numbered(usual, number)) not in taken)
    if difference:
        notify(f"{taken[-1]} holds another run: {difference}. This one goes in {free}.")
    return replace(fresh, folder=free)


def job_of(parts: Parts, settings: dict[str, Any], folder: Path) -> Job:
    """The job for parts whose settings and folder are known."""
    table, limits = parts.options.table, parts.options.limits
    code = code_fingerprints(parts)  # Taken once, so that playing cannot change it.
    job = Job(
        lineup=parts.lineup,
        folder=folder,
        identify=lambda: RunIdentity(settings, code | model_fingerprints(parts)),
        hands=table.hands,
        seed=table.seed,
        rotation=table.rotation,
        course=parts.course,
        review=parts.review,
        workers=limits.workers,
        scheduler=limits.scheduler,
        watch=parts.options.output.watch,
    )
    job = with_stopping(job, parts.options)
    models = job.models
    return replace(job, budget=limits.budget_for(models), concurrency=parts.options.models.width_for(models))


def default_folder(settings: Mapping[str, Any]) -> Path:
    """A folder named after the settings, so that the same command resumes and another does not collide."""
    given = {name: value for name, value in settings.items() if not is_unset(value)}
    digest = sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()[:6]
    player = settings.get("method") or settings["agent"].partition("@")[0]
    return SAVE / slug(f"{settings['game']}-{player}-{digest}")


def slug(text: str) -> str:
    """A text as the name of a folder."""
    return re.sub(r"[^\w.]+", "-", text).strip("-.")[:60] or "run"


def _numbered(folder: Path, number: int) -> Path:
    return folder if number == 1 else folder.with_name(f"{folder.name}-{number}")
