"""Read a TOML file that names models and gives each its own settings."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentpro.core.errors import InputError, unknown
from agentpro.core.files import names_a_file, read_toml, typed_path
from agentpro.models.providers import clean_spec
from agentpro.models.settings import LOCAL_ONLY, SERVED_ONLY, SERVER_SETTINGS, ModelSettings

_EXAMPLE = 'such as [models.local] and then model = "openai:qwen3-8b"'
# Each may hold or receive another's key.
_NEVER_INHERITED = ("key", *SERVER_SETTINGS)


@dataclass(frozen=True)
class NamedModel:
    """One model of a config file. `settings` holds only those that the file gives."""

    name: str
    spec: str
    settings: dict[str, Any] = field(repr=False)

    def over(self, flags: ModelSettings) -> ModelSettings:
        """Its own settings, and those of the flags where it has none."""
        foreign = SERVED_ONLY if self.spec.startswith("hf:") else LOCAL_ONLY
        dropped = {name: getattr(ModelSettings(), name) for name in (*_NEVER_INHERITED, *foreign)}
        optional = tuple(name for name in flags.optional if name not in self.settings)
        return flags.changed(**dropped | self.settings, name=self.name, optional=optional)


def read_config(path: str | Path) -> dict[str, NamedModel]:
    """The file's models, by their names in lower case."""
    document = read_toml(path, "config file")
    sections = {name.lower(): section for name, section in document.items()}
    is_an_experiment = "game" in sections  # Its other sections are for `agentpro run`.
    if not is_an_experiment and (extra := next((name for name in sections if name != "models"), None)):
        raise InputError(f"In {path}: {unknown('section', extra, ['models'])}")
    tables = sections.get("models")
    if not tables or not isinstance(tables, dict):
        raise InputError(f"The config file {path} names no model. Give each a table, {_EXAMPLE}.")
    models: dict[str, NamedModel] = {}
    for name, table in tables.items():
        try:
            model = _read_model(name, table, typed_path(path).parent)
            if models.setdefault(model.name, model) is not model:
                raise InputError("Another model has that name; case does not count.")
        except InputError as error:
            raise InputError(f"In {path}, model {name[:100]!r}: {error}") from None
    return models


def _read_model(name: str, table: object, folder: Path) -> NamedModel:
    if not re.fullmatch(r"\w[\w.-]*", name.strip()):
        raise InputError("A name may hold only letters, digits, dots, dashes and underscores.")
    if not isinstance(table, dict):
        raise InputError(f"It must be a table, {_EXAMPLE}.")
    settings = {setting.strip().lower().replace("-", "_"): value for setting, value in table.items()}
    if "key" in settings or "api_key" in settings:
        raise InputError("Keep the key out of the file: name its environment variable in api_key_env.")
    spec = settings.pop("model", None)
    if not isinstance(spec, str):
        dotted = any(isinstance(value, dict) and "model" in value for value in settings.values())
        hint = ' Put a name that has a dot in quotes: [models."gpt-4.1"].' if dotted else ""
        raise InputError(f'It needs a line such as model = "openai:qwen3-8b".{hint}')
    if "headers" in settings:
        raise InputError('Keep headers out of the file: write headers_env = { X-Name = "VARIABLE" }.')
    if "name" in settings:
        raise InputError("Its name is that of its table. Leave out the name line.")
    if names_a_file(spec):
        raise InputError('A model of your own takes no settings. Name it directly: model = "FILE.py:NAME".')
    spec = _beside(folder, clean_spec(spec))
    ModelSettings.of(spec, **settings)
    return NamedModel(name.strip().lower(), spec, settings)


def _beside(folder: Path, spec: str) -> str:
    """A local model's folder may be given from where the file is."""
    scheme, _, name = spec.partition(":")
    if scheme == "hf" and not typed_path(name).is_dir() and (folder / name).is_dir():
        return f"hf:{folder / name}"
    return spec
