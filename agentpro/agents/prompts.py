"""Prompt templates, any of which a user can replace.

Nothing there advises how to play a game: advice comes only from a policy or from the user.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any, Self

from agentpro.core.errors import InputError, unknown
from agentpro.core.files import read_toml
from agentpro.core.model import Field
from agentpro.core.policy import normalize_name

WORDINGS = ("full", "brief")

Setting = str | int | bool

_FOLDER = Path(__file__).parent / "wording"
_PLACEHOLDER = re.compile(r"\{ *([A-Za-z_]+) *\}")
_KINDS = {str: "text in quotes", int: "a whole number above 0", bool: "true or false"}
# The labels that are not simply their field's name.
_LABELS = {
    "self_belief": "Self-belief",
    "world_belief": "World-belief",
    "house_belief": "World-belief",
    "heuristic_trigger": "Trigger",
    "heuristic_action": "Action",
}


@dataclass(frozen=True)
class Prompts:
    """The wording of every prompt. Make one with `Prompts.load`.

    Examples:
        >>> prompts = Prompts.load().changed({"play.legal": "You may {legal}."})
        >>> prompts.text("play.legal", legal="hit, stand")
        'You may hit, stand.'

    Attributes:
        base: The named wording that it started from.
        entries: Every template and setting, by a dotted name such as "play.system".
    """

    base: str
    entries: Mapping[str, Setting]

    @classmethod
    def load(cls, source: str | Path = "full", *, base: str = "full") -> Self:
        """A named wording, "full" or "brief", or a TOML file. `base` serves for a file that names none."""
        if isinstance(source, str) and normalize_name(source) in WORDINGS:
            return cls(normalize_name(source), _wording(normalize_name(source)))
        given = dict(_flattened(read_toml(source, "prompts file")))
        named = normalize_name(str(given.pop("base", base)))
        try:
            if named not in WORDINGS:
                raise unknown("base", named, WORDINGS)
            return cls.load(named).changed(given)
        except InputError as error:
            raise InputError(f"Cannot use the prompts file {source}: {error}") from None

    def changed(self, entries: Mapping[str, Any]) -> Self:
        """A copy with those entries replaced. They may be nested, as in a file, or have dotted names."""
        checked = {name: _checked(name, value) for name, value in _flattened(entries)}
        return type(self)(self.base, {**self.entries, **checked})

    @property
    def changes(self) -> dict[str, Setting]:
        """The entries that differ from the base wording."""
        return {name: value for name, value in self.entries.items() if value != _wording(self.base)[name]}

    @property
    def free(self) -> bool:
        """Whether a local model writes freely, rather than one short line for each field."""
        return bool(self.entries["reply.free"])

    def text(self, name: str, /, **values: object) -> str:
        """A template with its placeholders filled in. The values are only pasted, never evaluated."""
        return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), str(self.entries[name]))

    def section(self, name: str, text: str) -> str:
        """A template around `text`, or nothing if that is empty."""
        return self.text(name, text=text) if text else ""

    def field(self, name: str, choices: Sequence[str] = ()) -> Field:
        """One labelled part of a reply."""
        label = _LABELS.get(name, name.replace("_", " ").capitalize())
        max_tokens = int(self.entries[f"fields.{name}.max_tokens"])
        return Field(label, self.text(f"fields.{name}.hint"), tuple(choices), max_tokens)

    def form(self, *names: str) -> tuple[Field, ...]:
        """Several free-text parts of a reply, in order."""
        return tuple(map(self.field, names))

    def reply_format(self, form: Sequence[Field]) -> str:
        """The instruction to reply with those parts."""
        lines, *others = (self.text("reply.line", label=field.label, hint=field.hint) for field in form)
        for line in others:
            lines = self.text("reply.line_after_line", first=lines, second=line)
        instruction = self.text("reply.format", lines=lines)
        if all(field.choices for field in form):
            return instruction
        return f"{instruction} {self.text('reply.length')}".strip()

    def as_toml(self) -> str:
        """Every entry, with comments, in the format that `load` reads."""
        import tomlkit

        document: Any = tomlkit.parse((_FOLDER / "full.toml").read_text(encoding="utf-8"))
        document["base"] = self.base
        for name, value in self.entries.items():
            *tables, key = name.split(".")
            if value != _wording("full")[name]:
                reduce(lambda table, part: table[part], tables, document)[key] = value
        return tomlkit.dumps(document)


@cache
def _wording(name: str) -> dict[str, Setting]:
    entries = dict(_flattened(tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))))
    base = entries.pop("base")
    return entries if base == name else _wording(base) | entries


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        name = prefix + normalize_name(str(key)).replace("-", "_")
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{name}.")
        else:
            yield name, value


def _checked(name: str, value: Any) -> Setting:
    """The value for an entry, if it is of that entry's kind and uses only its placeholders."""
    known = _wording("full")
    if name not in known:
        in_its_table = [other for other in known if other.partition(".")[0] == name.partition(".")[0]]
        raise unknown("prompt", name, in_its_table or known)
    kind = type(known[name])
    if type(value) is not kind or (type(value) is int and value < 1):
        raise InputError(f"{name} must be {_KINDS[kind]}.")
    if not isinstance(value, str):
        return value
    allowed = _PLACEHOLDER.findall(str(known[name]))
    text = _PLACEHOLDER.sub(lambda found: f"{{{found[1].lower()}}}", value.strip())
    if strangers := [used for used in _PLACEHOLDER.findall(text) if used not in allowed]:
        offered = ", ".join(f"{{{one}}}" for one in allowed) or "none"
        raise InputError(f"{name} has no placeholder {{{strangers[0]}}}. Its placeholders are: {offered}.")
    return text
