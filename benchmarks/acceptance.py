"""How often Agent-Pro's search accepts a candidate that is no better: python benchmarks/acceptance.py"""

import tempfile
from random import Random

import agentpro
from agentpro.core import stats
from agentpro.core.model import Request


def no_skill(request: Request) -> str:
    """Plays at random. A new guideline changes its draws, as it would a sampled model's, and nothing else."""
    random = Random(f"{request.seed}{request.prompt}")
    return "\n".join(
        f"{field.label}: {random.choice(field.choices) if field.choices else f'idea {random.random()}'}"
        for field in request.form
    )


def verdicts(rule: str, runs: int, dev_deals: int) -> list[tuple[int, bool]]:
    """The run, and whether it was accepted, for each candidate that reached the dev deals."""
    judged = []
    for seed in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            options = {"accept": rule, "dev_deals": dev_deals, "depth": 1, "seed": seed, "out": folder}
            quick = {"hands": 1, "before": False, "report": False, "model": agentpro.ScriptedModel(no_skill)}
            events = agentpro.learn("blackjack", method="agent-pro", **options, **quick).events
            judged += [(seed, event["verdict"] == "accepted") for event in events if "gain" in event]
    return judged


if __name__ == "__main__":
    print("| Rule | Candidates | Accepted (95%) |\n| --- | --- | --- |")
    for accept in "significant", "any":
        seeds, accepted = zip(*verdicts(accept, 200, 200), strict=True)
        share = stats.rate(accepted, seeds)
        print(f"| {accept} | {len(accepted)} | {share.mean:.1%} ({share.low:.1%} to {share.high:.1%}) |")
