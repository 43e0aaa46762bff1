"""Stop a run whose results would not be those of the model that was named."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable

from agentpro.core.errors import ServiceError
from agentpro.core.model import REFUSED, Model, Reply, Traffic, Usage, traits_of

_DATE = re.compile(r"[-@_](?:\d{4}-\d\d-\d\d|\d{8}|\d{4})$")
_FEWEST_REFUSALS = 10
_RECENT_CALLS = 20
_NEARLY_ALL = 0.9


class AnswerCheck:
    """Knows which model has answered each name, in a run and in the others of its output folder."""

    def __init__(self, known: Iterable[Usage]) -> None:
        self._known = {_source(usage): usage for usage in known if _names_one_model(usage)}

    def check(self, new: Usage) -> None:
        """Raise if a name is now answered by another model, or if one model answers two names."""
        if not _names_one_model(new) or _source(new) in self._known:
            return
        for known in self._known.values():
            same_answerer = _is_same_model(known.served_by, new.served_by)
            if known.model == new.model and not same_answerer:
                raise ServiceError(
                    f"The model behind {new.model} has changed: {known.served_by} answered before, and "
                    f"{new.served_by} answers now. To resume, have the server answer with {known.served_by}. "
                    "To play the new model, use another --out."
                )
            two_names = known.host == new.host and known.asked_for != new.asked_for
            if two_names and known.served_by == new.served_by:
                raise ServiceError(
                    f"{known.model} and {new.model} are one model: {new.host} answers both with "
                    f"{new.served_by}. Give each model its own server and base_url in a --config file, "
                    "and use another --out."
                )
        self._known[_source(new)] = new


def _names_one_model(usage: Usage) -> bool:
    """Whether the server said who answered, and was not asked for a router such as openrouter/auto."""
    return bool(usage.served_by) and not usage.asked_for.startswith("openrouter/")


def _source(usage: Usage) -> tuple[str, ...]:
    return usage.model, usage.served_by, usage.host


def _is_same_model(first: str, second: str) -> bool:
    """Whether the names are equal, or one is the other with a date.

    >>> _is_same_model("m", "m-2026-01-31"), _is_same_model("m-20260131", "m-20260601")
    (True, False)
    """
    return second in (first, _DATE.sub("", first)) or first == _DATE.sub("", second)


class RefusalCheck:
    """Tells an outage of a filter or a parser from the few prompts that it will always refuse."""

    def __init__(self) -> None:
        self._replies: Counter[str] = Counter()
        self._refusals: Counter[str] = Counter()
        self._recent: dict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=_RECENT_CALLS))

    def count(self, model: Model, reply: Reply, *, new_prompt: bool) -> None:
        """Note a reply, stored or sent. A prompt that was refused before says little of the present."""
        refused = reply.problem in REFUSED
        self._replies[model.name] += 1
        self._refusals[model.name] += refused
        if new_prompt:
            self._recent[model.name].append(refused)

    @property
    def total(self) -> int:
        """The refusals that were counted."""
        return self._refusals.total()

    def outage(self, model: Model) -> ServiceError | None:
        """The error to stop with if nearly all of the model's calls, or of its latest ones, were refused."""
        recent = self._recent[model.name]
        overall = self._refusals[model.name], self._replies[model.name]
        for refusals, calls in overall, (sum(recent), len(recent)):
            if refusals >= max(_FEWEST_REFUSALS, _NEARLY_ALL * calls):
                said = (traits_of(model).traffic or Traffic()).last_refusal
                return ServiceError(
                    f"{model.name} refused {refusals} of {calls} calls{f': {said}' if said else ''}. "
                    "Its content filter or its parser may be failing. Rerun to ask them again."
                )
        return None
