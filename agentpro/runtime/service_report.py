"""What the user is told about a run's servers: their traffic while it runs, and warnings at its end."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from agentpro.core.model import Model, Traffic, Usage, traits_of
from agentpro.core.text import counted
from agentpro.runtime.budget import PriceList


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
        in_flight = waiting = retries = 0
        cause = ""
        for model, earlier_retries in list(self._earlier_retries.values()):  # Read from another thread.
            traffic = _traffic(model)
            in_flight += traffic.in_flight
            waiting += traffic.open - traffic.in_flight
            if traffic.retries > earlier_retries:
                retries += traffic.retries - earlier_retries
                cause = traffic.last_fault
        remarks = [f"{in_flight} in flight, {waiting} waiting"] if waiting else []
        if retries:
            remarks.append(f"{retries} retries ({cause})")
        return remarks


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
