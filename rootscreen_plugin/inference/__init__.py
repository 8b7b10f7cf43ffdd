"""Resampling, diagnostics, effects and tests on a fitted graph."""
