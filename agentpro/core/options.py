"""Options, declared once for both the Python API and the command line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError

from agentpro.core.errors import InputError, explain
from agentpro.core.files import typed_path
from agentpro.core.policy import Plain, normalize_name

MOST_HANDS = 10_000_000

Normalized = BeforeValidator(normalize_name)
PathOption = Annotated[Path | None, BeforeValidator(lambda path: path if path is None else typed_path(path))]


def option(default: Any, text: str, *, free: bool = False, **limits: Any) -> Any:
    """One option of a group, with its help `text` and Pydantic's `limits`, such as `ge`.

    A `free` one leaves the hands as they are, and so may differ when a run is resumed.
    """
    return Field(default, description=text, json_schema_extra={"free": free}, **limits)


class OptionGroup(Plain):
    """A few options that belong together. Each field is declared with `option`.

    A learner that subclasses it takes its fields as flags, keywords and lines of an experiment file.
    """

    @classmethod
    def pick(cls, given: Mapping[str, Any]) -> Self:
        """The group, from those of the given options that are its own."""
        try:
            return cls.model_validate({name: given[name] for name in cls.model_fields if name in given})
        except ValidationError as error:
            raise InputError(f"Bad option {explain(error)}.") from None

    @classmethod
    def is_free(cls, name: str) -> bool:
        details: Any = cls.model_fields[name].json_schema_extra or {}
        return bool(details.get("free"))

    @property
    def given(self) -> dict[str, Any]:
        """The options that were given, and not left to their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}


def split_names(names: Any) -> tuple[Any, ...]:
    """The items of a list option, given as a text with commas, as a list, or as one object.

    >>> split_names(" dqn, dmc,, ")
    ('dqn', 'dmc')
    """
    if names is None:
        return ()
    if isinstance(names, str):
        return tuple(filter(None, map(str.strip, names.split(","))))
    return tuple(names) if type(names) in (list, tuple, range) else (names,)
