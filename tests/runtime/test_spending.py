"""The spending cap, with calls of very different costs."""

import asyncio
from pathlib import Path

import pytest

from agentpro import AgentProError, ScriptedModel
from agentpro.core.errors import BudgetSpent
from agentpro.core.model import Prices, Reply, Request, Traffic
from agentpro.core.sync import together, wait
from agentpro.runtime.budget import Budget, PriceList
from agentpro.runtime.journal import Journal
from agentpro.storage.store import writing

MESSAGES = ({"role": "user", "content": "Go."},)


async def by_purpose(request):
    await asyncio.sleep(0)
    return Reply("Yes.", 0, {"act": 100, "reflect": 50_000}[request.purpose])


def calls(journal, model, purpose, seeds):
    return wait(together(journal.call(model, Request(MESSAGES, (), seed, purpose)) for seed in seeds))


def test_long_reflections_after_short_moves_pass_the_cap_by_less_than_one_call():
    budget, model = Budget(cost=1, prices=PriceList(Prices(1, 1, 1))), ScriptedModel(by_purpose)
    with writing(Path("run")) as store:
        journal = Journal(store, budget)
        calls(journal, model, "act", range(100))
        with pytest.raises(BudgetSpent):
            calls(journal, model, "reflect", range(100, 200))
        assert 1 <= budget.prices.total_cost(store.calls.by_model()) < 1.05


def test_each_model_is_charged_at_its_own_prices_across_reruns():
    free, dear, unpriced = (ScriptedModel(by_purpose, name=name) for name in ("free", "dear", "unpriced"))
    free.prices, dear.prices = Prices(0, 0, 0), Prices(1, 10, 1)
    with writing(Path("run")) as store:
        calls(Journal(store, Budget(cost=1)), dear, "reflect", [0])
        journal = Journal(store, Budget(cost=1))
        calls(journal, free, "reflect", range(9))
        with pytest.raises(BudgetSpent):
            calls(journal, dear, "reflect", range(9))
        assert (len(dear.requests), journal.spending.budget.prices.total_cost(store.calls.by_model())) == (
            2,
            1,
        )
        with pytest.raises(AgentProError, match="needs the prices of unpriced"):
            calls(journal, unpriced, "act", [0])


def test_the_status_shows_waits_and_only_this_runs_retries():
    model = ScriptedModel("Yes.")
    model.traffic = Traffic(retries=7)
    with writing(Path("run")) as store:
        journal = Journal(store, Budget())
        calls(journal, model, "act", [0])
        assert journal.status() == "1 calls"
        model.traffic = Traffic(open=9, in_flight=2, retries=10, last_fault="429")
        assert journal.status() == "1 calls, 2 in flight, 7 waiting, 3 retries (429)"
