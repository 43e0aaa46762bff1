"""The model options, and the one place where a spec becomes a model."""

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from agentpro.core.errors import InputError, explained, unknown
from agentpro.core.files import load_from_file, names_a_file
from agentpro.core.model import Model
from agentpro.experiments.spec import ModelOptions
from agentpro.models import DEFAULT_MODEL, LocalModel, ModelSettings, ServedModel, clean_spec, shared_model
from agentpro.models.secrets import body_secrets
from agentpro.models.settings import SharedSettings


class Models:
    """Makes the models of one run from their specs. `key` is an OpenAI key that the caller gave directly."""

    def __init__(self, options: ModelOptions, notify: Callable[[str], None], key: str = "") -> None:
        self.options = options
        self._notify, self._key = notify, key
        self._flags = ModelSettings(**{name: getattr(options, name) for name in SharedSettings.model_fields})

    def get(self, spec: Any = None) -> Model:
        """The model for a spec, a name or an object; without one, the run's own model."""
        spec = spec or self.options.model
        if names_a_file(spec):
            return _users_model(load_from_file(spec, "model"))
        if not spec:
            self._notify(f"No model was named, so the small local {DEFAULT_MODEL} plays.")
        elif not isinstance(spec, str):
            return _users_model(spec)
        model = self._load(clean_name(spec or DEFAULT_MODEL))
        if self.options.think and not isinstance(model, LocalModel):
            self._notify(f"--think is for local models. Set the reasoning of {model.name} in its extra body.")
        return model

    def _load(self, name: str) -> Model:
        if named := self.options.named.get(name):
            return shared_model(named.spec, named.over(self._flags))
        if self.options.named and ":" not in name:
            raise unknown("model", name, self.options.named, ", or a spec such as openai:NAME")
        return shared_model(name, self._flags.changed(key=self._key if name.startswith("openai:") else ""))


def _users_model(source: Any) -> Model:
    """A user's model object, or the one that their class or function makes."""
    is_a_maker = inspect.isclass(source) or inspect.isfunction(source)
    model = _made_once(source) if is_a_maker else source
    if not isinstance(model, Model):
        raise InputError(f"{model!r} is not a model: it needs `name` and an async `generate`.")
    return model


@cache
def _made_once(maker: Callable[[], object]) -> object:
    """Every seat and row shares one model, since making it may load weights."""
    with explained("Cannot make the model without arguments", InputError):
        return maker()


def clean_name(model: str) -> str:
    """A spec, or a name from a config file, in its standard spelling."""
    if names_a_file(model):
        return model.strip()
    return clean_spec(model) if ":" in model else model.strip().lower()


def refuse_shared_flags(models: Iterable[Model]) -> None:
    """Refuse a run in which --base-url or --extra-body would take one provider's key to another's server."""
    providers: dict[tuple[str, str], set[str]] = {}
    for model in models:
        if not isinstance(model, ServedModel) or model.settings.name:
            continue
        shared = [("A key in --extra-body", key) for key in body_secrets(model.settings.extra_body)]
        if model.settings.base_url:
            shared.append(("--base-url", model.settings.base_url))
        for flag in shared:
            providers.setdefault(flag, set()).add(model.spec.partition(":")[0])
    for (flag_name, _), names in providers.items():
        if len(names) > 1:
            raise InputError(
                f"{flag_name} would serve more than one provider ({', '.join(sorted(names))}). "
                "Give each model its own settings in a --config file."
            )
