"""Passive records of fitted graphs and their statistics."""
