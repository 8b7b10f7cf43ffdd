"""Simulation, evaluation against a known graph, and the published experiments."""
