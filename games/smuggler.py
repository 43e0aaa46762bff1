"""Smuggler: two roles and a face-down move. docs/custom-games.md builds it from an empty file."""

from rlcard.envs import Env

SMUGGLER, INSPECTOR = 0, 1
ACTIONS = ["apples", "silk", "search", "wave"]


class Border:
    """The engine. RLCard gives it a seeded `np_random`."""

    def init_game(self):
        self.price = int(self.np_random.randint(1, 7))
        self.dog_is_right = self.np_random.rand() < 0.9
        self.moves = []
        return self.get_state(SMUGGLER), SMUGGLER

    def step(self, action):
        self.moves.append(action)
        return self.get_state(self.get_player_id()), self.get_player_id()

    def get_state(self, seat):
        """Only what that seat may see. Each entry becomes a line of its prompt."""
        if seat == SMUGGLER:
            return {"role": "smuggler", "price": self.price, "dog": "waiting"}
        barks = (self.moves[0] == "silk") == self.dog_is_right
        return {"role": "inspector", "price": self.price, "dog": "barking" if barks else "quiet"}

    def get_player_id(self):
        return len(self.moves) % 2

    def is_over(self):
        return len(self.moves) == 2

    def get_num_players(self):
        return 2

    def get_num_actions(self):
        return len(ACTIONS)


class Smuggler(Env):
    name = "smuggler"
    unit = "coins"
    rules = (
        "The smuggler secretly packs a crate with apples or silk. The inspector's dog, which is right nine "
        "times in ten, barks at silk. The inspector then chooses to search the crate or wave it through. "
        "For silk that is waved through, the inspector pays the smuggler its price. For silk that is found, "
        "the smuggler pays 4. For searching apples, the inspector pays 2."
    )
    public_moves = True

    def __init__(self, config):
        self.game = Border()
        super().__init__(config)

    def _extract_state(self, state):
        legal = [0, 1] if state["role"] == "smuggler" else [2, 3]
        return {"raw_obs": state, "legal_actions": dict.fromkeys(legal)}

    def _decode_action(self, action_id):
        return ACTIONS[action_id]

    def get_payoffs(self):
        table = {("silk", "wave"): self.game.price, ("silk", "search"): -4, ("apples", "search"): 2}
        won = table.get(tuple(self.game.moves), 0)
        return [won, -won]

    def private_move(self, action):
        """What the other seats see of a move, if they do not see it all."""
        return "packs the crate" if self.game.get_player_id() == SMUGGLER else None

    def features(self, state):
        """Named facts that the acting seat knows, for lessons to test."""
        return state["raw_obs"]

    def redeal(self, seat, random):
        """Draw again what that seat cannot see: for the smuggler, whether the dog will be right."""
        if seat == SMUGGLER:
            self.game.dog_is_right = random.random() < 0.9
