"""What carries a run: the arena, the journal of model calls, the budget and the cluster."""
