"""Whole jobs: each turns options into a stored run."""
