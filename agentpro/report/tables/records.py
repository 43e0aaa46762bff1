"""An experiment as tidy data: a record for each seed of each row, and for each point of its curve."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agentpro.core.results import Learning, Results, all_scores, state_of, transfers_of
from agentpro.evaluation.pooling import first_seed, seeds_of, whole_curve
from agentpro.experiments.protocol import protocol_of
from agentpro.report import words
from agentpro.report.tables.entries import Entry
from agentpro.storage.runs import Run

Record = dict[str, Any]


def result_records(entries: Sequence[Entry]) -> Iterator[Record]:
    for _, run, record in _seeds(entries):
        summary: Any = run.summary
        record |= {count: summary[count] for count in ("hands", "total_calls", "fallbacks", "cost")}
        record["cost_per_hand"] = summary.get("cost_per_hand")
        record["learning_cost"] = words.cost_of_learning(summary)
        record |= {f"learning_{what}": words.used_per_seed(summary, what) for what in words.USED}
        if state_of(summary) != "not started":
            record |= _figures(summary) | (_learning(summary["learning"]) if "learning" in summary else {})
        remarks = {"status": words.status(summary), "warnings": " ".join(summary["warnings"])}
        yield record | {"state": state_of(summary)} | remarks


def curve_records(entries: Sequence[Entry]) -> Iterator[Record]:
    for entry, run, record in _seeds(entries):
        if "curve" in run.summary.get("learning", {}):
            unit = "calls" if words.curve_unit(run.summary) == "calls" else "learning_hands"
            for budget, (_, point) in whole_curve(run, first_seed(entry.run)).items():
                yield record | {unit: budget, "hands": point["results"]["hands"]} | _figures(point["results"])


def _seeds(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Run, Record]]:
    """Each run, or each seed of a pooled one, with the columns that say which it is."""
    varied = list(dict.fromkeys(name for entry in entries for name in entry.place.varied))
    for entry in entries:
        for run in seeds_of(entry.run) or [entry.run]:
            settings = run.settings
            record = {
                **({"game": entry.game} if entry.game else {}),
                "run": run.name if run is entry.run else f"{entry.run.name}/{run.name}",
                "method": settings.get("method") or run.summary["agent"],
                "model": run.summary["model"],
                "row": entry.place.row,
                **{option: entry.place.varied.get(option) for option in varied},
                "seed": settings.get("learn_seed", settings.get("seed")),
                "protocol": protocol_of(settings),
            }
            yield entry, run, record


def _learning(learning: Learning) -> Record:
    """The share learned, the gain over each control, the other tests, and the count of each step."""
    record = _ends({"share_learned": learning.get("share_learned")})
    for name, control in learning.get("controls", {}).items():
        record |= _ends({f"gain_over_{name}": control.get("comparison", {}).get("difference")})
    for transfer in transfers_of(learning).values():
        against = "+".join(transfer["opponents"])
        record |= {
            f"against_{against}_{name}": end for name, end in _ends(all_scores(transfer["after"])).items()
        }
    steps = learning.get("steps", {})
    return record | {f"steps_{name}": count for name, count in steps.items() if name != "last_ungraded"}


def _figures(results: Results) -> Record:
    seats = {f"seat_{seat}_payoff": payoff for seat, payoff in enumerate(results["opponent_payoffs"])}
    return _ends(all_scores(results) | seats)


def _ends(estimates: Mapping[str, Any]) -> Record:
    """The mean and each end of every interval, in a column of its own."""
    return {f"{name}_{end}": value for name, one in estimates.items() for end, value in (one or {}).items()}
