"""Limit Hold'em: its rules, bots, and the removal of luck from its payoffs."""
