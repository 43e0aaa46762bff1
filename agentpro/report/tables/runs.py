"""Tables about any stored runs: every score of each, the notes on how they were made, and their verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from agentpro.core.results import PRECISE_FIRST, Comparison, Summary, all_scores, best_metric, state_of
from agentpro.evaluation.comparison import distinct_names, mismatch
from agentpro.experiments.spec import protocol_of
from agentpro.report import words
from agentpro.report.tables.model import Cell, Grid, Row
from agentpro.storage.runs import Run

NOT_COMPARABLE = "Some rows differ in game, seats, opponents or rotation, and are not comparable."

_COST_TITLES = ("Cost of play, per hand", "Cost of learning, per seed", "All spending")

_PROTOCOLS = {
    "paper": "Protocol: the paper's (reflection on single losses with all cards shown, any gain accepted).",
    "default": "Protocol: default, not the paper's.",
}


def every_score(runs: Sequence[Run], names: Sequence[str]) -> Grid:
    """A row for each run, with all its scores, counts and costs."""
    by_run = [_figures(run.summary) for run in runs]
    titles = list(dict.fromkeys(title for figures in by_run for title in figures))
    rows, priced = [], any(run.summary["cost"] is not None for run in runs)
    for name, run, figures in zip(names, runs, by_run, strict=True):
        counts = [f"{run.summary[count]:,}" for count in ("hands", "total_calls", "fallbacks")]
        counts += _costs(run.summary) if priced else []
        if words.is_imported(run.summary):
            counts[1:] = ["unknown"] * len(counts[1:])
        rows.append([name, *(figures.get(title, "–") for title in titles), *counts])
    note = f"Payoffs are {words.units(runs)} per hand, with 95% intervals."
    if priced:
        note += " All spending covers every seed, and the tests of the untaught agent and of a curve."
    header = ["Run", *titles, "Hands", "Calls", "Fallbacks", *_COST_TITLES * priced]
    return Grid(header, rows, [note, *warnings(runs, names), *by_remark(names, map(_remarks, runs))])


def _figures(summary: Summary) -> dict[str, str]:
    if state_of(summary) == "not started":
        return {}
    scores = all_scores(summary).items()
    figures = {words.score_title(name): words.figure(estimate, name) for name, estimate in scores if estimate}
    payoffs = zip(summary["opponents"], summary["opponent_payoffs"], strict=False)
    for number, (name, payoff) in enumerate(payoffs, 1):
        figures[f"Opponent {number}: {name.partition('@')[0]}"] = words.figure(payoff)
    return figures


def _costs(summary: Summary) -> list[str]:
    """The cells under `_COST_TITLES`."""

    def shown(cost: float | None, form: str, *, applies: bool = True) -> str:
        if not (applies and summary["total_calls"]):
            return "–"
        return "unknown" if cost is None else format(cost, form)

    return [
        shown(summary.get("cost_per_hand"), ".6f", applies=summary["hands"] > 0),
        shown(words.per_seed(summary, "cost"), ".4f", applies="learning" in summary),
        shown(summary["cost"], ".4f"),
    ]


def warnings(runs: Sequence[Run], names: Sequence[str]) -> list[str]:
    """What a reader of those runs, which go by those names, must know."""
    lines = by_remark(names, (run.summary["warnings"] for run in runs))
    if any(mismatch(runs[0], run, deals=False) for run in runs):
        lines.append(NOT_COMPARABLE)
    return [f"(!) {line}" for line in lines]


def by_remark(names: Sequence[str], remarks: Iterable[Iterable[str]], every: str = "Every row") -> list[str]:
    """A line for each distinct remark, as "row; row: remark", or else as "Every row: remark"."""
    about: dict[str, list[str]] = defaultdict(list)
    for name, own in zip(names, remarks, strict=True):
        for remark in own:
            about[remark].append(name)
    return [
        f"{every if len(rows) == len(names) > 1 else '; '.join(rows)}: {text}" for text, rows in about.items()
    ]


def _remarks(run: Run) -> Iterator[str]:
    """How a run was made: its protocol and sampling. The tables' own footnotes say the rest."""
    summary, settings = run.summary, run.settings
    if state_of(summary) == "not started":
        yield f"Not started: {summary['stopped']}."
        return
    if words.is_imported(summary):
        yield "It is imported from a log."
    if model := settings.get("model"):
        yield _PROTOCOLS[protocol_of(settings)]
        dropped = summary.get("dropped_settings", {}).get(model, ())
        values = {name: settings.get(name) for name in ("temperature", "top_p") if name not in dropped}
        sent = [f"{name.replace('_', '-')} {value:g}" for name, value in values.items() if value is not None]
        yield f"Sampling: {model.partition(' ')[0]} at {', '.join(sent) or 'its default'}."
    for model, answerers in summary.get("served_models", {}).items():
        yield f"Answered by: {', '.join(answerers)} for {model.partition(' ')[0]}."
    if not (learning := summary.get("learning")):
        return
    if "simulator" in learning:
        yield f"It used the simulator: {learning['simulator']}."
    if learning["stopped"]:
        change = "before it had changed the policy" if learning.get("unchanged") else "part-way"
        yield f"It stopped learning {change}: {learning['stopped']}."


def stall_table(runs: Sequence[Run], names: Sequence[str]) -> Grid:
    """How each step of each learner went, in the games that are graded exactly."""
    diagnoses = (words.diagnosis(run.summary) for run in runs)
    found = {name: lines for name, lines in zip(names, diagnoses, strict=True) if lines}
    titles = list(dict.fromkeys(title for lines in found.values() for title in lines))
    rows = [[name, *(lines.get(title, "") for title in titles)] for name, lines in found.items()]
    return Grid(["Run", *titles], rows, ["Where learning stalled. The counts are over all of a row's seeds."])


def seat_table(summary: Summary) -> Grid:
    """A row for each seat that the agent played in."""
    metric, rows = best_metric(summary), []
    for seat in summary["seats"]:
        figure = words.figure(seat["scores"].get(metric), metric)
        rows.append([f"P{seat['seat']}", f"{seat['hands']:,}", figure])
        if comparison := seat.get("comparison"):
            rows[-1] += [words.figure(comparison["difference"]), words.verdict(comparison)]
    header = ["Seat", "Hands", words.score_title(metric), "Change by learning", "Verdict"]
    return Grid(header[: len(rows[0])], rows)


def curve_table(summary: Summary) -> Grid:
    """A row for each point of a learning run's curve that was tested."""
    score = best_metric(summary)
    points = {budget: all_scores(test) for budget, test in words.curve(summary).items() if test["hands"]}
    rows = [[f"{budget:,}", words.figure(scores.get(score), score)] for budget, scores in points.items()]
    return Grid([words.curve_axis(summary), f"{words.score_title(score)} on unseen deals"], rows)


def comparisons(found: Sequence[Comparison], runs: Sequence[Run]) -> Grid:
    """The verdicts of `compare`. The first note explains the gap, and the others are warnings."""
    grid = verdict_table(found, runs[0].summary["unit"])
    return replace(grid, notes=grid.notes + warnings(runs, distinct_names(runs)))


def verdict_table(found: Sequence[Comparison], unit: str) -> Grid:
    """A row for each comparison, and a note that explains the gaps."""
    rows = []
    for pair in found:
        by = "regret avoided" if pair["metric"] == "regret" else words.score_title(pair["metric"]).lower()
        deals = f"{pair['deals']:,} {'paired' if pair['paired'] else 'unpaired'}"
        gap = words.figure(pair["difference"])
        rows.append([pair["first"], pair["second"], gap, by, deals, words.verdict(pair)])
    note = "The gap is how much better the first scores per hand."
    if all(pair["metric"] in PRECISE_FIRST for pair in found):
        note = f"The gap is how many more {unit} per hand the first wins."
    note += f" The {len(found)} intervals hold together at 95%." if found[1:] else " The interval is 95%."
    if any(pair.get("sequential") for pair in found):
        note += " That holds however often you look."
    if not all(pair["paired"] for pair in found):
        note += " Unpaired runs met different deals, so their gap is less precise."
    return Grid(["First", "Second", "Gap", "By", "Deals", "The first is"], rows, [note] if found else [])


def list_entry(run: Run) -> dict[str, Any]:
    """What `agentpro list --json` says of a run. One that its budget stopped has not finished."""
    summary, metric = run.summary, best_metric(run.summary)
    return {
        "run": str(run.folder),
        "game": summary["game"],
        "agent": summary["agent"],
        "method": run.settings.get("method"),
        "model": summary["model"],
        "hands": summary["hands"],
        "metric": metric,
        "score": None if state_of(summary) == "not started" else all_scores(summary)[metric],
        "cost": summary["cost"],
        "finished": state_of(summary) == "finished",
    }


def list_table(runs: Sequence[Run], problems: Sequence[str]) -> Grid:
    """What `agentpro list` prints. `problems` are the runs that could not be read."""
    rows = []
    for one in map(list_entry, runs):
        agent = f"{one['agent']}, taught by {one['method']}" if one["method"] else one["agent"]
        score = f"{words.score_title(one['metric']).lower()} {words.figure(one['score'], one['metric'])}"
        cost = "" if one["cost"] is None else f"{one['cost']:.4f}"
        finished = "yes" if one["finished"] else "no"
        result = [f"{one['hands']:,}", score if one["score"] else "", cost, finished]
        rows.append([one["run"], one["game"], agent, one["model"] or "", *result])
    header = ["Run", "Game", "Agent", "Model", "Hands", "Score", "Cost", "Finished"]
    return Grid(header, rows, [f"(!) {problem}" for problem in problems])


# Recounts, by `agentpro import`, of the finished games in the logs at github.com/zwq2018/Agent-Pro.
# By row: the hands, and then the mean, low end and high end of the payoff, the win rate and the regret.
_AUTHORS_ROWS = {
    "Vanilla": (899, (-0.234, -0.294, -0.173), (0.340, 0.310, 0.372), (0.189, 0.166, 0.217)),
    "Radical": (899, (-0.608, -0.659, -0.558), (0.174, 0.150, 0.200), (0.573, 0.526, 0.623)),
    "ReAct": (900, (-0.086, -0.148, -0.024), (0.410, 0.378, 0.442), (0.032, 0.024, 0.045)),
    "Reflexion": (899, (-0.072, -0.135, -0.010), (0.418, 0.386, 0.451), (0.027, 0.021, 0.038)),
    "No learning": (899, (-0.086, -0.147, -0.024), (0.406, 0.374, 0.438), (0.042, 0.036, 0.050)),
    "Agent-Pro": (740, (-0.103, -0.171, -0.034), (0.401, 0.367, 0.437), (0.034, 0.028, 0.042)),
}
_AUTHORS_CAPTION = (
    "GPT-4 at Blackjack, recounted from the logs that the Agent-Pro authors published, and not taken from "
    "the paper's text. Their deals and prompts are not ours; their Reflexion is our self-check, and no "
    "learning is belief."
)


def authors_results(runs: Sequence[Run]) -> Grid | None:
    """The Agent-Pro authors' GPT-4 figures, if a user's model has played their game: one-seat Blackjack."""
    played = (run.summary for run in runs if run.settings.get("source") == "agentpro")
    if not any(one["game"] == "blackjack" and one["model"] and not one["opponents"] for one in played):
        return None
    rows: list[Row] = []
    for name, (hands, *figures) in _AUTHORS_ROWS.items():
        estimates: Any = (dict(zip(("mean", "low", "high"), ends, strict=True)) for ends in figures)
        rows.append([name, str(hands), *map(Cell, estimates, ("payoff", "win_rate", "regret"))])
    return Grid(["Method", "Hands", "Payoff", "Win rate", "Regret"], rows, caption=_AUTHORS_CAPTION)
