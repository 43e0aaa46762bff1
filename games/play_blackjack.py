"""A model plays Blackjack: python games/play_blackjack.py [MODEL] [STYLE]"""

import sys

from play_blackjack_game import play

model = sys.argv[1] if len(sys.argv) > 1 else "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
style = sys.argv[2] if len(sys.argv) > 2 else "Vanilla"
play(50, model, style, "blackjack-example")
