"""Time and peak memory at ten times the usual size, each in a process of its own. It needs Linux."""

import multiprocessing
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from timing import REPEATS, Row, memory, ratio_row, seconds
from workloads import stay_in

import agentpro
from agentpro.report.page import write_page

HANDS = 900  # The paper's Blackjack test.
TRAIN_DEALS = 32
METHODS = ("agent-pro", "reflexion", "erl", "grounded")
MEASURES = {"time": "s", "memory": "MB", "prompts": "million characters"}

Task = Callable[[Path, int], object]


class Model:
    """A scripted model that keeps no record of its requests, which would count as our memory."""

    name = "scripted"
    characters_read = 0

    async def generate(self, request: agentpro.Request) -> agentpro.Reply:
        Model.characters_read += len(request.prompt)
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
        sizes |= {"decisions": 200 * times, "rounds": 2}
    agentpro.learn("blackjack", method=method, model=Model(), out=folder / method, report=False, **sizes)


# In this order, a task finds the folder as the one before it left it. A rerun resumes.
TASKS: dict[str, Task] = {
    "`play`": play,
    "`report`": report,
    "Resuming `play`": play,
    **{f"`learn` by {method}": partial(learn, method) for method in METHODS},
    "Resuming `learn` by erl": partial(learn, "erl"),
}


def cost(task: Task, folder: Path, times: int) -> tuple[float, float, float]:
    """The task's seconds, the process's peak memory, and the millions of characters in its prompts."""
    with tempfile.TemporaryDirectory() as other:  # Imports what the task will need.
        agentpro.learn("blackjack", method="erl", model=Model(), train_deals=1, hands=2, out=other)
    Model.characters_read = 0
    took = seconds(task, folder, times)
    return took, memory("VmHWM"), Model.characters_read / 1e6


def all_tasks(times: int) -> dict[str, tuple[float, float, float]]:
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with fresh, tempfile.TemporaryDirectory() as home:
        folders = {name: Path(home, "learn" if "learn" in name else "play") for name in TASKS}
        return {name: fresh.submit(cost, task, folders[name], times).result() for name, task in TASKS.items()}


def measure() -> Iterator[Row]:
    repeats = [(all_tasks(10), all_tasks(1)) for _ in range(REPEATS)]
    for name in TASKS:
        for place, (what, unit) in enumerate(MEASURES.items()):
            pairs = [(large[name][place], small[name][place]) for large, small in repeats]
            if all(small for _, small in pairs):
                yield ratio_row(f"{name}, {what}", pairs, unit)
