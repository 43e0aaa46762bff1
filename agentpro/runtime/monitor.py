"""What the user sees, on standard error, while a run goes on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, Task, TextColumn, TimeElapsedColumn
from rich.text import Text

from agentpro.core.records import Hand
from agentpro.core.text import plain


class _Live(TextColumn):
    def render(self, task: Task) -> Text:
        return Text(task.fields["detail"](), style="dim")


class Monitor:
    """Prints messages, hands and, if `progress` is set, a progress line."""

    def __init__(self, progress: bool = False) -> None:
        self._console = Console(stderr=True, highlight=False)
        self._wanted = progress
        self._bar: Progress | None = None

    def tell(self, message: str) -> None:
        self._console.print(Text(plain(message)), soft_wrap=True)

    def remark(self, message: str) -> None:
        """Tell it only to a user who is following the progress."""
        if self._wanted:
            self.tell(message)

    @contextmanager
    def progress(
        self, label: str, total: int | None, done: int, detail: Callable[[], str], hidden: bool
    ) -> Iterator[None]:
        if hidden or not self._wanted:
            yield
            return
        count = [MofNCompleteColumn()] if total else []
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            *count,
            _Live(""),
            TimeElapsedColumn(),
        )
        with Progress(
            *columns, console=self._console, redirect_stdout=False, refresh_per_second=4
        ) as self._bar:
            self._bar.add_task(label, total=total, completed=done, detail=detail)
            try:
                yield
            finally:
                self._bar = None

    def advance(self) -> None:
        if self._bar:
            self._bar.advance(self._bar.task_ids[0])

    def describe(self, step: str) -> None:
        if self._bar:
            self._bar.update(self._bar.task_ids[0], description=step)

    def show_hand(self, hand: Hand, unit: str) -> None:
        """A finished hand, with every seat's reasoning."""
        text = Text()
        for decision in hand.decisions:
            if decision.situation and (decision.notes or decision.seat == hand.seat):
                text.append(f"{plain(decision.situation)}\n", style="dim")
            for label, note in [
                *decision.notes.items(),
                *(("Lesson", lesson) for lesson in decision.lessons),
            ]:
                text.append(f"  {plain(label)}: ", style="cyan").append(f"{plain(note)}\n")
            remark = (
                " (fallback)"
                if decision.fallback
                else f" (cost {decision.cost:.3f})"
                if decision.cost
                else ""
            )
            text.append(f"P{decision.seat}: {plain(decision.action)}{remark}\n", style="bold")
        payoffs = ", ".join(f"P{seat} {payoff:+g}" for seat, payoff in enumerate(hand.payoffs))
        text.append(f"{plain(hand.revealed)}\n").append(f"Payoffs in {plain(unit)}: {payoffs}", style="bold")
        self._console.rule(f"Deal {hand.deal + 1}")
        self._console.print(text)
