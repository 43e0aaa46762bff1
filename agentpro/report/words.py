"""Figures and verdicts as text, the same wherever they are shown."""

from collections.abc import Iterable, Mapping
from typing import Any

from agentpro.core import results
from agentpro.core.records import MARGIN, NET_WINS
from agentpro.core.results import COSTS, Comparison, Interval, Learning, Summary, all_scores, state_of
from agentpro.core.text import counted
from agentpro.evaluation.diagnosis import stalled_at
from agentpro.evaluation.estimates import sign
from agentpro.learners import METHODS, TallyAlone
from agentpro.storage.runs import Run

_TITLES = {
    "payoff": "Payoff",
    "adjusted_payoff": "Luck-adjusted payoff",
    "win_rate": "Win rate",
    NET_WINS: "Wins less losses",
    MARGIN: "Margin over the other seats",
    "regret": "Regret",
    "share_learned": "Share learned",
    "forecast_error": "Forecast error",
    "belief_loss": "Loss from wrong beliefs",
    "action_loss": "Loss from acting against beliefs",
}

_PERCENTAGES = {"win_rate": "z.1%", "share_learned": "z.0%"}

USED = ("calls", "hands", "rollouts")

_STALLS = {
    "following": "the model does not play by advice that is known to be right",
    "evidence": "few of the hands that it reflected on held a mistake",
    "writing": "no policy that it wrote was better",
    "selection": "better policies were dropped, or worse ones kept",
    "refining": "it kept a better policy, but found none that removes most of the regret",
}

_OUTCOMES = {
    MARGIN: "{figure} {unit} per hand more than the other seats",
    NET_WINS: "its share of wins less that of losses is {figure}",
    "adjusted_payoff": "{figure} {unit} per hand, with the luck taken out",
    "payoff": "{figure} {unit} per hand",
}

CONTROLS = {
    "tally": ("Tally alone", "What the model added to the tally"),
    "first_playbook": ("First playbook", "What it learned, apart from what it knew"),
}
"""For each control: its name, and what the taught agent's gain over it shows."""


def score_title(name: str) -> str:
    """What a score is called in a table."""
    return _TITLES.get(name, name)


def method_title(method: str) -> str:
    """A learner's name, with the evidence that was added to it.

    >>> method_title("agent-pro+tally"), method_title("erl+redeals"), method_title("mine")
    ('Agent-Pro + tally', 'ERL + re-deals', 'mine')
    """
    name, *added = method.split("+")
    title = METHODS[name].title if name in METHODS else name
    return " + ".join([title, *(one.replace("redeals", "re-deals") for one in added)])


def is_imported(summary: Summary) -> bool:
    """Whether the run was read from a log, which has no calls, costs or fallbacks."""
    return "skipped" in summary


def number(value: float, metric: str = "payoff", decimals: int | None = None) -> str:
    """A score as text: a rate in percent, a payoff with its sign, and regret or another cost without."""
    if decimals is None:
        decimals = 4 if metric in COSTS else 3
    return format(value, _PERCENTAGES.get(metric, f"{'' if metric in COSTS else '+'}z.{decimals}f"))


def interval(estimate: Interval | None, metric: str = "payoff", decimals: int | None = None) -> str:
    """A confidence interval as text, or why there is none."""
    if not estimate or estimate["low"] is None or estimate["high"] is None:
        return "too few deals"
    if estimate["low"] == estimate["high"]:
        return "exact"
    return f"{number(estimate['low'], metric, decimals)} to {number(estimate['high'], metric, decimals)}"


def figure(estimate: Interval | None, metric: str = "payoff") -> str:
    """An estimate with its interval.

    >>> figure({"mean": 0.41, "low": 0.378, "high": 0.442}, "win_rate")
    '41.0% (37.8% to 44.2%)'
    """
    return f"{number(estimate['mean'], metric)} ({interval(estimate, metric)})" if estimate else "none"


def player(summary: Summary) -> str:
    """Who played the result. The tally alone begins as the random bot, and ends as a playbook."""
    return "playbook" if learner_name(summary) == TallyAlone.name else summary["agent"]


def learner_name(summary: Summary) -> str:
    """The run's learner, less any evidence that was added to it. Empty if it did not learn."""
    return summary["learning"]["method"].partition("+")[0] if "learning" in summary else ""


def units(runs: Iterable[Run]) -> str:
    """What the runs' payoffs count."""
    return " or ".join(dict.fromkeys(run.summary["unit"] for run in runs))


def title(summary: Summary) -> str:
    """Who played what, in a line."""
    model = f" ({summary['model']})" if summary["model"] else ""
    against = f" against {', '.join(summary['opponents'])}" if summary["opponents"] else ""
    return f"{player(summary)}{model} at {summary['game']}{against}"


def verdict(comparison: Comparison) -> str:
    """The verdict, with what it would take to reach one."""
    gap = comparison["difference"]
    if comparison["verdict"] != "cannot tell yet":
        return comparison["verdict"]
    if "problem" in comparison:
        return f"no verdict: {comparison['problem']}"
    if gap["low"] is None:
        return "cannot tell yet: too few deals"
    if gap["low"] == gap["high"]:
        return "no difference"
    if comparison["more_hands"] is not None:
        return f"cannot tell yet: about {comparison['more_hands']:,} more hands each, if the gap is real"
    return "cannot tell yet" if gap["mean"] else "cannot tell yet: no difference so far"


def gain(comparison: Comparison, unit: str) -> str:
    """A gap in favour of the first side, with the score that it is in."""
    metric = comparison["metric"]
    how = "as regret avoided" if metric == "regret" else f"by {score_title(metric).lower()}"
    return f"{figure(comparison['difference'])} {unit} per hand, {how}"


def span(numbers: Iterable[int]) -> str:
    """A number, or the least and the most of several."""
    least, *_, most = sorted([*numbers] * 2)
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def hands_by_seed(summary: Summary) -> list[int]:
    """The test hands of each seed that is pooled, or of the run if it has one seed."""
    repeats = summary.get("repeats", ())
    counts = [seed["hands"] for seed in summary.get("seeds", ()) if seed["name"] in repeats]
    return counts or [summary["hands"] // (len(repeats) or 1)]


def headline(summary: Summary) -> str:
    """The run in one sentence."""
    unit, seeds, count = summary["unit"], len(summary.get("repeats", ())), span(hands_by_seed(summary))
    hands = ("hand" if count == "1" else "hands") + (f" for each of {seeds} seeds" if seeds > 1 else "")
    learning = summary.get("learning")
    if state_of(summary) == "not started":
        return f"Not started: {summary['stopped']}."
    if learning and not summary["deals"]:
        done = f"Learning took {counted(learning['calls'], 'model call')}"
        if tested := "before" in learning and learning["before"]["hands"]:
            done += f", and the untaught agent played {counted(tested, 'test hand')}"
        reason = summary["stopped"] or "no hand was finished"
        return f"Stopped before the learned policy was tested: {reason}. {done}."
    if learning and learning.get("unchanged"):
        if learning["stopped"]:
            return f"Learning was stopped before it had changed the policy: {learning['stopped']}."
        return "Learning changed nothing: the policy is the one that it started from."
    if learning and (comparison := learning.get("comparison")):
        one_seed = " This is from one learning seed, whose luck --seeds would allow for." * (seeds <= 1)
        outcome = f"{verdict(comparison)}. The gain is {gain(comparison, unit)}."
        return f"After learning, on {count} unseen {hands}: {outcome}{one_seed}"
    if "match" in summary and (comparison := summary["match"].get("comparison")):
        matches = f"{comparison['deals']:,} matches of {summary['match']['length']:,} hands"
        return f"With memory, over {matches}: {verdict(comparison)}. The gain is {gain(comparison, unit)}."
    if not summary["payoff"]:
        return ": ".join(filter(None, ["No hand was finished", summary["stopped"]])) + "."
    return f"Over {count} {hands} the agent {_outcome(summary)}."


def _outcome(summary: Summary) -> str:
    """How the agent did, by the score that says most about winning."""
    scores, unit = all_scores(summary), summary["unit"]
    if regret := scores.get("regret"):
        return f"gave up {figure(regret, 'regret')} {unit} per hand against optimal play"
    score = next(name for name in _OUTCOMES if scores.get(name))
    outcome = {1: "wins", -1: "loses", 0: "is not yet shown to win or lose"}[sign(scores[score])]
    return f"{outcome}: {_OUTCOMES[score].format(figure=figure(scores[score]), unit=unit)}"


def status(summary: Summary) -> str:
    """Why a run's figure is missing, partial, or that of an untaught agent. Otherwise empty."""
    learning = summary.get("learning")
    if state_of(summary) == "not started":
        return "not started"
    if not summary["deals"]:
        return "not tested" if learning else ""
    if learning and learning.get("unchanged"):
        return "untaught: out of budget" if learning["stopped"] else "untaught"
    return "partial" if state_of(summary) == "partial" else ""


def used(learning: Learning) -> str:
    """The calls, hands and rollouts that learning took."""
    calls = counted(learning["calls"], "call")
    if "hands" not in learning:
        return calls
    return f"{calls}, {counted(learning['hands'], 'hand')}, {counted(learning['rollouts'], 'rollout')}"


def per_seed(summary: Summary, what: str) -> Any:
    """The mean over the seeds of one of `USED`, or of the "cost" of learning. None if that is unknown."""
    total: Any = summary.get("learning", {}).get(what)
    if total is None:
        return None
    mean = total / (len(summary.get("repeats", ())) or 1)
    return mean if what == "cost" else round(mean)


def curve_unit(summary: Summary) -> results.CurveUnit:
    """What a learning run's curve runs over. With no points of its own and no model, that is hands."""
    learning = summary["learning"]
    if "curve" not in learning:
        return "hands" if learning.get("hands") and not learning["calls"] else "calls"
    return "hands" if any("hands" in point for point in learning["curve"]) else "calls"


def curve_axis(summary: Summary) -> str:
    """The title of a learning curve's budget."""
    return f"{curve_unit(summary).capitalize()} for learning" + ", per seed" * bool(summary.get("repeats"))


def curve(summary: Summary) -> dict[int, results.Results]:
    """The results at each budget. The curve ends where learning did, whatever it was allowed."""
    spent, learning = per_seed(summary, curve_unit(summary)) or 0, summary["learning"]
    start = {0: learning["before"]} if "before" in learning else {}
    points = {results.budget_of(point): point["results"] for point in learning.get("curve", ())}
    within = {budget: test for budget, test in points.items() if budget < spent}
    return start | within | {spent: summary}


def facts(summary: Summary) -> dict[str, str]:
    """The counts that go under the estimates."""
    if is_imported(summary):
        return {"Skipped records": str(summary["skipped"])}
    tokens = summary["tokens"]
    lines = {
        "Model calls": f"{summary['model_calls']:,} sent now, {summary['total_calls']:,} in the run",
        "Tokens": f"{tokens['prompt']:,} in prompts, {tokens['completion']:,} in replies",
    }
    if tokens["uncounted_calls"]:
        lines["Tokens"] += f"; {counted(tokens['uncounted_calls'], 'call')} gave no count"
    served, answerers = summary.get("served_models", {}), []
    for model, names in served.items():
        calls = ", ".join(f"{name} ({counted(count, 'call')})" for name, count in names.items())
        answerers.append(f"{calls} for {model}" if len(served) > 1 else calls)
    if answerers:
        lines["Answered by"] = "; ".join(answerers)
    if summary["cost"] is not None:
        lines["Cost"] = f"{summary['cost']:.4f}"
    if (learned := per_seed(summary, "cost")) is not None:
        lines["Cost of learning, per seed"] = f"{learned:.4f}"
    if missing := summary.get("missing_fields"):
        lines["Missing fields"] = f"in {missing:,} of {counted(sum(summary['actions'].values()), 'move')}"
    if shown := summary["lessons_shown"]:
        lines["Lessons followed"] = f"{summary['lessons_followed']:,} of {counted(shown, 'time')}"
    if summary["selections"]:
        ranking = summary["usage"].get("rank", {"calls": 0})["calls"]
        lines["Heuristics picked"] = f"{counts(summary['selections'])}; {counted(ranking, 'ranker call')}"
    if "reflections" in summary:
        lines["Reflections"] = _reflections(summary)
    if versus := summary.get("versus"):
        lines[f"Against {versus['second']}"] = f"{verdict(versus)}; the gap is {figure(versus['difference'])}"
    return lines | _learning_facts(summary) | diagnosis(summary)


def diagnosis(summary: Summary) -> dict[str, str]:
    """In a solved game, how much of the possible gain learning made, and how each of its steps went."""
    learning = summary.get("learning")
    if not learning or "share_learned" not in learning:
        return {}
    learned, steps = learning["share_learned"], learning["steps"]
    share = figure(learned, "share_learned")
    if learning.get("unchanged"):
        share = "none, as the policy is unchanged"
    lines = {
        "Share learned": share if learned else "there was nothing to learn",
        "Hands reflected on": f"{steps['hands']:,}, of which {steps['mistaken']:,} held a real mistake",
        "Policies tried": f"{steps['proposed']:,}, of which {steps['better']:,} beat their parent",
        "Policies kept": f"{steps['better_kept']:,} better, {steps['worse_kept']:,} worse",
    }
    if "ceiling" in learning:
        lines["Regret with sound advice"] = figure(learning["ceiling"].get("regret"), "regret")
    if step := stalled_at(learning):
        lines["Stalled at"] = f"{step}: {_STALLS[step]}"
    return lines


def _learning_facts(summary: Summary) -> dict[str, str]:
    if not (learning := summary.get("learning")):
        return {}
    stopped = f"; stopped as {learning['stopped']}" if learning["stopped"] else ""
    lines = {"Learning": f"{method_title(learning['method'])}, {used(learning)}{stopped}"}
    lines["Reflections"] = _reflections(learning)
    if authors := learning["lessons_by_author"]:
        lines["Lessons by author"] = counts({"model": 0} | authors)
    if "simulator" in learning:
        lines["Simulator"] = learning["simulator"]
    lines |= gains_over_controls(summary)
    for transfer in results.transfers_of(learning).values():
        metric = results.best_metric(transfer["after"])
        text = f"{score_title(metric).lower()} {figure(all_scores(transfer['after'])[metric], metric)}"
        if comparison := transfer.get("comparison"):
            text += f"; a change of {figure(comparison['difference'])}, {verdict(comparison)}"
        lines[f"Against {', '.join(transfer['opponents'])}, never met in learning"] = text
    return lines


def gains_over_controls(summary: Summary) -> dict[str, str]:
    """The taught agent's gain over each control, by what that gain shows."""
    return {
        CONTROLS[name][1]: f"{gain(comparison, summary['unit'])}; {verdict(comparison)}"
        for name, control in summary["learning"].get("controls", {}).items()
        if (comparison := control.get("comparison"))
    }


def _reflections(made: Summary | Learning) -> str:
    asked, unusable = made["reflections"], made["unusable_reflections"]
    return f"{asked:,}, of which {unusable:,} {'was' if unusable == 1 else 'were'} unusable"


def counts(by_name: Mapping[str, int], most: int = 6) -> str:
    """The first few counts, in a line. Where a name ends in a digit, as a card's may, counts are in brackets.

    >>> counts({"call": 12, "fold": 0}), counts({"yellow 6": 11, "draw": 3})
    ('call 12, fold 0', 'yellow 6 (11), draw (3)')
    """
    form = "{} ({:,})" if any(name[-1:].isdigit() for name in by_name) else "{} {:,}"
    shown = [form.format(name, count) for name, count in by_name.items()]
    more = [f"and {len(shown) - most} more"] if len(shown) > most else []
    return ", ".join(shown[:most] + more) or "none"


def why_unchanged(run: Run) -> str:
    """The first step of learning that came to nothing, and the change that is likeliest to help."""
    learning = run.summary["learning"]
    events = [event for one in run.repeats or [run] for event in one.events]
    kinds, asked = [event["kind"] for event in events], learning["reflections"]
    if 2 * learning["unusable_reflections"] > asked > 0:
        why = "Most reflections lacked the parts that were asked for."
        return f"{why} Try a stronger --reflector, or more --max-tokens."
    if learning["stopped"] or not (learning["calls"] or learning.get("hands")):
        return "The budget ended before anything was kept. Rerun with a larger one."
    if "candidate" in kinds:
        why = f"No candidate was accepted, of {kinds.count('candidate'):,} tried."
        return f"{why} Try more --dev-deals, to tell a gain from noise, or --method grounded."
    if "playbooks" in kinds or ("tally" in kinds and not asked):
        why = "No action was shown to be better than the others in any situation."
        return f"{why} Try more --learn-hands, or features that tell the situations apart."
    if any(event["kind"] == "trial" and event.get("reflections") for event in events):
        why = "No reflection was seen to turn a failed deal into a win."
        return f"{why} Try more --train-deals, or --keep latest."
    if not asked:
        return "It met no hand to reflect on. Try more --train-deals, or opponents that it can lose to."
    return "Nothing that the model wrote was kept. Try more --learn-calls, or a stronger --reflector."
