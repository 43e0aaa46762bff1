"""Blackjack: its rules, bots, exact solution and strategy chart."""
