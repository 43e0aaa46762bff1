"""The habits of other people's RLCard games. Each gives the right result, or a warning."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
import rlcard
from guests import Guest
from helpers import ROOT, fill, prompts, refusal
from hypothesis import given, settings
from hypothesis import strategies as st
from odd_envs import (
    DictPayoffs,
    Engine,
    FaceDown,
    FlatState,
    ListOfDicts,
    LongRecord,
    Plain,
    RankFirst,
    SuitSymbols,
    Unseeded,
    VectorOnly,
)

from agentpro import AgentProError, EnvWrapper, ScriptedModel, compare, evaluate, load_game, rlcard_agent
from agentpro.games.rlcard.reader import leaves, readable
from agentpro.games.sampling import ONE_DEAL, UNSEEDED, seed_fault

CONFIG = {"seed": 0, "allow_step_back": False}
BURY = f"{ROOT / 'games' / 'bury.py'}:Bury"
Bury = type(load_game(BURY).deal(0).env)


def play(env, hands=30, **options):
    options = {"rotation": "none"} | (options or {"agent": "random"})
    return evaluate(env, hands=hands, report=False, **options)


def payoffs(run):
    return [hand.payoffs for hand in run.hands()]


def variant(base=Plain, engine=None, **parts):
    """An env like `base`, with those parts replaced in it and those of `engine` in its engine."""
    if engine:
        parts["engine"] = type("Changed", (Engine,), engine)
    return type("Variant", (base,), parts)


def text(env):
    return load_game(env).deal(0).observe().text


@pytest.mark.parametrize(
    "env",
    [
        DictPayoffs,
        LongRecord,
        variant(get_payoffs=lambda self: dict(reversed(list(enumerate(Plain.get_payoffs(self)))))),
        variant(get_payoffs=lambda self, is_training: Plain.get_payoffs(self) * (9 if is_training else 1)),
        variant(rules=object(), features=["not", "a", "method"]),
    ],
    ids=["dict", "long record", "dict in another order", "is_training", "names that clash"],
)
def test_it_pays_as_the_plain_env_does(env):
    run = play(env)
    assert payoffs(run) == payoffs(play(Plain))
    assert (set(payoffs(run)), run.summary["warnings"]) == ({(1, -1), (-1, 1)}, [])


@pytest.mark.parametrize("given", [{"north": 1, "south": -1}, {1: 1, 2: -1}, {1, -1}, 1, None, "12"])
def test_payoffs_that_are_not_by_seat_are_refused(given):
    with pytest.raises(AgentProError, match="one finite payoff for each seat"):
        play(variant(get_payoffs=lambda self: given))


def reseeded(self):
    random.seed()
    np.random.seed()
    return [random.randrange(25), 25 + int(np.random.randint(25))][:: random.choice([1, -1])]


class OwnGenerator(Engine):
    def __init__(self):
        self.generator = np.random.RandomState()

    def shuffled(self):
        return self.generator.permutation(50)[:2].tolist()


STRAY_CHANCE = {
    "global": Unseeded,
    "numpy's global": variant(engine={"shuffled": lambda _: np.random.permutation(50)[:2].tolist()}),
    "fresh": variant(engine={"shuffled": lambda _: random.Random().sample(range(50), 2)}),
    "numpy's fresh": variant(
        engine={"shuffled": lambda _: np.random.default_rng().permutation(50)[:2].tolist()}
    ),
    "reseeded": variant(engine={"shuffled": reseeded}),
    "its own": type("Own", (Plain,), {"engine": OwnGenerator}),
    "its own, copied": type("Own", (Plain,), {"engine": OwnGenerator})(CONFIG),
}


@pytest.mark.parametrize("env", STRAY_CHANCE.values(), ids=STRAY_CHANCE)
def test_stray_chance_is_fixed_by_the_seed_and_the_users_own_draws_are_not(env):
    game = load_game(env)
    before = random.getstate(), np.random.get_state()[1].tolist()
    assert seed_fault(game) is None
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before
    assert random.Random().random() != random.Random().random()
    assert np.random.default_rng().random() != np.random.default_rng().random()


def test_chance_in_the_middle_of_a_hand_does_not_depend_on_other_hands():
    def step(self, action):
        self.cards = random.sample(range(50), 2)
        return Engine.step(self, action)

    env = variant(engine={"step": step})
    one, many = (play(env, model=ScriptedModel(fill), concurrency=n, out=str(n)) for n in (1, 16))
    assert payoffs(one) == payoffs(many)


def test_a_game_that_cannot_be_made_to_repeat_warns_and_is_compared_unpaired(cli):
    env = variant(engine={"shuffled": lambda _: random.SystemRandom().sample(range(50), 2)})
    first, second = (play(env, agent="random", out=out) for out in "ab")
    assert UNSEEDED.format(game="tiny") in first.summary["warnings"]
    assert compare(first, second)[0]["paired"] is False
    assert "met different deals" in cli("compare a b").out
    assert compare(*(play(Unseeded, agent="random", out=out) for out in "cd"))[0]["paired"] is True


def test_a_game_with_a_fixed_seed_warns():
    env = variant(engine={"shuffled": lambda _: random.Random(1).sample(range(50), 2)})
    assert ONE_DEAL.format(game="tiny") in play(env).summary["warnings"]


@pytest.mark.parametrize(
    "env", [FaceDown, variant(Bury, private_move=None, public_moves=None)], ids=["tiny", "bury"]
)
def test_an_env_that_does_not_say_which_moves_are_public_warns_before_any_call(env, capsys):
    run = play(env, model=ScriptedModel(fill), max_calls=0)
    assert "public_moves" in capsys.readouterr().err
    assert any("only from its own state" in warning for warning in run.summary["warnings"])


def test_an_env_that_says_so_raises_no_warning():
    for env in Bury, variant(FaceDown, public_moves=False), variant(FaceDown, private_move=lambda *_: False):
        assert load_game(env).caveats() == []


def test_a_private_move_is_shown_to_its_own_seat_alone():
    for hand in play(BURY, 6, agent="vanilla", model=ScriptedModel(fill), rotation="seats").hands():
        buried = {made.seat: made.action for made in hand.decisions[:3]}
        seen = "\n".join([*(made.situation for made in hand.own_decisions), hand.outcome])
        assert [seat for seat, card in buried.items() if card in seen] == [hand.seat]
        assert hand.outcome.count("buries a card") == 2
        assert all(f"P{seat}: {card}" in hand.revealed for seat, card in buried.items())


def test_a_private_move_stays_private_in_the_users_own_loop():
    env, model = Bury(CONFIG), ScriptedModel(fill)
    env.set_agents([rlcard_agent(env, model=model), Guest(), Guest()])
    env.run()
    assert "buries a card" in prompts(model)[-1]
    assert not any(readable(env.game.buried[seat]) in "".join(prompts(model)) for seat in (1, 2))
    assert len(play(env, 2).summary["actions"]) > 1


def test_facts_at_the_top_of_the_state_are_shown():
    assert text(FlatState) == text(Plain)
    assert "Your card: " in text(Plain)


@pytest.mark.parametrize(
    ("raw", "shown"),
    [(None, "only bare numbers"), ({"vector": [0] * 50}, "only bare numbers"), ({}, "nothing")],
)
def test_a_state_without_words_warns(raw, shown):
    env = variant(_extract_state=lambda self, state: Plain._extract_state(self, state) | {"raw_obs": raw})
    [warning] = play(VectorOnly if raw is None else env).summary["warnings"]
    assert f"A model is shown {shown}" in warning


def test_dicts_in_a_list_are_kept_apart():
    assert "Won: (a: 1; b: 2), (a: 3; b: 4)." in text(ListOfDicts)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.recursive(
        st.integers(0, 99), lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("ab"), inner)
    )
)
def test_any_nesting_is_written_with_all_its_values_in_order(value):
    words = readable(value)
    assert "".join(filter(str.isdigit, words)) == "".join(map(str, leaves(value)))
    assert words.count("(") == words.count(")")


@pytest.mark.parametrize(
    ("env", "answer", "action"),
    [
        (SuitSymbols, "A♠", "A♠"),
        (SuitSymbols, "A♥", "A♥"),
        (RankFirst, "nine of hearts", "9H"),
        (RankFirst, "four of spades", "4S"),
        (variant(names=("S4", "H9")), "9H", "nine of hearts"),
        (variant(names=("play_S4", "play_H9")), "play nine of hearts", "play_H9"),
    ],
)
def test_a_card_is_read_in_any_spelling(env, answer, action):
    summary = play(env, 2, model=ScriptedModel(f"Action: {answer}")).summary
    assert (summary["actions"], summary["fallbacks"]) == ({action: 2}, 0)


@pytest.mark.parametrize("spec", ["mygame/env.py:Mine", "beside.py:Mine"])
def test_a_game_in_a_package_loads(spec):
    Path("mygame").mkdir()
    for name, code in {
        "mygame/__init__.py": "",
        "mygame/words.py": "NAMES = ('left', 'right')",
        "mygame/env.py": "from rlcard.envs.leducholdem import LeducholdemEnv\nfrom .words import NAMES\n"
        "class Mine(LeducholdemEnv):\n    names = NAMES",
        "beside.py": "from mygame.env import Mine",
    }.items():
        Path(name).write_text(code, encoding="utf-8")
    assert play(spec, 2).summary["hands"] == 2


@pytest.mark.parametrize("turns", [60, pytest.param(2100, marks=pytest.mark.slow)])
def test_a_long_match_is_played_and_a_stuck_one_is_stopped(turns):
    long = {"is_over": lambda self: self.turn == turns}
    [hand] = play(variant(engine=long), 1).hands()
    assert len(hand.decisions) == turns
    with pytest.raises(AgentProError, match=r"not ended after 50 turns.*most_turns"):
        play(variant(engine=long, most_turns=50), 1)


def test_a_game_with_one_table_size_seats_that_many():
    def insists(self, config):
        assert config.get("game_num_players", 3) == 3
        Bury.__init__(self, config)

    for game in BURY, variant(Bury, __init__=insists):
        run = play(game, 1, agent="random", opponents="random")
        assert len(run.summary["opponents"]) == load_game(game).seats - 1 > 1
    for options in {"seats": 2}, {"opponents": "random,random,random"}:
        with pytest.raises(AgentProError, match="bury seats 3"):
            play(BURY, agent="random", **options)


def test_a_wrapper_gives_an_env_all_that_it_lacks():
    def wrapper(label):
        return EnvWrapper(
            variant(VectorOnly, _decode_action=FaceDown._decode_action),
            name="wrapped",
            rules="High card wins.",
            describe_state=lambda env, state: f"{label} {state['obs'].argmax()}.",
            name_action=lambda env, action: action.replace("bury", "hide"),
            private_move=lambda env, action: action != "keep" and "hides a card",
            features=lambda env, state: {"card": int(state["obs"].argmax())},
        )

    game = load_game(wrapper("You hold"))
    state = game.deal(0)
    first, second = state.env.game.cards
    state.apply(f"hide card {first}")
    view = state.observe()
    assert view.text == f"You are P1 of 2 players.\nMoves so far: P0: hides a card.\nYou hold {second}."
    assert (game.rules, view.legal, view.features) == (
        "High card wins.",
        ("keep", f"hide card {second}"),
        {"card": second},
    )
    run = play(wrapper("You hold"))
    assert run.summary["warnings"] == []
    assert play(wrapper("You hold")).folder == run.folder != play(wrapper("Yours is")).folder


def test_a_wrapper_takes_an_id_or_an_instance_and_leaves_it_as_it_was():
    env = rlcard.make("blackjack")
    for source in "blackjack", env:
        assert text(EnvWrapper(source, describe_state=lambda env, state: "Cards.")).endswith("\nCards.")
    assert not hasattr(env, "describe_state")
    assert "3 freshly" in load_game(EnvWrapper("blackjack", config={"game_num_decks": 3})).rules
    with pytest.raises(AgentProError, match="must be a function"):
        EnvWrapper(Plain, features={"card": 1})


def advice(cli, spec):
    result = cli("check game --hands 10 --json", spec)
    found = {one["check"]: one["advice"] for one in json.loads(result.out)["findings"] if one["advice"]}
    assert result.status == bool(found)
    return found


def test_check_passes_the_example_and_prints_a_prompt_for_each_seat(cli):
    result = cli("check game --hands 10", BURY)
    assert result.status == 0
    assert "For a tally and grounded, add `features`" in result.out
    assert "P1: buries a card" in result.out.partition("The game is Bury")[2]
    assert all(f"You are P{seat} of 3" in result.out for seat in range(3))
    assert "only as `buries a card`" in result.out
    assert advice(cli, f"{ROOT / 'games' / 'high_card.py'}:HighCard") == {}


@pytest.mark.parametrize(
    ("old", "new", "check", "fix"),
    [
        (
            "self.np_random.permutation(len(DECK))",
            "__import__('random').SystemRandom().sample(range(12), 12)",
            "Seeds",
            "np_random",
        ),
        ("np.array(self.game.tricks_won) - TRICKS / SEATS", "list(range(3))", "Payoffs", "get_payoffs"),
        ("public_moves = True", "pass", "Moves", "public_moves"),
        (
            '"your_hand": hand[:],',
            '"your_hand": hand[:], "table": self.hands,',
            "Secrets",
            "only what its seat",
        ),
        (
            "    def private_move",
            "    def name_action(self, card): return DECK.index(card)\n    def private_move",
            "Actions",
            "name_action",
        ),
        (
            "    def private_move",
            "    def name_action(self, card): return card * 200\n    def private_move",
            "Actions",
            "name_action",
        ),
        ('"raw_obs": state,', "", "State", "raw_obs"),
        ("    rules = (", "    story = (", "Rules", "rules"),
    ],
)
def test_check_finds_each_fault_and_gives_its_fix(cli, old, new, check, fix):
    source = (ROOT / "games" / "bury.py").read_text(encoding="utf-8")
    Path("game.py").write_text(source.replace(old, new), encoding="utf-8")
    found = advice(cli, "game.py:Bury")
    assert list(found) == [check]
    assert fix in found[check]


def test_an_error_in_the_users_code_names_its_file_and_line(cli):
    source = (ROOT / "games" / "bury.py").read_text(encoding="utf-8")
    Path("game.py").write_text(source.replace("self.played.append", "self.played.add"), encoding="utf-8")
    line = source[: source.index("self.played.append")].count("\n") + 1
    assert f"game.py, line {line}" in cli("check game game.py:Bury").out
    assert f"game.py, line {line}" in refusal(cli("play game.py:Bury --agent random"))
    assert f"game.py, line {line}" in refusal(cli("train dqn game.py:Bury --out net"))
