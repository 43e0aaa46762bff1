"""A model plays in your own RLCard env, and sums up each hand: python games/play_holdem.py [MODEL]"""

import sys
from random import Random

import rlcard

from AgentPro import AgentEnv, LimitTexasHoldemAgent


class RandomAgent:
    """Any object with RLCard's agent methods can sit at the table."""

    use_raw = False

    def __init__(self, seed: int) -> None:
        self.random = Random(seed)

    def eval_step(self, state: dict) -> tuple[int, dict]:
        return self.random.choice(list(state["legal_actions"])), {}


model = sys.argv[1] if len(sys.argv) > 1 else "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
player = LimitTexasHoldemAgent(
    index_player=1, LLM_model=model, config={"is_self_model": True, "is_summarize": True}
)
player.init_self_model("You are careful, and you bluff only against players who fold a lot.")
agents = [RandomAgent(0), player]

env = rlcard.make("limit-holdem", config={"game_num_players": len(agents), "seed": 0})
game = AgentEnv("holdem-example")
game.init(agents)
env.set_agents([game] * len(agents))
for _ in range(3):
    trajectories, payoffs = game.reorder_tp(*env.run(is_training=False))
    game.save_result(payoffs)
    game.update_card(trajectories, payoffs)
    result = game.generate_game_result(trajectories, payoffs)
    game.summarize(result)
    game.save_game_result(result)
    game.reset_game()
    print(f"{result.outcome}\nPayoff: {result.payoff:+g}\n")
