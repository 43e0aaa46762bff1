"""The README's names for models, and its names for folders."""

from collections.abc import Callable
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from agentpro.core.errors import InputError, SettingsChanged
from agentpro.core.files import SAVE
from agentpro.models import DEFAULT_MODEL, ModelSettings

T = TypeVar("T")

_AT_OPENAI = {"gpt-3.5": "gpt-3.5-turbo"}
_ELSEWHERE = {"llama70b": "meta-llama/Llama-2-70b-chat-hf", "qwen": "Qwen/Qwen-72B-Chat"}


def model_spec(model: Any, base_url: str | None) -> Any:
    """The spec for one of the README's model names. Specs and model objects pass through."""
    name = model.strip().lower() if isinstance(model, str) else ""
    if name in _ELSEWHERE:
        if not ModelSettings(base_url=base_url).endpoint:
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
        raise InputError(
            f"{name!r} cannot name a folder under {SAVE}/. Use a plain name, such as 'first try'."
        )
    return SAVE.joinpath(*path.parts)


def first_fitting(home: Path, use: Callable[[Path], T]) -> T:
    """`use(home)`; or, where that holds a run with other settings, `use(home / "run-2")`, and so on."""
    for number in count(1):
        try:
            return use(home if number == 1 else home / f"run-{number}")
        except SettingsChanged:
            continue
    raise AssertionError
