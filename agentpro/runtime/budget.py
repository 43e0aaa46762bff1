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
    """What one run has paid for: its entry in the ledger of an output folder.

    Attributes:
        usage: Its calls, and its requests that have no stored reply.
        cost: What the calls cost, as far as that is known.
        priced: The calls that `cost` covers.
        unpriced: The calls to a model with prices whose cost is unknown even so.
    """

    usage: tuple[Usage, ...] = ()
    cost: float = 0
    priced: int = 0
    unpriced: int = 0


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
        total, priced, unpriced = 0.0, 0, 0
        for part in usage:
            prices = self.of(part.model)
            if (cost := part.cost_at(prices)) is not None:
                total += cost
                priced += part.calls
            elif prices:
                unpriced += part.calls
        return Spent(tuple(usage), total, priced, unpriced)

    def total_cost(self, usage: Sequence[Usage]) -> float | None:
        """What the calls cost, or None if that is unknown for any of them."""
        spent = self.spent(usage)
        has_prices = self.usual or self.own or any(part.cost is not None for part in usage)
        return spent.cost if has_prices and spent.priced == sum(part.calls for part in usage) else None

    def or_stored(self, store: Documents) -> Self:
        """These prices, and where they are silent, those that the run last had."""
        stored = store.get("prices") or {}
        own = {name: Prices(**prices) for name, prices in stored.get("own", {}).items()}
        usual = Prices(**stored["usual"]) if stored.get("usual") else None
        return self if self.usual else self.or_else(PriceList(usual, own))

    def or_else(self, other: "PriceList") -> Self:
        """These prices, and where they are silent, the other's."""
        return replace(self, usual=self.usual or other.usual, own={**other.own, **self.own})

    def save(self, store: Documents) -> None:
        if self.usual or self.own:
            store.put("prices", asdict(self))


@dataclass(frozen=True)
class Budget:
    """Limits on a whole run, across reruns.

    `elsewhere` is what the other runs in the output folder have spent, since they share the limits.
    """

    calls: int | None = None
    cost: float | None = None
    prices: PriceList = field(default_factory=PriceList)
    elsewhere: tuple[Spent, ...] = ()

    def require_prices(self, model: Model) -> None:
        """Refuse a model whose calls the limit on cost could not count."""
        priced = self.prices.of(model.name) or getattr(model, "reports_cost", False)
        if self.cost is not None and not priced:
            raise InputError(
                f"--max-cost needs the prices of {model.name}. Give --input-price and --output-price, "
                "or its own input_price and output_price, which may be 0."
            )
