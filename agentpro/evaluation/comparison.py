"""`compare`: which stored runs can be set against each other, and the verdict on each pair."""

import json
from collections.abc import Sequence
from itertools import combinations, islice
from pathlib import Path

from agentpro.core.errors import InputError
from agentpro.core.fingerprints import differ
from agentpro.core.results import Comparison
from agentpro.evaluation.estimates import joint_level, verdict
from agentpro.evaluation.scores import Scores
from agentpro.storage.identity import RunIdentity
from agentpro.storage.runs import Run, open_run

_SAME_TABLE = ("game", "game_behaviour", "seats", "seat", "opponents", "match")
_SAME_DEALS = ("source", "seed", "split")
_HANDS_CHECKED = 200


def compare(
    *runs: str | Path | Run, unpaired: bool = False, score: str | None = None, sequential: bool = False
) -> list[Comparison]:
    """Compare every pair of runs. The intervals are simultaneous at 95% (Bonferroni).

    Args:
        runs: Runs, their folders, or their names under save/.
        unpaired: Allow runs at the same table that met different deals.
        score: The score to compare by; by default, the most precise measure of payoff that both have.
        sequential: Give wider intervals, which hold even if you extend the runs until there is a verdict.
    """
    opened = [open_run(run) for run in runs]
    if len(opened) < 2:
        raise InputError("Give at least two runs to compare.")
    names = distinct_names(opened)
    for first, second in combinations(range(len(opened)), 2):
        if problem := mismatch(opened[first], opened[second], deals=not unpaired):
            raise InputError(f"{names[first]} and {names[second]} are not comparable: {problem}")
    pairs = list(combinations([Scores.of_run(run, name) for run, name in zip(opened, names, strict=True)], 2))
    level, paired = joint_level(len(pairs)), not unpaired
    return [verdict(*pair, score=score, level=level, paired=paired, sequential=sequential) for pair in pairs]


def mismatch(first: Run, second: Run, *, deals: bool) -> str | None:
    """In words, why two runs were not at one table or, with `deals`, did not meet the same cards."""
    ours, theirs = (RunIdentity(run.settings, run.fingerprints) for run in (first, second))
    rotations = [run.summary["rotation"] or "none" for run in (first, second)]
    has_own_opponent = any(part.startswith("opponent") for part in first.fingerprints)
    if has_own_opponent and not table_mismatch(ours, theirs, rotations, deals=True):
        return _opponents_differ(first, second)
    return table_mismatch(ours, theirs, rotations, deals=deals)


def _opponents_differ(first: Run, second: Run) -> str | None:
    """A user's opponent can change while its source does not. It then makes another move in the same spot.

    A model's moves, and moves that follow from the memory of a match, may differ at one table.
    """
    if any(run.summary.get("unseeded") or "match" in run.summary for run in (first, second)):
        return None
    for ours, theirs in islice(zip(first.hands(), second.hands(), strict=False), _HANDS_CHECKED):
        if (ours.seed, ours.rotation) != (theirs.seed, theirs.rotation):
            break
        moves = zip(ours.decisions, theirs.decisions, strict=False)
        parting = next(((one, other) for one, other in moves if one.action != other.action), None)
        if parting and parting[0].seat != ours.seat and not parting[0].calls:
            return (
                f"their opponents bear one name, but are not the same: in {ours.id}, with the same cards, "
                f"moves and seed, one played {parting[0].action} and the other {parting[1].action}."
            )
    return None


def table_mismatch(
    first: RunIdentity, second: RunIdentity, rotations: Sequence[str], *, deals: bool, hint: bool = True
) -> str | None:
    """The same as `mismatch`, for runs that need not have been played yet.

    With `hint`, it says where `compare` has a way round.
    """
    for setting in _SAME_TABLE + _SAME_DEALS * deals:
        values = [run.settings.get(setting) for run in (first, second)]
        if values[0] != values[1] and (setting != "game_behaviour" or all(values)):
            way_out = " Add --unpaired to compare them less precisely."
            return _differ_in(setting, values) + way_out * (hint and setting in _SAME_DEALS)
    # Seats need not be alike, so an average over all of them is not an estimate for the last one.
    if first.settings["seats"] > 1 and rotations[0] != rotations[1] and (deals or "none" in rotations):
        return _differ_in("rotation", rotations)
    for part, fingerprint in first.fingerprints.items():
        if part.startswith("opponent") and differ(fingerprint, second.fingerprints.get(part)):
            return f"their {part} bears one name, but is not the same."
    return None


def _differ_in(setting: str, values: Sequence[object]) -> str:
    first, second = (json.dumps(value, ensure_ascii=False) for value in values)
    return f"they differ in {setting} ({first} and {second})."


def distinct_names(runs: Sequence[Run]) -> list[str]:
    """As much of the end of each folder's path as tells the runs apart. A folder given twice is numbered."""
    paths = [run.folder.resolve().parts for run in runs]
    depth = 1
    while len({path[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return [
        "/".join(path[-depth:]) + (f", #{number}" if paths.count(path) > 1 else "")
        for number, path in enumerate(paths, 1)
    ]
