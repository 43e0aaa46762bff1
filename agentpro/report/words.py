"""Figures and verdicts as text, the same wherever they are shown."""

from typing import Any

METRICS = {
    "payoff": "Payoff",
    "adjusted_payoff": "Luck-adjusted payoff",
    "win_rate": "Win rate",
    "regret": "Regret",
}


def number(value: float, metric: str = "payoff") -> str:
    return format(value, {"win_rate": ".1%", "regret": ".4f"}.get(metric, "+.3f"))


def interval(estimate: dict[str, Any] | None, metric: str = "payoff") -> str:
    if not estimate or estimate["low"] is None:
        return "too few deals"
    return f"{number(estimate['low'], metric)} to {number(estimate['high'], metric)}"


def figure(estimate: dict[str, Any] | None, metric: str = "payoff") -> str:
    """
    >>> figure({"mean": 0.41, "low": 0.378, "high": 0.442}, "win_rate")
    '41.0% (37.8% to 44.2%)'
    """
    return f"{number(estimate['mean'], metric)} ({interval(estimate, metric)})" if estimate else "none"


def best_metric(summary: dict[str, Any]) -> str:
    return next(metric for metric in ("regret", "adjusted_payoff", "payoff") if metric in summary)


def title(summary: dict[str, Any]) -> str:
    model = f" ({summary['model']})" if summary["model"] else ""
    against = f" against {', '.join(summary['opponents'])}" if summary["opponents"] else ""
    return f"{summary['agent']}{model} at {summary['game']}{against}"


def verdict(comparison: dict[str, Any]) -> str:
    """The verdict with what it would take to reach one."""
    if comparison["verdict"] != "cannot tell yet":
        return comparison["verdict"]
    if comparison["difference"]["low"] is None:
        return "cannot tell yet: too few deals"
    if comparison["more_hands"] is None:
        return "cannot tell yet: no difference so far"
    return f"cannot tell yet: about {comparison['more_hands']:,} more hands each, if the gap is real"


def headline(summary: dict[str, Any]) -> str:
    """The run in one sentence."""
    unit, count = summary["unit"], summary["hands"]
    hands = "hand" if count == 1 else "hands"
    if comparison := summary.get("learning", {}).get("comparison"):
        gap = figure(comparison["difference"])
        change = f"The change is {gap} {unit} a hand, by {METRICS[comparison['metric']].lower()}."
        return f"After learning, on {count:,} unseen {hands}: {verdict(comparison)}. {change}"
    if not count:
        return "No hand was finished."
    metric = best_metric(summary)
    estimate = summary[metric]
    if metric == "regret":
        regret = figure(estimate, metric)
        return f"Over {count:,} {hands} the agent gave up {regret} {unit} a hand against optimal play."
    sign = (
        "wins"
        if (estimate["low"] or 0) > 0
        else "loses"
        if (estimate["high"] or 0) < 0
        else "is not yet shown to win or lose"
    )
    adjusted = ", with the luck taken out" * (metric == "adjusted_payoff")
    return f"Over {count:,} {hands} the agent {sign}: {figure(estimate)} {unit} a hand{adjusted}."


def columns(summary: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The run's results, with a learning run's controls beside them."""
    if not (learning := summary.get("learning")):
        return {"Result": summary}
    named = {
        "Before learning": learning.get("before"),
        "After learning": summary,
        "Lessons, no model": learning.get("playbook"),
    }
    return {name: part for name, part in named.items() if part}


def facts(summary: dict[str, Any]) -> dict[str, str]:
    """The counts that go under the estimates."""
    tokens = summary["tokens"]
    unknown = f"; {tokens['uncounted_calls']:,} calls gave no count" if tokens["uncounted_calls"] else ""
    lines = {
        "Model calls": f"{summary['model_calls']:,} sent now, {summary['total_calls']:,} in the run",
        "Tokens": f"{tokens['prompt']:,} in prompts, {tokens['completion']:,} in replies{unknown}",
    }
    if summary["cost"] is not None:
        lines["Cost"] = f"{summary['cost']:.4f}"
    if "skipped" in summary:
        lines = {"Skipped records": str(summary["skipped"])}
    if shown := summary["lessons_shown"]:
        lines["Lessons followed"] = f"{summary['lessons_followed']:,} of {shown:,} times"
    if summary["selections"]:
        ranking = summary["usage"].get("rank", {"calls": 0})["calls"]
        lines["Heuristics picked"] = f"{counts(summary['selections'])}; {ranking:,} ranker calls"
    if learning := summary.get("learning"):
        stopped = f"; stopped as {learning['stopped']}" if learning["stopped"] else ""
        lines["Learning"] = f"{learning['method']}, {learning['calls']:,} calls{stopped}"
        if authors := learning["lessons_by_author"]:
            lines["Lessons by author"] = counts({"model": 0, "mined": 0} | authors)
    if "reflections" in (source := learning or summary):
        lines["Reflections"] = (
            f"{source['reflections']:,}, of which {source['unusable_reflections']:,} were unusable"
        )
    return lines


def counts(tally: dict[str, int], most: int = 6) -> str:
    shown = [f"{name} {count:,}" for name, count in tally.items()]
    return ", ".join(shown[:most] + [f"and {len(shown) - most} more"] * (len(shown) > most)) or "none"
