"""A tournament's entrants, and the run in which one of them meets another."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentpro.api.jobs import Notify, default_folder, slug
from agentpro.api.labels import as_text, method_name
from agentpro.api.options import Options
from agentpro.api.players import split_policy
from agentpro.api.rows import Row, make_row
from agentpro.core.errors import InputError
from agentpro.core.options import split_names
from agentpro.core.policy import normalize_name

MOST_ENTRANTS = 45  # About a thousand pairs.

_NAMED = re.compile(r"(?s)([^=@:/\\+]+)=(.+)")
_BARE = re.compile(r"[\w -]+")


@dataclass(frozen=True)
class Entrant:
    """One player: what the results call it, and a spec or an object as `--opponents` takes it."""

    name: str
    spec: Any

    @property
    def sort_key(self) -> tuple[str, str]:
        """Puts a pair in the same order wherever its files are kept, so that its run is found again."""
        return as_text("agent", self.spec) if isinstance(self.spec, str) else method_name(
            self.spec
        ), self.name


def read_entrants(agents: Any) -> list[Entrant]:
    """The entrants in a list, a text with commas, or a dict by name. In a text, NAME=SPEC names one.

    >>> read_entrants(" Always_Raise, taught = cot+policy.json")
    [Entrant(name='always-raise', spec='always-raise'), Entrant(name='taught', spec='cot+policy.json')]
    """
    if isinstance(agents, Mapping):
        entrants = [Entrant(str(name).strip(), _cleaned(spec)) for name, spec in agents.items()]
    else:
        entrants = list(map(_entrant, split_names(agents)))
    if not 2 <= len(entrants) <= MOST_ENTRANTS:
        raise InputError(f"Give --agents from 2 to {MOST_ENTRANTS} entrants, with commas between them.")
    names = [entrant.name for entrant in entrants]
    if not all(names):
        raise InputError("An entrant's name is empty.")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"Two entrants are called {twice}. To tell them apart, write NAME=SPEC.")
    return entrants


def _entrant(given: Any) -> Entrant:
    if not isinstance(given, str):
        return Entrant(method_name(given), given)
    if named := _NAMED.fullmatch(given):
        return Entrant(named[1].strip(), _cleaned(named[2]))
    return Entrant(_cleaned(given), _cleaned(given))


def _cleaned(spec: Any) -> Any:
    if not isinstance(spec, str):
        return spec
    if not spec.strip():
        raise InputError("An entrant is empty. Name an agent, or leave it out.")
    return normalize_name(spec) if _BARE.fullmatch(spec) else spec.strip()


def pair_row(
    game: Any, first: Entrant, second: Entrant, options: Mapping[str, Any], home: Path, notify: Notify
) -> Row:
    """The run of `first` at a table of `second`. Its folder is named after those two alone."""
    taught = split_policy(first.spec) if isinstance(first.spec, str) else None
    agent, policy = taught or (first.spec, None)
    given = {**options, "agent": agent, "policy": policy, "opponents": [second.spec]}

    identity = make_row(game, Options.of(given | {"out": home / "pair"}), notify).jobs[0].identify()
    code = {
        part: found for part, found in identity.fingerprints.items() if part.startswith(("agent", "opponent"))
    }
    suffix = default_folder(identity.settings | code).name.rpartition("-")[2]
    names = (identity.settings["agent"], identity.settings["opponents"][0])
    pair = "-vs-".join(slug(name.partition("@")[0]) for name in names)
    return make_row(game, Options.of(given | {"out": home / f"{pair}-{suffix}"}), notify)
