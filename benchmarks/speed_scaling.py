"""Time and peak memory at ten times the usual size, each in a process of its own. It needs Linux."""

import multiprocessing
import resource
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from timing import REPEATS, Row, ratio_row, seconds
from workloads import stay_in

import agentpro
from agentpro.report.page import write_page

HANDS = 900  # The paper's Blackjack test.
TRAIN_DEALS = 32
METHODS = ("agent-pro", "reflexion", "erl", "grounded")

Task = Callable[[Path, int], object]


class Model:
    """A scripted model that keeps no record of its requests, which would count as our memory."""

    name = "scripted"

    async def generate(self, request: agentpro.Request) -> agentpro.Reply:
        return agentpro.Reply(stay_in(request))


def play(folder: Path, times: int) -> None:
    agentpro.evaluate(
        "blackjack", agent="belief", model=Model(), hands=HANDS * times, out=folder, report=False
    )


def report(folder: Path, _times: int) -> None:
    write_page([agentpro.open_run(folder)], folder / "report.html")


def learn(method: str, folder: Path, times: int) -> None:
    sizes = {"train_deals": TRAIN_DEALS * times, "hands": 100 * times}
    if method == "grounded":
        sizes |= {"decisions": 400 * times, "rounds": 2}
    agentpro.learn("blackjack", method=method, model=Model(), out=folder / method, report=False, **sizes)


# In this order, a task finds the folder as the one before it left it. A rerun resumes.
TASKS: dict[str, Task] = {
    "`play`": play,
    "`report`": report,
    "Resuming `play`": play,
    **{f"`learn` by {method}": partial(learn, method) for method in METHODS},
    "Resuming `learn` by erl": partial(learn, "erl"),
}


def time_and_memory(task: Task, folder: Path, times: int) -> tuple[float, float]:
    """The task's seconds, without those of importing, and the process's peak resident size."""
    with tempfile.TemporaryDirectory() as other:
        agentpro.learn("blackjack", method="erl", model=Model(), train_deals=1, hands=2, out=other)
    return seconds(task, folder, times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def all_tasks(times: int) -> dict[str, tuple[float, float]]:
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with fresh, tempfile.TemporaryDirectory() as home:
        folders = {name: Path(home, "learn" if "learn" in name else "play") for name in TASKS}
        return {
            name: fresh.submit(time_and_memory, task, folders[name], times).result()
            for name, task in TASKS.items()
        }


def measure() -> Iterator[Row]:
    repeats = [(all_tasks(10), all_tasks(1)) for _ in range(REPEATS)]
    for name in TASKS:
        for place, (what, unit) in enumerate([("time", "s"), ("memory", "MB")]):
            pairs = [(large[name][place], small[name][place]) for large, small in repeats]
            yield ratio_row(f"{name}, {what}", pairs, unit)
