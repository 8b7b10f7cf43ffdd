"""Locations that tests read from."""

from pathlib import Path

PROJECT_ROOT = Path(__file__).parents[2]
STORED_RESULTS = PROJECT_ROOT / "tests" / "data"
