"""What a spec resolves to: seats, options, several games, transferred policies, sampling and wording."""

import inspect
import json
from pathlib import Path

import pandas
import pytest
from helpers import KUHN, ROOT, fill, prompts, refusal
from loopback import HANG, error

import agentpro
from agentpro import (
    AgentProError,
    OptionGroup,
    Policy,
    ScriptedModel,
    evaluate,
    learn,
    option,
    resume,
    run_experiment,
)
from agentpro.api.resolve import resolve
from agentpro.experiments.spec import RunSpec
from agentpro.report.terminal import show_run


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def test_a_users_game_is_played_from_every_seat_and_each_is_reported():
    run = evaluate(KUHN, agent="random", hands=80, report=False)
    for seat in run.summary["seats"]:
        payoffs = [hand.payoff for hand in run.hands() if hand.seat == seat["seat"]]
        assert seat["hands"] == len(payoffs) == 40
        assert seat["scores"]["payoff"]["mean"] == pytest.approx(sum(payoffs) / 40)
    assert [seat["seat"] for seat in run.summary["seats"]] == [0, 1]


@pytest.mark.parametrize(
    ("options", "seats"), [({}, {0, 1}), ({"seat": 0}, {0}), ({"rotation": "none"}, {1})]
)
def test_learning_and_its_test_use_the_same_seats(options, seats, capsys):
    options = options | {"method": "erl", "train_deals": 4, "hands": 4, "report": False}
    run = learn(KUHN, model=ScriptedModel(fill), **options)
    assert [{hand.seat for hand in run.hands(phase)} for phase in ("pool", "before", "after")] == [seats] * 3
    show_run(run)
    shown = capsys.readouterr().out
    assert ("Change by learning" in shown) == (len(seats) > 1)
    assert "one learning seed" in shown


@pytest.mark.parametrize(
    ("flags", "cause"), [("--seat 2", "at most 1"), ("--seat 0 --rotation seats", "Give only one")]
)
def test_a_bad_seat_is_refused(flags, cause, cli):
    assert cause in refusal(cli(f"play leduc-holdem --agent random {flags}"))


def test_runs_in_different_seats_are_not_compared():
    first, last = (evaluate(KUHN, agent="random", seat=seat, hands=2, report=False) for seat in (0, 1))
    with pytest.raises(agentpro.AgentProError, match="differ in seat"):
        agentpro.compare(first, last)


@pytest.mark.parametrize("line", ["play {} --agent random --hands 2", "check game {} --hands 2"])
def test_an_env_that_prints_does_not_break_json(line, cli):
    source = (ROOT / "games/kuhn_poker.py").read_text(encoding="utf-8")
    chatty = (
        "\nprint('loaded')\nclass Chatty(KuhnPoker):\n    def step(self, *args):\n        print('a move')\n"
    )
    write("chatty.py", source + chatty + "        return super().step(*args)\n")
    result = cli(line.format("chatty.py:Chatty"), "--json")
    assert "game" in json.loads(result.out)
    assert "a move" in result.err


def test_several_games_share_one_budget_and_one_table(server):
    file = write(
        "x.toml",
        """
        games = ["Blackjack", {game = "leduc-holdem", name = "Leduc, loose", opponents = ["always-call"]}]
        methods = ["vanilla", "erl"]
        hands = 3
        train_deals = 1
        baseline = false
        report = false
        """,
    )
    options = {"model": "openai:a", "base_url": server.url}
    assert len(run_experiment(file, dry_run=True, **options).rows) == 4
    run_experiment(file, max_calls=5, **options)
    assert len(server.bodies) == 5
    table = resume("save/x", max_calls=1000)
    assert [(row.summary["opponents"], row.summary["hands"]) for row in table] == [
        *[([], 3)] * 2,
        *[(["always-call"], 3)] * 2,
    ]
    assert (
        Path("save/x/table.md")
        .read_text(encoding="utf-8")
        .startswith("| Method | blackjack | Leduc, loose |")
    )
    assert list(pandas.read_csv("save/x/table.csv")["game"]) == ["blackjack"] * 2 + ["Leduc, loose"] * 2
    assert Path("save/x/leduc-loose/report.html").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('games = ["uno", "UNO"]\nmethod = "random"', "Two of the games"),
        ('games = [{name = "x"}]', "needs a line"),
        ('game = "uno"\ngames = ["uno"]', "both game and games"),
    ],
)
def test_bad_games_are_refused(text, cause, cli):
    assert cause in refusal(cli(f"run {write('x.toml', text)}"))
    assert not Path("save").exists()


def test_a_policy_from_another_game_plays_only_when_asked_for():
    lessons = [{"trigger": "total >= 17", "action": "stand"}]
    options = {"policy": Policy(game="blackjack", instructions="Be patient.", lessons=lessons), "hands": 1}
    with pytest.raises(agentpro.AgentProError, match="--transfer"):
        evaluate("leduc-holdem", model=ScriptedModel(fill), **options)
    evaluate("leduc-holdem", model=(model := ScriptedModel(fill)), transfer=True, report=False, **options)
    assert "Be patient." in prompts(model)[0]


def test_a_table_states_the_sampling_that_each_model_was_sent(server):
    address = f'base_url = "{server.url}"'
    models = f'[models.cold]\nmodel = "openai:a"\n{address}\ntemperature = 0\n'
    models += f'[models.warm]\nmodel = "openai:b"\n{address}'
    file = write(
        "x.toml", f'game = "leduc-holdem"\nprotocol = "paper"\nhands = 2\nbaseline = false\n{models}'
    )
    run_experiment(file, report=False)
    shown = Path("save/x/diagnostics.md").read_text(encoding="utf-8")
    assert {(body["temperature"], body["top_p"]) for body in server.bodies} == {(0, 1), (1, 1)}
    assert "cold at temperature 0, top-p 1" in shown
    assert "warm at temperature 1, top-p 1" in shown
    assert "Vanilla, warm: Protocol: the paper's" in shown


def test_a_protocols_setting_may_be_refused_and_a_typed_one_may_not(server):
    refusing = error(400, "Unsupported parameter: 'temperature' is not supported with this model.")
    server.fault = lambda number: refusing if "temperature" in server.bodies[number - 1] else None
    options = {
        "models": "openai:a",
        "base_url": server.url,
        "methods": "vanilla",
        "hands": 2,
        "report": False,
    }
    table = agentpro.table("blackjack", protocol="paper", **options)
    assert table[0].summary["hands"] == 2
    assert "temperature" in " ".join(table[0].summary["warnings"])
    with pytest.raises(agentpro.AgentProError, match="temperature"):
        agentpro.table("blackjack", protocol="paper", temperature=0.5, out="typed", **options)


def test_the_wording_is_a_models_setting_and_not_a_guess_from_its_name():
    def wording(model, **options):
        return resolve(RunSpec("blackjack", {"model": model, **options}), print).prompts.base

    config = write("models.toml", '[models.tiny]\nmodel = "hf:some/model"\nwording = "Brief"')
    assert wording("tiny", config=config) == wording(None) == "brief"
    assert wording(ScriptedModel(fill, name="SmolLM2-135M-Instruct, tuned")) == "full"


def test_a_new_folder_is_kept_once_a_request_may_have_been_paid_for(server):
    server.fault = lambda number: HANG
    options = {"model": "openai:a", "base_url": server.url, "timeout": 0.05, "retries": 0, "concurrency": 1}
    with pytest.raises(agentpro.AgentProError):
        evaluate("blackjack", out="run", **options)
    sent = len(server.bodies)
    assert evaluate("blackjack", out="run", max_calls=sent, report=False, **options).summary["stopped"]
    assert len(server.bodies) == sent


class Patient(OptionGroup):
    patience: int = option(7, "An option of a learner's own.", ge=0)

    async def learn(self, lab, policy):
        yield policy.changed(instructions=f"Patience {self.patience}.")


def test_a_users_learner_takes_options_as_ours_do(cli, server):
    source = f"from agentpro import OptionGroup, option\n{inspect.getsource(Patient)}"
    write("mine.py", source)
    line = f"--model openai:a --base-url {server.url} --hands 1 --no-report"
    cli(f"learn --Patience 2 blackjack --method mine.py:Patient {line} --out run")
    assert Policy.load("run").instructions == "Patience 2."
    assert cli("resume run --yes").status == 0
    cli(f"table blackjack --methods erl,mine.py:Patient --patience=3 --k 2 --train-deals 1 {line} --out t")
    assert Policy.load("t/patient-openai-a").instructions == "Patience 3."
    assert "patience" in refusal(cli(f"learn blackjack --method mine.py:Patient --patience -1 {line}"))
    assert "Did you mean 'patience'" in refusal(
        cli(f"learn blackjack --method mine.py:Patient --patiense 1 {line}")
    )


@pytest.mark.parametrize(
    "line",
    [
        "learn blackjack --method erl --trials 9",
        "learn blackjack --trials 9",
        "table blackjack --methods erl,vanilla --trials 9",
        "run rows.toml",
    ],
)
def test_another_learners_option_is_refused_and_its_method_named(line, cli):
    write(
        "rows.toml",
        'game = "blackjack"\n[[rows]]\nmethod = "reflexion"\n[[rows]]\nmethod = "erl"\ntrials = 9',
    )
    assert "--trials is an option of --method reflexion" in refusal(cli(line))
    assert not Path("save").exists()


def test_learning_at_uno_works_by_default_and_a_refusal_leaves_no_folder():
    options = {"model": ScriptedModel(fill), "hands": 1, "learn_calls": 3, "before": False, "report": False}
    with pytest.raises(AgentProError):
        learn("uno", method="grounded", **options)
    assert list(Path().iterdir()) == []
    assert learn("uno", **options).summary["learning"]["method"] == "agent-pro"


@pytest.mark.parametrize("line", ["play blackjack --agent rule", "table blackjack --methods rule", "demo"])
def test_an_empty_out_is_refused(line, cli):
    assert "empty" in refusal(cli(line, "--out", ""))
    assert list(Path().iterdir()) == []


def test_an_invalid_policy_raises_our_error():
    with pytest.raises(AgentProError, match="lessons"):
        Policy(game="blackjack", lessons=[{"trigger": "always"}])


def test_the_papers_rotation_says_when_a_game_cannot_do_it():
    def warnings(game):
        return " ".join(evaluate(game, agent="random", rotation="paper", hands=4).summary["warnings"])

    assert "Only the seats were rotated" in warnings("leduc-holdem")
    assert "Only the seats" not in warnings("limit-holdem")
