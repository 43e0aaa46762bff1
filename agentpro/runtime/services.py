"""Watches a run's servers: stops it if its results would not be the named model's, and reports on them."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from operator import attrgetter

from agentpro.core.errors import ServiceError
from agentpro.core.model import REFUSED, Model, Reply, Traffic, Usage, traits_of
from agentpro.core.text import counted
from agentpro.runtime.budget import PriceList

_DATE = re.compile(r"[-@_](?:\d{4}-\d\d-\d\d|\d{8}|\d{4})$")
_SOURCE = attrgetter("model", "served_by", "host")
_FEWEST_REFUSALS = 10
_RECENT_CALLS = 20
_NEARLY_ALL = 0.9


class AnswerCheck:
    """Knows which model has answered each name, in a run and in the others of its output folder."""

    def __init__(self, known: Iterable[Usage]) -> None:
        self._known = {_SOURCE(usage): usage for usage in known if _names_one_model(usage)}

    def check(self, new: Usage) -> None:
        """Raise if a name is now answered by another model, or if one model answers two names."""
        if not _names_one_model(new) or _SOURCE(new) in self._known:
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
        self._known[_SOURCE(new)] = new


def _names_one_model(usage: Usage) -> bool:
    """Whether the server said who answered, and was not asked for a router such as openrouter/auto."""
    return bool(usage.served_by) and not usage.asked_for.startswith("openrouter/")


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
        self.counts: Counter[str] = Counter()
        self._recent: dict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=_RECENT_CALLS))

    def count(self, model: Model, reply: Reply, *, new_prompt: bool) -> None:
        """Note a reply, stored or sent. A prompt that was refused before says little of the present."""
        refused = reply.problem in REFUSED
        self._replies[model.name] += 1
        self.counts[model.name] += refused
        if new_prompt:
            self._recent[model.name].append(refused)

    def outage(self, model: Model) -> ServiceError | None:
        """The error to stop with if nearly all of the model's calls, or of its latest ones, were refused."""
        recent = self._recent[model.name]
        overall = self.counts[model.name], self._replies[model.name]
        for refusals, calls in overall, (sum(recent), len(recent)):
            if refusals >= max(_FEWEST_REFUSALS, _NEARLY_ALL * calls):
                said = _traffic(model).last_refusal
                return ServiceError(
                    f"{model.name} refused {refusals} of {calls} calls{f': {said}' if said else ''}. "
                    "Its content filter or its parser may be failing. Rerun to ask them again."
                )
        return None


class TrafficWatch:
    """The waits and retries of a run's models. A model outlives a run, so earlier retries are left out."""

    def __init__(self) -> None:
        self._earlier_retries: dict[int, tuple[Model, int]] = {}

    def meet(self, model: Model) -> bool:
        """Watch the model from now on. Returns whether it is new."""
        is_new = id(model) not in self._earlier_retries
        if is_new:
            self._earlier_retries[id(model)] = model, _traffic(model).retries
        return is_new

    def remarks(self) -> list[str]:
        """Phrases for the progress line; none while all is well."""
        watched = list(self._earlier_retries.values())  # It is read from another thread.
        now = [(_traffic(model), earlier) for model, earlier in watched]
        in_flight = sum(traffic.in_flight for traffic, _ in now)
        waiting = sum(traffic.open for traffic, _ in now) - in_flight
        remarks = [f"{in_flight} in flight, {waiting} waiting"] if waiting else []
        retried = [(traffic.retries - earlier, traffic.last_fault) for traffic, earlier in now]
        return remarks + [f"{retries} retries ({cause})" for retries, cause in retried if retries]


def _traffic(model: Model) -> Traffic:
    return traits_of(model).traffic or Traffic()


def served_names(usage: Sequence[Usage]) -> dict[str, dict[str, int]]:
    """For each model, who answered it, with the number of calls that each answered."""
    names: dict[str, Counter[str]] = defaultdict(Counter)
    for part in usage:
        if part.served_by:
            name = f"{part.served_by} via {part.provider}" if part.provider else part.served_by
            names[part.model][name] += part.calls
    return {model: dict(counts) for model, counts in names.items()}


def dropped_settings(usage: Sequence[Usage]) -> dict[str, list[str]]:
    """For each model whose server refused some settings, those that it was not sent."""
    dropped: dict[str, set[str]] = defaultdict(set)
    for part in usage:
        if part.dropped:
            dropped[part.model] |= set(part.dropped.split(", "))
    return {model: sorted(names) for model, names in dropped.items()}


def service_warnings(usage: Sequence[Usage], prices: PriceList) -> list[str]:
    """Warnings of settings that were not sent, and of what the cost leaves out."""
    warnings = [
        f"The server of {model} refuses {' and '.join(names)}, so the run went on without."
        for model, names in dropped_settings(usage).items()
    ]
    unknown = [part for part in usage if part.cost_at(prices.of(part.model)) is None]
    if prices.own and (unpriced := sorted({part.model for part in unknown if not prices.of(part.model)})):
        warnings.append(f"The cost is unknown. Give prices, which may be 0, for {', '.join(unpriced)}.")
    if any(part.cache_write_tokens and prices.of(part.model) and not part.uncounted for part in unknown):
        warnings.append("The cost is unknown: the service wrote to its cache. Give --cache-write-price.")
    if prices.total_cost(usage) and (unstored := sum(part.unstored for part in usage)):
        warnings.append(
            f"The cost leaves out {counted(unstored, 'request')} with no stored reply, as after a timeout "
            "or an interruption. The service may charge for those."
        )
    return warnings
