"""Players and a game loop, written as a user of the Agent-Pro interface writes them."""

from random import Random

import rlcard
from helpers import stay_in

from AgentPro import AgentEnv, LimitTexasHoldemAgent
from agentpro import ScriptedModel

SIGNS = {
    "is_self_model": "I am shy.",
    "is_believe": "Self-belief",
    "is_analogy": "A finished hand like this one",
    "is_summarize": "what your earlier hands showed",
}


class Guest:
    """An RLCard agent that never folds."""

    def __init__(self, use_raw=False):
        self.use_raw, self.random, self.trained = use_raw, Random(0), 0

    def eval_step(self, state):
        moves = zip(state["legal_actions"], state["raw_legal_actions"], strict=True)
        return self.random.choice([move for move in moves if move[1] != "fold"])[self.use_raw], {}

    def step(self, state):
        self.trained += 1
        return self.eval_step(state)[0]


def play_hands(agents, hands=2, env=None, version="v", training=False):
    env = env or rlcard.make("limit-holdem", {"game_num_players": len(agents), "seed": 0})
    game, paid = AgentEnv(version), []
    game.init(agents)
    env.set_agents([game] * len(agents))
    for _ in range(hands):
        t, p = env.run(is_training=training)
        t, p = game.reorder_tp(t, p)
        game.save_result(p)
        game.update_card(t, p)
        gi = game.generate_game_result(t, p)
        game.summarize(gi)
        game.save_game_result(gi)
        game.reset_game()
        paid.append(tuple(p))
    return paid


def speaker(index, name="scripted", **config):
    model = ScriptedModel(stay_in, name=name)
    agent = LimitTexasHoldemAgent(index_player=index, LLM_model=model, key="", config=config)
    agent.init_self_model(SIGNS["is_self_model"])
    return agent, model
