"""Root screening without a full fit."""

from typing import TYPE_CHECKING, Any

from rootscreen_plugin.api.progress import show_progress
from rootscreen_plugin.core.messages import emit_notes
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.discovery.preparation import get_group_samples
from rootscreen_plugin.discovery.screening import screen_dataset
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.results.screening import ScreeningRecord
from rootscreen_plugin.search.dataset import prepare_dataset

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RootScreening(ScreeningRecord):
    """The result of `screen_roots`. `ScreeningRecord` lists the attributes."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the sorted scores and the cut-off."""
        from rootscreen_plugin.report.figures import plot_scores  # It loads matplotlib.

        return plot_scores(self, ax)


def screen_roots(X: Any, *, n_jobs: int | None = None, progress: bool = False) -> RootScreening:
    """Find the variables that nothing else causes, in one pass over all pairs.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        There may be more variables than samples.
    n_jobs : int, optional
        The number of threads. By default, one for each core.
    progress : bool
        Show a progress bar.

    Returns
    -------
    RootScreening
    """
    table = convert_to_table(X)
    with show_progress(progress) as report, start_workers(n_jobs) as workers:
        dataset = prepare_dataset([get_group_samples(table)], table.names, workers, report)
        emit_notes(dataset.build_notes())
        return RootScreening(**vars(screen_dataset(dataset)))
