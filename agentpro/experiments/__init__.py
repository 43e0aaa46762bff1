"""Runs: what is asked of one, its parts, and the playing and learning that end in a stored result."""
