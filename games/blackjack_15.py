"""Blackjack with a dealer who stands on 15, to test whether a learner adapts to changed rules.

agentpro learn games/blackjack_15.py:game --method grounded
"""

from agentpro import Blackjack

game = Blackjack(dealer_stands=15)
