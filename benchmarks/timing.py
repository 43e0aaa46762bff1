"""What the speed benchmarks share: gauges of time and memory, and a row that compares two sides."""

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

REPEATS = 3

Row = tuple[str, str, str]


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    """How long the call takes."""
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def memory(measure: str) -> float:
    """One of Linux's measures of this process's memory, such as "VmHWM" for its peak, in MB."""
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(re.search(rf"{measure}:\s*(\d+)", status)[1]) * 1024 / 1e6


def ratio_row(work: str, pairs: Sequence[tuple[float, float]], unit: str) -> Row:
    """The median and range of the first figure over the second. Each pair is one repeat."""
    ratios = [first / second for first, second in pairs]
    sides = " and ".join(_figure(median(side)) for side in zip(*pairs, strict=True))
    return work, f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})", f"{sides} {unit}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
