"""The requests of real hands, for timing a model on."""

import tempfile

import agentpro
from agentpro import Request

TABLES = {"blackjack": {}, "limit-holdem": {"opponents": "dqn,dmc,rule"}}


def stay_in(request: Request) -> str:
    """A well-formed reply that never folds, and writes a sentence in each field of free text."""
    lines = []
    for field in request.form:
        choices = [choice for choice in field.choices if choice != "fold"]
        value = choices[request.seed % len(choices)] if choices else f"Mind the odds of case {request.seed}."
        lines.append(f"{field.label}: {value}")
    return "\n".join(lines)


def distinct_requests(game: str, count: int, **options: object) -> list[Request]:
    """The different prompts of real hands, in the order that a run asks them."""
    model = agentpro.ScriptedModel(stay_in)
    with tempfile.TemporaryDirectory() as folder:
        hands = count if game == "blackjack" else count // 6
        agentpro.evaluate(game, model=model, hands=hands, out=folder, report=False, adjust=False, **options)
    return list({request.prompt: request for request in model.requests}.values())[:count]


def batches(game: str, count: int, size: int, **options: object) -> list[list[Request]]:
    """That many batches of `size` requests, no two of which are the same."""
    requests = distinct_requests(game, 2 * count * size, **options)
    assert len(requests) >= count * size
    return [requests[first : first + size] for first in range(0, count * size, size)]
