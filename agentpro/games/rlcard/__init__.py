"""Any RLCard env as a game."""
