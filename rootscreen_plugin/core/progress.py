"""The progress callback."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Receives the name of a stage, the number of completed steps and the total number of steps."""


def ignore_progress(stage: str, n_completed: int, n_total: int) -> None:
    """Report nothing."""
