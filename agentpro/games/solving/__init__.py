"""Exact methods for small two-player zero-sum games: the whole tree, best responses and CFR+."""
