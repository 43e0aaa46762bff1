"""All that the page shows of one run. Its statistics cover every hand; its replays, a shortlist."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from agentpro.core import stats
from agentpro.core.game import Game
from agentpro.core.results import Results, all_scores
from agentpro.games import stored_game
from agentpro.report import words
from agentpro.report.replays import Replays, Shortlist, clipped, interleaved, page_size
from agentpro.storage.runs import Run
from agentpro.storage.store import Store, reading

_CURVE_POINTS = 400
_PHASES = {
    "before": "Before learning",
    "after": "After learning",
    "playbook": "Lessons, no model",
    "play": "Result",
}


def describe(run: Run, name: str, room: int) -> dict[str, Any]:
    """`room` is about how many bytes the run may take."""
    summary = run.summary
    learning: Any = summary.get("learning", {})
    counts = {phase: learning[phase]["hands"] for phase in _PHASES if phase in learning}
    counts[summary["phase"]] = summary["hands"]
    events = [event for event in run.events if event["kind"] != "policy"]
    first = run.settings.get("policy", {}).get("guideline", {})
    learned = clipped({
        "policy": run.policy and run.policy.model_dump(),
        "events": events,
        "first_guideline": {name.capitalize(): text for name, text in first.items() if name != "sources"},
    })  # fmt: skip
    if too_long := page_size(learned) > room // 2:
        learned = {"policy": None, "events": []}

    with reading(run.folder) as store:
        shortlists = {phase: Shortlist() for phase in _PHASES if counts.get(phase)}
        phases = [
            _phase(run, store, phase, counts[phase], shortlist) for phase, shortlist in shortlists.items()
        ]
        replays = Replays(store, _game(run), (room - page_size([learned, phases])) // 2)
        cited = list(_cited([summary, learned], ("sources", "source", "replay", "hand")))
        for hand_id in interleaved([cited, *(shortlist.ids() for shortlist in shortlists.values())]):
            replays.add_hand(hand_id)
        replays.allow(room // 2)
        for key in _cited([learned, replays.hands], ("call", "calls")):
            replays.add_call(key)
        curve = _learning_curve(run, store) if learning else None

    return {
        "name": name,
        "title": words.title(summary),
        "headline": words.headline(summary),
        "summary": summary,
        "columns": {title: _estimates(part) for title, part in words.columns(summary).items()},
        "facts": words.facts(summary),
        "phases": phases,
        "curve": curve,
        "too_long": too_long,
        "hands": replays.hands,
        "calls": replays.calls,
        "texts": list(replays.texts),
        **learned,
    }


def _estimates(part: Results) -> list[list[str]]:
    """Rows of title, figure and interval."""
    rows = [
        [words.score_title(metric), words.number(estimate["mean"], metric), words.interval(estimate, metric)]
        for metric, estimate in all_scores(part).items()
        if estimate
    ]
    return [*rows, ["Fallbacks", f"{part['fallbacks']:,}", f"moves: {words.counts(part['actions'])}"]]


def _phase(run: Run, store: Store, phase: str, count: int, shortlist: Shortlist) -> dict[str, Any]:
    # A run of a changed game may bear a built-in game's name, and yet have no such scores or cards.
    style = None if run.settings.get("game_code") else _game(run).play_style()
    for hand in islice(store.hands(phase), count):
        shortlist.add(hand)
        if style:
            style.add_hand(hand)

    scores = np.array(store.scores(phase)[:count], dtype=float)
    marks = np.unique(np.linspace(1, count, _CURVE_POINTS).astype(int))
    result: dict[str, Any] = {"phase": phase, "title": _PHASES[phase], "marks": [0, *marks.tolist()]}
    for name, column in ("raw", scores[:, 1]), ("adjusted", scores[:, 2]), ("graded", -scores[:, 3]):
        if not np.isnan(column).any():
            result[name] = [0, *column.cumsum()[marks - 1].round(2).tolist()]
    if style:
        result |= style.describe()
    for rate in result.get("rates", ()):
        rate[-1] = words.figure(rate[-1], "win_rate")
    return result


def _game(run: Run) -> Game:
    return stored_game(run.settings["game"], run.settings["seats"])


def _cited(value: Any, keys: tuple[str, ...], inside: bool = False) -> Iterator[str]:
    """Every text that stands under one of those keys."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _cited(part, keys, key in keys)
    elif isinstance(value, list):
        for part in value:
            yield from _cited(part, keys, inside)
    elif inside and isinstance(value, str):
        yield value


def _learning_curve(run: Run, store: Store) -> dict[str, Any]:
    """The score on training deals as calls were spent, and on test deals before and after."""
    summary, learning = run.summary, run.summary["learning"]
    metric = words.best_metric(summary)
    column = {"payoff": 1, "adjusted_payoff": 2, "regret": 3}[metric]
    training = []
    for event in run.events:
        if event["kind"] == "training":
            values = [row[column] for row in store.scores(event["phase"])]
            if None not in values:
                estimate = (stats.cost if metric == "regret" else stats.estimate)(np.array(values))
                training.append({"calls": event["calls"], **estimate.model_dump()})
    tests: Any = [(0, learning.get("before", {})), (learning["calls"], summary)]
    return {
        "metric": words.score_title(metric),
        "training": training,
        "test": [{"calls": calls, **part[metric]} for calls, part in tests if part.get(metric)],
    }
