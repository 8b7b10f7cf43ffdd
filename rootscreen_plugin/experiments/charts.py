"""The figures of the published experiments."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rootscreen_plugin.experiments.published import METHODS
from rootscreen_plugin.io.write.destination import stage_outputs
from rootscreen_plugin.report.figures import BLUE, GREY, ORANGE

_PANEL_TITLES = {"hub-effects": "hubs as effects", "hub-causes": "hubs as causes"}


def list_chart_files(experiment: str) -> list[str]:
    """Return the names of the files that `save_charts` writes."""
    if experiment == "scores":
        return ["scores.png"]
    return [f"{experiment}-times.png", f"{experiment}-shd.png"]


def save_charts(experiment: str, results: pd.DataFrame, output_directory: Path) -> None:
    """Plot `results`, the return value of `run_experiment`, and write the figures as PNG files."""
    if experiment == "scores":
        figures = [_plot_root_scores(results)]
    else:
        figures = [
            _plot_metric(results, "seconds", "seconds per fit (median, range)", log_scale=True),
            _plot_metric(results, "shd", "SHD (mean, range)", log_scale=False),
        ]
    with stage_outputs(output_directory) as staging:
        for name, figure in zip(list_chart_files(experiment), figures, strict=True):
            figure.savefig(staging / name, dpi=110)


def _plot_root_scores(results: pd.DataFrame) -> Figure:
    scores = -results.drop_duplicates("seed").filter(like="M_")
    figure = Figure(figsize=(7, 4), layout="constrained")
    ax = figure.subplots()
    offsets = np.linspace(-0.25, 0.25, len(scores))
    root_columns = ("M_x1", "M_x2", "M_x4")
    for index, column in enumerate(scores.columns):
        colour = BLUE if column in root_columns else ORANGE
        ax.plot(index + offsets, scores[column], ".", color=colour, alpha=0.6)
    ax.set_yscale("symlog", linthresh=1e-14)
    ax.set(
        xticks=range(scores.shape[1]),
        xticklabels=[
            column.removeprefix("M_") + (" (root)" if column in root_columns else "")
            for column in scores.columns
        ],
        yticks=[0, *10.0 ** np.arange(-12, 0, 2)],
        ylim=(-5e-15, 0.1),
        ylabel="|M|",
        title=f"Root scores in {len(scores)} runs of the three-root example",
    )
    return figure


def _plot_metric(results: pd.DataFrame, column: str, label: str, *, log_scale: bool) -> Figure:
    """Plot a column against the number of variables, in a panel per graph type or root fraction."""
    panels = results.groupby("graph" if results["root_fraction"].isna().all() else "root_fraction")
    figure = Figure(figsize=(1 + 3.2 * len(panels), 3.8), layout="constrained")
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for ax, (level, rows) in zip(axes, panels, strict=True):
        sizes = sorted(rows["p"].unique())
        for index, (method, colour) in enumerate(zip(METHODS, (GREY, ORANGE, BLUE), strict=True)):
            values = rows[rows["method"] == method].groupby("p")[column]
            centre = values.median() if log_scale else values.mean()
            ax.errorbar(
                centre.index + (index - 1) * sizes[-1] / 70,  # The offset separates the methods.
                centre,
                [centre - values.min(), values.max() - centre],
                marker="o",
                color=colour,
                label=method,
            )
        ax.set(
            xticks=sizes,
            xlabel="variables",
            yscale="log" if log_scale else "symlog",
            title=_PANEL_TITLES.get(str(level), f"root fraction {level}"),
        )
    if not log_scale:
        axes[0].set_ylim(-0.1, 2 * max(results[column].max(), 1))
    axes[0].set_ylabel(label)
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure
