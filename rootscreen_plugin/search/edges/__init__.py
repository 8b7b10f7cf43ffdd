"""Edge selection for a fixed causal order."""
