"""Search for a causal order and for each variable's parents."""
