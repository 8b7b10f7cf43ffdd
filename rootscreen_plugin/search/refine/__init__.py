"""Local search that improves a causal order."""
