"""Algorithms that find a causal order."""
