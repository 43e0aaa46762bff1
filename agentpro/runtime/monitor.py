"""What the user sees, on standard error, while a run goes on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, repeat

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, Task, TextColumn, TimeElapsedColumn
from rich.text import Text

from agentpro.core.errors import GameError
from agentpro.core.game import Game, replay
from agentpro.core.records import Hand
from agentpro.core.text import clip, counted, plain

_NOTE_CHARS = 160


class _Live(TextColumn):
    def render(self, task: Task) -> Text:
        return Text(task.fields["detail"](), style="dim")


class Monitor:
    """Prints messages, hands and, if `progress` is set, a progress line."""

    def __init__(self, progress: bool = False) -> None:
        self._console = Console(stderr=True, highlight=False)
        self._wanted = progress
        self._bar: Progress | None = None

    def tell(self, *messages: str) -> None:
        """Print the messages, each only once."""
        for message in dict.fromkeys(messages):
            self._console.print(Text(plain(message)), soft_wrap=True)

    def remark(self, message: str) -> None:
        """Tell it only to a user who is following the progress."""
        if self._wanted:
            self.tell(message)

    @contextmanager
    def progress(
        self, label: str, total: int | None, done: int, detail: Callable[[], str], hidden: bool = False
    ) -> Iterator[None]:
        if hidden or not self._wanted:
            yield
            return
        step, count = TextColumn("{task.description}", markup=False), [MofNCompleteColumn()] if total else []
        columns = step, BarColumn(), *count, _Live(""), TimeElapsedColumn()
        self._bar = Progress(*columns, console=self._console, redirect_stdout=False, refresh_per_second=4)
        with self._bar:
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
            for label, note in chain(decision.notes.items(), zip(repeat("Lesson"), decision.lessons)):
                text.append(f"  {plain(label)}: ", style="cyan").append(f"{plain(note)}\n")
            cost = f" (cost {decision.cost:.3f})" if decision.cost else ""
            remark = " (fallback)" if decision.fallback else cost
            text.append(f"P{decision.seat}: {plain(decision.action)}{remark}\n", style="bold")
        payoffs = ", ".join(f"P{seat} {payoff:+g}" for seat, payoff in enumerate(hand.payoffs))
        text.append(f"{plain(hand.revealed)}\n").append(f"Payoffs in {plain(unit)}: {payoffs}", style="bold")
        self._console.rule(f"Deal {hand.deal + 1}")
        self._console.print(text)


@dataclass
class Recap:
    """What the people at a table are told when a hand ends. `totals` has what each seat won in `hands`."""

    game: Game
    totals: dict[int, float]
    hands: int = 0

    def count(self, hand: Hand) -> None:
        self.hands += 1
        for seat in self.totals:
            self.totals[seat] += hand.payoffs[seat]

    def describe(self, hand: Hand, *, whole: bool) -> str:
        """The ending, what each other player last wrote, and the score. With `whole`, all that they wrote."""
        lines = [self._ending(hand), *self._reasoning(hand, whole=whole)]
        for seat, total in self.totals.items():
            whose = "Your" if len(self.totals) == 1 else f"P{seat}'s"
            this_hand = f"{hand.payoffs[seat]:+g} {self.game.unit} in this hand"
            lines.append(f"{whose} score: {this_hand}, {total:+g} after {counted(self.hands, 'hand')}.")
        return "\n".join(filter(None, lines))

    def _ending(self, hand: Hand) -> str:
        """A hand's own `outcome` speaks to the agent under study, so for anyone else it is replayed."""
        people: Sequence[int] = list(self.totals)
        if people == [hand.seat]:
            return hand.outcome
        with suppress(GameError):  # From a game whose seed does not fix its cards.
            *_, state = replay(self.game, hand)
            if len(people) == 1 and state.outcome(None) == hand.revealed:
                return state.outcome(people[0])
        return hand.revealed

    def _reasoning(self, hand: Hand, *, whole: bool) -> Iterator[str]:
        reasoned = [decision for decision in hand.decisions if decision.notes]
        latest = {decision.seat: decision for decision in reasoned}
        for decision in reasoned if whole else latest.values():
            for label, note in decision.notes.items():
                yield f"  P{decision.seat} wrote, {label}: {note if whole else clip(note, _NOTE_CHARS)}"
