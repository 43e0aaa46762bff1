"""Experiment files, their tables and figures, and dry runs."""

import json
import re
from pathlib import Path

import pandas
import pytest
from helpers import ROOT, fill, prompts, refusal, total
from helpers import command as command_line

import agentpro
from agentpro import Policy, ScriptedModel, evaluate, learn, run_experiment
from agentpro.report.tables.entries import Entry, Place
from agentpro.report.tables.questions import experiment_tables


def experiment(text, name="x.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def read(name):
    return Path(name).read_text(encoding="utf-8")


def obedient(request):
    limit = re.search(r"Stand from (\d+)", request.prompt)
    return fill(request, Action="stand" if limit and total(request) >= int(limit[1]) else "hit")


async def better_and_better(lab, policy):
    for batch, limit in enumerate([20, 16]):
        await lab.play(policy, range(10 * batch, 10 * batch + 10))
        yield policy.changed(instructions=f"Stand from {limit}.")


@pytest.mark.draws
def test_the_ablation_pairs_all_its_rows_and_its_dry_run_holds_the_count():
    model, file = ScriptedModel(fill), ROOT / "train_examples" / "ablation.toml"
    options = {"model": model, "hands": 4, "learn_calls": 30, "seeds": [1], "report": False}
    plan = run_experiment(file, dry_run=True, **options)
    assert (model.requests, list(Path().iterdir())) == ([], [])

    table = run_experiment(file, **options)
    assert len({tuple(hand.seed for hand in row.hands()) for row in table}) == 1
    for expected, row in zip(plan.rows, table, strict=False):
        assert expected["calls"]["low"] <= row.summary["total_calls"] <= expected["calls"]["high"]

    frame = pandas.read_csv("save/ablation/table.csv")
    assert frame["without"].nunique() == 6
    assert "| Agent-Pro, without world-model |" in read("save/ablation/table.md")
    assert Path("save/ablation/figure.pdf").read_bytes().startswith(b"%PDF")
    assert Path("save/ablation/figure.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["paper-blackjack", "paper-holdem"])
def test_the_papers_tables_can_be_priced(name, cli):
    line = "run --dry-run --json --model openai:a --hands 2 --input-price 1 --output-price 2"
    plan = json.loads(cli(line, ROOT / "train_examples" / f"{name}.toml").out)
    assert 0 < plan["total"]["cost"]["low"] < plan["total"]["cost"]["high"]
    assert plan["total"]["calls"]["high"] == pytest.approx(
        sum(row["calls"]["high"] for row in plan["rows"]), abs=9
    )
    assert list(Path().iterdir()) == []
    assert "needs a key" in refusal(cli("play blackjack --model openai:a"))


def test_models_seeds_and_one_budget_from_a_file_as_people_type_it(server, cli):
    file = experiment(
        f"""Game = " BlackJack"\r
        hands = 5
        train-deals = 2
        max_calls = 30
        [models.Small]
        model = "openai:a"
        base_url = "{server.url}"
        [models.large]
        model = "openai:b"
        base_url = "{server.url}"
        [grid]
        methods = ["Vanilla", "ERL", "rule"]
        seeds = [1, 2]
        k = [1, 5]
        """
    )
    cli(f"run {file}")
    assert len(server.bodies) == 30
    cli(f"run {file} --max-calls 1000")
    assert len(server.bodies) == len({json.dumps(body) for body in server.bodies})

    lines = read("save/x/table.md").splitlines()
    assert lines[0] == "| Method | small | large |"
    assert [line.split(" | ")[0] for line in lines[2:6]] == [
        "| Vanilla",
        "| ERL, k 1",
        "| ERL, k 5",
        "| rule",
    ]
    frame = pandas.read_csv("save/x/table.csv").query("method == 'erl'")
    assert sorted(zip(frame["k"], frame["seed"], strict=True)) == sorted([(1, 1), (1, 2), (5, 1), (5, 2)] * 2)


def test_files_are_found_beside_the_experiment_and_an_opponent_has_its_own_policy(server):
    Policy(game="leduc-holdem", instructions="Bluff often.").save("study/rival.json")
    experiment('[play]\nlegal = "Pick: {legal}"', "study/words.toml")
    text = 'game = "leduc-holdem"\nhands = 4\nbaseline = false\nprompts = "words.toml"\n'
    file = experiment(text + 'opponents = ["vanilla + rival.json"]', "study/x.toml")
    run_experiment(file, model="openai:a", base_url=server.url)
    seen = {("Bluff often." in str(body), "Pick:" in str(body)) for body in server.bodies}
    assert seen == {(True, False), (False, True)}


def test_rows_that_would_share_a_name_are_kept_apart():
    for name, limit in ("a", 12), ("b", 18):
        Policy(game="blackjack", instructions=f"Stand from {limit}.").save(f"{name}/policy.json")
    file = experiment('game = "blackjack"\nhands = 20\n[grid]\npolicy = ["a/policy.json", "b/policy.json"]')
    first, second = run_experiment(file, model=ScriptedModel(obedient))
    assert first.summary["actions"] != second.summary["actions"]
    assert "policy.json (2) |" in read("save/x/table.md")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hands = 3", "must name its game"),
        ('game = "blackjack"\nhnds = 3', "hands"),
        ('game = "blackjack"\n[grid]\nbelief = true', "needs a list"),
        ('game = "blackjack"\n[grid]\nmax_calls = [1, 2]', "whole experiment"),
        ('game = "blackjack"\n[rows]\nmethod = "rule"', "[[rows]]"),
        ('game = "blackjack"\n[[rows]]\nmethod = "rule"\n[[rows]]\nmethod = "erl"\nk = 0', "Bad option"),
        ('game = "blackjack"\n[[rows]]\nmethod = "rule"\n[[rows]]\nmethod = "magic"', "Unknown method"),
        (
            f'game = "blackjack"\n[grid]\nseed = {list(range(40))}\nhands = {list(range(1, 40))}',
            "limit is 1,000",
        ),
        ("game = ", "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_before_any_work(text, cause, cli):
    assert cause in refusal(cli(f"run {experiment(text)}"))
    assert not Path("save").exists()


def test_the_best_is_marked_only_where_it_is_shown_to_be_best():
    def marked(*limits):
        models = [
            ScriptedModel(
                lambda asked, limit=limit: f"Action: {'hit' if total(asked) < limit else 'stand'}",
                name=f"m{limit}",
            )
            for limit in limits
        ]
        runs = [evaluate("blackjack", model=model, hands=60, report=False) for model in models]
        table = experiment_tables([Entry(run, Place(run.summary["model"], "model")) for run in runs])[0]
        return [name for name, cell in table.rows if cell.bold]

    assert marked(21, 16) == ["m16"]
    assert marked(21, 16, 17) == []


def test_a_table_says_that_a_summarizing_run_is_not_paired():
    run = evaluate("blackjack", model=ScriptedModel(fill), summarize=True, hands=2)
    assert "not paired" in str(agentpro.table("blackjack", runs=[run]))


@pytest.mark.draws
def test_a_learning_curve_tests_each_budget_on_the_same_unseen_deals():
    options = {"method": better_and_better, "model": ScriptedModel(obedient), "hands": 60, "report": False}
    run = learn("blackjack", curve="5, 30,1000", **options)
    curve = run.summary["learning"]["curve"]
    regrets = [point["results"]["regret"]["mean"] for point in curve]
    assert [point["calls"] for point in curve] == [0, 5, 30, 1000]
    assert regrets[0] == regrets[1] > regrets[2] > regrets[3] == run.summary["regret"]["mean"]
    assert len({tuple(hand.seed for hand in run.hands(point["phase"])) for point in curve}) == 1
    assert len(list(run.folder.glob("checkpoints/*.json"))) == 3
    assert (run.folder / "curve.png").exists()
    assert learn("blackjack", learn_calls=30, out="short", **options).summary["regret"]["mean"] == regrets[2]


def test_the_seeds_of_a_curve_share_one_test_of_the_untaught_agent():
    options = {"method": better_and_better, "model": ScriptedModel(obedient), "hands": 30, "report": False}
    run = learn("blackjack", curve=[5, 30], seeds=[1, 2], **options)
    at_start, within_5, within_30 = (point["results"]["regret"] for point in run.summary["learning"]["curve"])
    assert len(list(run.repeats[0].hands("before"))) == 30
    with pytest.raises(agentpro.AgentProError, match="Unknown phase"):
        list(run.repeats[1].hands("before"))
    assert at_start == within_5
    assert at_start["mean"] == pytest.approx(run.summary["learning"]["before"]["regret"]["mean"])
    assert within_30["mean"] < at_start["mean"]


def test_a_seed_that_is_untaught_at_every_budget_is_still_in_the_curve():
    options = {"models": [ScriptedModel(obedient)], "hands": 30, "seeds": [1, 2], "report": False}
    agentpro.table("blackjack", methods=[better_and_better], curve=[5], out="t", **options)
    assert len(pandas.read_csv("t/curve.csv")) == 2 * 2


@pytest.mark.draws
def test_a_table_plots_each_learners_pooled_curve_and_says_who_changed_nothing():
    async def idle(lab, policy):
        yield policy

    options = {"models": [ScriptedModel(obedient)], "hands": 30, "seeds": [1, 2], "report": False}
    table = agentpro.table("blackjack", methods=[better_and_better, idle], curve=[1000], out="t", **options)
    assert table[0].summary["learning"]["curve"][-1]["results"]["regret"] == table[0].summary["regret"]
    assert len(pandas.read_csv("t/curve.csv")) == 2 * 2 * 2
    assert Path("t/curve.pdf") in table.files
    assert "Its policy is as it began: learning changed nothing." in str(table)


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("blackjack", {"agent": "self-check"}),
        ("blackjack", {"summarize": True}),
        ("limit-holdem", {"agent": "react", "opponents": "rule,vanilla", "adjust": False}),
        ("blackjack", {"method": "reflexion", "train_deals": 6}),
        ("blackjack", {"method": "erl", "train_deals": 6, "k": 2}),
        ("blackjack", {"method": "agent-pro", "train_deals": 6, "dev_deals": 30, "gate": "paired"}),
    ],
)
@pytest.mark.parametrize("greedy", [False, True])
def test_a_dry_runs_range_holds_the_true_count(game, options, greedy):
    command, model = learn if "method" in options else evaluate, ScriptedModel(fill, greedy=greedy)
    options = options | {"model": model, "hands": 40, "report": False}
    calls = command(game, dry_run=True, **options).total["calls"]
    assert (prompts(model), list(Path().iterdir())) == ([], [])
    assert 0 < calls["low"] <= command(game, **options).summary["total_calls"] <= calls["high"]
    assert calls["low"] <= calls["likely"] <= calls["high"]


def test_a_dry_run_leads_with_a_likely_figure_and_prints_nothing_else():
    line = "play limit-holdem --agent cot --opponents vanilla,vanilla,vanilla --model openai:a --dry-run"
    result = command_line(line)
    assert re.search(r"[\d,]+ \([\d,]+ to [\d,]+\)", result.stdout)
    assert result.stderr == ""
    options = {"agent": "belief", "model": ScriptedModel(fill), "hands": 200, "report": False}
    likely = evaluate("blackjack", dry_run=True, **options).total["calls"]["likely"]
    assert likely == pytest.approx(evaluate("blackjack", **options).summary["total_calls"], rel=0.25)


def test_a_dry_run_counts_every_call_of_a_method_that_never_skips_one():
    options = {"method": "grounded", "model": ScriptedModel(fill), "agent": "playbook", "dry_run": True}
    assert learn("blackjack", rounds=4, proposals=2, **options).total["calls"]["likely"] == 10


def test_a_dry_run_of_an_own_learner_is_bounded_only_by_its_budget():
    options = {"method": better_and_better, "model": ScriptedModel(fill), "hands": 5, "dry_run": True}
    assert "or more" in str(learn("blackjack", **options))
    assert learn("blackjack", learn_calls=50, **options).total["calls"]["high"] > 50
    assert learn("blackjack", max_calls=20, **options).total["calls"]["high"] == 20


def test_a_grid_of_flags_names_each_row_and_tests_summaries_on_unseen_deals():
    grid = "[grid]\nbelief = [false, true]\nsummarize = [false, true]"
    Path("flags.toml").write_text(
        f'game = "blackjack"\n{grid}\n[[rows]]\nmethod = "vanilla"', encoding="utf-8"
    )
    table = run_experiment("flags.toml", model=ScriptedModel(fill), hands=4, train_deals=2, report=False)
    assert [len(row.policy.summaries) for row in table if row.policy] == [2, 2]
    assert "| Vanilla + belief + summarize |" in str(table)
