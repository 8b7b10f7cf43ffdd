"""Progress on standard error: one bar in a terminal, and one line for each stage in a file."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from tqdm import tqdm

from rootscreen_plugin.core.progress import Progress, ignore_progress

_DELAY_SECONDS = 1.0  # A shorter run prints nothing.
# The fraction of the rest of the bar that a stage gets. Most stages may be followed by others, or
# repeated with a larger total, so only the stages that always end a run get all of it.
_STAGE_FRACTIONS = {"Bootstrap": 1.0, "Runs": 1.0, "Resampling": 0.5}
_DEFAULT_STAGE_FRACTION = 0.25


@contextmanager
def show_progress(is_enabled: bool) -> Iterator[Progress]:
    """Yield a callback that reports the progress of each stage on standard error."""
    if not is_enabled or sys.stderr is None:
        yield ignore_progress
    elif sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__:
        bar_format = "{percentage:3.0f}%|{bar}| {elapsed} {desc}"
        with tqdm(
            total=1,
            bar_format=bar_format,
            delay=_DELAY_SECONDS,
            mininterval=0.5,
            miniters=0,
            leave=False,
        ) as bar:
            yield create_bar_callback(bar)
    else:
        yield _create_line_callback()


def create_bar_callback(bar: "tqdm[NoReturn]") -> Progress:
    """Return a callback that advances `bar`, whose total is 1, and never moves it back."""
    starts: dict[tuple[str, int], float] = {}

    def update_bar(stage: str, n_completed: int, n_total: int) -> None:
        start = starts.setdefault((stage, n_total), bar.n)
        width = (1 - start) * _STAGE_FRACTIONS.get(stage, _DEFAULT_STAGE_FRACTION)
        bar.set_description_str(f"{stage} {n_completed}/{n_total}", refresh=False)
        bar.update(max(start + width * min(n_completed / max(n_total, 1), 1) - bar.n, 0))

    return update_bar


def _create_line_callback() -> Progress:
    start, printed_stages = time.monotonic(), set()

    def print_stage(stage: str, n_completed: int, n_total: int) -> None:
        if stage not in printed_stages and time.monotonic() - start >= _DELAY_SECONDS:
            printed_stages.add(stage)
            print(f"{stage}...", file=sys.stderr, flush=True)

    return print_stage
