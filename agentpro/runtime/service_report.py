"""What the user is told about a run's servers: their traffic while it runs, and warnings at its end."""

from collections.abc import Sequence

from agentpro.core.model import Model, Traffic, Usage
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
    traffic = getattr(model, "traffic", None)
    return traffic if isinstance(traffic, Traffic) else Traffic()


def served_names(usage: Sequence[Usage]) -> dict[str, dict[str, int]]:
    """For each model, the names that its server reported, with the number of calls under each."""
    names: dict[str, dict[str, int]] = {}
    for part in usage:
        if part.served_by:
            names.setdefault(part.model, {})[part.served_by] = part.calls
    return names


def service_warnings(usage: Sequence[Usage], prices: PriceList) -> list[str]:
    """Warnings of a model that changed within the run, of prompts cut short, and of missing prices."""
    warnings = []
    for model, names in served_names(usage).items():
        if len(names) > 1:
            counts = ", ".join(f"{name} ({calls:,} calls)" for name, calls in list(names.items())[:5])
            warnings.append(f"The model behind {model} changed during the run. Its server reported {counts}.")
    for model in dict.fromkeys(part.model for part in usage if part.prompts_cut):
        count = sum(part.prompts_cut for part in usage if part.model == model)
        warnings.append(
            f"The server of {model} seems to have dropped part of {count:,} long prompts: it reported "
            "too few prompt tokens. Raise its context (for Ollama, OLLAMA_CONTEXT_LENGTH) or lower "
            "--context-tokens, and run again in a new folder."
        )
    if prices.own and (unpriced := sorted({part.model for part in usage if not prices.of(part.model)})):
        warnings.append(f"The cost is unknown. Give prices, which may be 0, for {', '.join(unpriced)}.")
    return warnings
