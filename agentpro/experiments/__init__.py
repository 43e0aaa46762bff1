"""Experiments: parts in, a stored run out. Nothing here knows a flag, or the name of a method or game."""
