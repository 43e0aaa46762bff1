"""The interface of the Agent-Pro README, as a thin layer over the core."""
