"""Limits on what a run may spend, and the prices by which it is counted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Protocol, Self

from agentpro.core.errors import InputError
from agentpro.core.model import Model, Prices, Usage


class Documents(Protocol):
    """The part of a run's store that keeps JSON by name."""

    def get(self, name: str) -> Any: ...

    def put(self, name: str, document: Any) -> None: ...


@dataclass(frozen=True)
class Spent:
    """What one run has paid for. `uncounted` is whether a server left any tokens unreported."""

    calls: int = 0
    cost: float = 0
    uncounted: bool = False


@dataclass(frozen=True)
class PriceList:
    """The prices of a run's models.

    Attributes:
        usual: Those of any model that has none of its own.
        own: Those that models have of their own, by model name.
    """

    usual: Prices | None = None
    own: Mapping[str, Prices] = field(default_factory=dict)

    def of(self, model: str) -> Prices | None:
        return self.own.get(model) or self.usual

    def including(self, models: Iterable[Model]) -> Self:
        """A copy that knows the prices which those models carry."""
        carried = {model.name: getattr(model, "prices", None) for model in models}
        own = {name: prices for name, prices in carried.items() if isinstance(prices, Prices)}
        return replace(self, own={**self.own, **own})

    def spent(self, usage: Sequence[Usage]) -> Spent:
        """The calls, and what they are known to have cost."""
        cost = sum(
            prices.cost(part.prompt_tokens, part.completion_tokens, part.cached_tokens)
            for part in usage
            if (prices := self.of(part.model))
        )
        return Spent(sum(part.calls for part in usage), cost, any(part.uncounted for part in usage))

    def total_cost(self, usage: Sequence[Usage]) -> float | None:
        """What the calls cost, or None if any price or token count is unknown."""
        if not (self.usual or self.own) or any(part.uncounted or not self.of(part.model) for part in usage):
            return None
        return float(self.spent(usage).cost)

    def or_stored(self, store: Documents) -> Self:
        """These prices, and where they are silent, those that the run last had."""
        if self.usual or not (stored := store.get("prices")):
            return self
        own = {name: Prices(**prices) for name, prices in stored.get("own", {}).items()}
        usual = Prices(**stored["usual"]) if stored.get("usual") else None
        return replace(self, usual=usual, own={**own, **self.own})

    def save(self, store: Documents) -> None:
        if self.usual or self.own:
            store.put("prices", asdict(self))


@dataclass(frozen=True)
class Budget:
    """Limits on a whole run, across reruns.

    `elsewhere` is what other runs that share the limits have spent, as a table's rows do.
    """

    calls: int | None = None
    cost: float | None = None
    prices: PriceList = field(default_factory=PriceList)
    elsewhere: tuple[Spent, ...] = ()

    def require_prices(self, model: Model) -> None:
        """Refuse a model whose calls the limit on cost could not count."""
        if self.cost is not None and not self.prices.of(model.name):
            raise InputError(
                f"--max-cost needs the prices of {model.name}. Give --input-price and --output-price, "
                "or its own input_price and output_price, which may be 0."
            )
