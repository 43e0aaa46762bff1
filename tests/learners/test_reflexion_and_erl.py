import re

import pytest
from helpers import fill, prompts

from agentpro import Policy, ReflexionStrategy, ScriptedModel, evaluate, learn
from agentpro.core.policy import Heuristic, Retrieval


def always_bust(request):
    return fill(request, Action="hit")


def prompt_of(run, hand):
    return "\n".join(message["content"] for message in run.call(hand.decisions[0].calls[-1])["messages"])


def reflexion(script=always_bust, **options):
    return learn("blackjack", method="reflexion", model=ScriptedModel(script), **{"hands": 2} | options)


@pytest.mark.parametrize(
    ("strategy", "reflections", "trace"),
    [
        (ReflexionStrategy.NONE, False, False),
        (ReflexionStrategy.LAST_ATTEMPT, False, True),
        (ReflexionStrategy.REFLEXION, True, False),
        (" LAST_ATTEMPT_AND_REFLEXION", True, True),
    ],
)
def test_what_each_reflexion_strategy_shows(strategy, reflections, trace):
    run = reflexion(strategy=strategy, train_deals=2, trials=2, keep="latest")
    first = next(run.hands("trial-1"))
    written = [note["text"] for event in run.events for note in event.get("reflections", [])]
    assert "earlier attempts" not in prompt_of(run, first) + prompt_of(run, next(run.hands("before")))
    retry = prompt_of(run, next(run.hands("trial-2")))
    assert (bool(written) and written[0] in retry, first.outcome in retry) == (reflections, trace)
    assert ("earlier attempts" in prompt_of(run, next(run.hands()))) == (reflections or trace)


@pytest.mark.parametrize("agent", ["react", "cot"])
def test_reflexions_memory_is_a_sliding_window(agent):
    run = reflexion(agent=agent, hints=True, train_deals=1, trials=5, window=2, keep="latest")
    written = [event["reflections"][0]["text"] for event in run.events if event["kind"] == "trial"]
    prompt = prompt_of(run, next(run.hands("trial-5")))
    assert [text in prompt for text in written] == [False, False, True, True, False]
    assert "Chance that one more card" in prompt
    assert [memory.text for memory in run.policy.memory] == written[-2:]


def test_reflexion_hands_on_only_the_reflections_with_which_a_deal_was_then_won():
    run = reflexion(fill, train_deals=30, trials=2, window=30)
    won_at_last = {f"trial-1/{hand.deal}" for hand in run.hands("trial-2") if hand.payoff >= 0}
    assert {memory.sources[0] for memory in run.policy.memory} == won_at_last != set()
    assert reflexion(always_bust, train_deals=3).policy.memory == ()


def test_reflexion_retries_only_the_deals_still_failing():
    run = reflexion(fill, train_deals=20, trials=2)
    failed = [hand.seed for hand in run.hands("trial-1") if hand.payoff < 0]
    assert [hand.seed for hand in run.hands("trial-2")] == failed
    assert (run.events[0]["solved"], run.events[0]["unsolved"]) == (20 - len(failed), len(failed))


def test_learning_goes_on_from_a_policy():
    first = reflexion(train_deals=1, trials=1)
    second = reflexion(train_deals=1, trials=1, seed=1, policy=first.folder / "policy.json")
    assert second.policy.memory[:1] == first.policy.memory != second.policy.memory


def erl(**options):
    model = ScriptedModel(fill)
    return learn("blackjack", method="erl", model=model, train_deals=12, hands=3, **options), model


@pytest.mark.parametrize(
    ("pool", "kinds"), [("all", {True, False}), ("failures", {False}), ("successes", {True})]
)
def test_which_hands_enter_the_pool(pool, kinds):
    run, _ = erl(pool=pool)
    wanted = [(hand.id,) for hand in run.hands("pool") if (hand.payoff > 0) in kinds]
    assert [heuristic.sources for heuristic in run.policy.heuristics] == wanted
    assert {heuristic.success for heuristic in run.policy.heuristics} == kinds


@pytest.mark.parametrize("flag", [False, True])
def test_the_iterative_and_no_reward_ablations(flag):
    run, model = erl(iterative=flag, reward=flag)
    assert (run.policy.heuristics[0].headline in prompt_of(run, list(run.hands("pool"))[-1])) == flag
    assert {"Result:" in prompt for prompt in prompts(model, "reflect")} == {flag}


def with_pool(k, selection="ranker", answers="Selected: 5, 2, 2, 99, 1", triggers=None):
    """The heuristics in each decision's prompt, the summary, and the ranker."""
    pool = [Heuristic(trigger=text, action=f"do#{n}") for n, text in enumerate(triggers or "abcde", 1)]
    policy = Policy(game="blackjack", heuristics=pool, retrieval=Retrieval(k=k, selection=selection))
    player, ranker = ScriptedModel(always_bust), ScriptedModel(answers, name="ranker")
    run = evaluate("blackjack", model=player, ranker=ranker, policy=policy, hands=6, concurrency=1)
    assert len(player.requests) > 6
    return (
        {"".join(sorted(re.findall(r"do#(\d)", prompt))) for prompt in prompts(player)},
        run.summary,
        ranker,
    )


def test_one_ranker_call_picks_the_heuristics_for_a_whole_hand():
    shown, summary, ranker = with_pool(2)
    assert (shown, summary["selections"], len(ranker.requests)) == ({"25"}, {"ranker": 6}, 6)
    assert summary["usage"]["rank"]["calls"] == 6


def test_the_ranker_is_skipped_when_the_pool_is_small():
    shown, _, ranker = with_pool(5)
    assert (shown, ranker.requests) == ({"12345"}, [])


def test_an_unreadable_ranker_gets_one_retry_and_then_the_first_k():
    shown, summary, ranker = with_pool(2, answers="They are all nice.")
    assert (shown, len(ranker.requests)) == ({"12"}, 12)
    assert "could not be read in 6 hands" in summary["warnings"][0]


def test_only_the_heuristics_that_fit_are_recorded_and_the_run_warns_of_the_rest():
    pool = [Heuristic(trigger=f"case {n} " + "word " * 12, action=f"do#{n}.") for n in range(60)]
    policy = Policy(game="blackjack", heuristics=pool, retrieval=Retrieval(k=20))
    ranker = ScriptedModel("Selected: " + ", ".join(map(str, range(1, 21))), name="ranker")
    run = evaluate(
        "blackjack", model=ScriptedModel(fill), ranker=ranker, policy=policy, hands=1, context_tokens=2048
    )
    hand = next(run.hands())
    assert 0 < len(hand.decisions[0].lessons) == prompt_of(run, hand).count("do#") < 20
    warnings = " ".join(run.summary["warnings"])
    assert re.search(r"ranker saw \d+ of 60", warnings)
    assert re.search(r"\d+ of 20 fitted", warnings)


def test_random_selection_differs_between_hands():
    shown, _, ranker = with_pool(2, "random")
    assert len(shown) > 1
    assert ({len(numbers) for numbers in shown}, ranker.requests) == ({2}, [])


@pytest.mark.real_model
def test_embedding_selection_picks_the_nearest():
    triggers = ["the soup is cold", "the dealer's up card is high and your total is hard", "it rains in June"]
    assert with_pool(1, "embedding", triggers=triggers)[0] == {"2"}


def test_going_on_from_a_policy_trains_on_new_deals_and_tests_on_the_same():
    first, _ = erl()
    second, _ = erl(policy=first.folder)
    for phase, shared in ("pool", 0), ("after", 3):
        assert (
            len({hand.seed for hand in first.hands(phase)} & {hand.seed for hand in second.hands(phase)})
            == shared
        )


def test_a_smaller_budget_sets_the_earlier_policy_aside():
    options = {"method": "erl", "model": ScriptedModel(fill), "hands": 1, "train_deals": 4, "out": "run"}
    full = learn("blackjack", **options)
    assert learn("blackjack", learn_calls=1, **options).policy != full.policy
    assert [Policy.load(file) for file in full.folder.glob("policy.after-*")] == [full.policy]


def test_erl_keeps_a_policys_retrieval_unless_told_otherwise():
    policy = Policy(game="blackjack", retrieval={"k": 3, "selection": "random"})
    run = learn(
        "blackjack", method="erl", model=ScriptedModel(fill), policy=policy, k=2, hands=1, train_deals=1
    )
    assert run.policy.retrieval.model_dump() == {"k": 2, "selection": "random"}


def test_beside_the_last_attempt_reflexion_keeps_only_the_newest_reflection():
    run = reflexion(strategy="last-attempt-and-reflexion", train_deals=1, trials=3)
    written = [event["reflections"][0]["text"] for event in run.events if event.get("reflections")]
    assert [text in prompt_of(run, next(run.hands("trial-3"))) for text in written] == [False, True]


def test_erl_is_asked_about_a_failure_only_after_a_loss():
    model = ScriptedModel(lambda request: fill(request, Action="stand"))
    learn("blackjack", method="erl", model=model, train_deals=40, k=40, hands=1, report=False)
    asked = {
        (re.search(r"Result: you (\w+)", text)[1], "went wrong" in text) for text in prompts(model, "reflect")
    }
    assert asked == {("won", False), ("broke", False), ("lost", True)}


def test_erl_keeps_the_heuristics_that_its_budget_paid_for():
    model = ScriptedModel(lambda request: fill(request, Action="stand"))
    run = learn("blackjack", method="erl", model=model, train_deals=11, max_calls=18, hands=1, report=False)
    assert "--max-calls" in run.summary["learning"]["stopped"]
    assert len(run.policy.heuristics) == 18 - 11
