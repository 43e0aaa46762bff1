"""Limits on what a run may spend."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    """Limits on a whole run, across reruns. Prices are for a million tokens.

    `elsewhere` is the usage of other runs that share the limits, as a table's rows do.
    """

    calls: int | None = None
    cost: float | None = None
    input_price: float | None = None
    output_price: float | None = None
    elsewhere: tuple[dict[str, int], ...] = ()

    def price(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        if self.input_price is None and self.output_price is None:
            return None
        return (prompt_tokens * (self.input_price or 0) + completion_tokens * (self.output_price or 0)) / 1e6
