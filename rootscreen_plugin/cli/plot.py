"""`rootscreen plot`."""

from pathlib import Path
from typing import Any

import click

import rootscreen_plugin
from rootscreen_plugin.cli.options import EXISTING_PATH
from rootscreen_plugin.io.write.destination import check_output_directory, stage_outputs


@click.command("plot")
@click.argument("result", type=EXISTING_PATH)
@click.option(
    "--out",
    "output_path",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The figure to write: .svg, .pdf or .png.",
)
@click.option(
    "--min-weight",
    type=click.FloatRange(0),
    default=0.0,
    help="Omit edges whose absolute standardised coefficient is smaller.",
)
@click.option(
    "--min-presence",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="Omit edges selected in a smaller fraction of the resamples.",
)
@click.option(
    "--links",
    default="all",
    metavar="KIND",
    help="Only these edges: directed, bidirected, nonlinear, lagged, differing, between-tables, or "
    "roles (the edges of covariates and outcomes).",
)
@click.option(
    "--focus",
    multiple=True,
    metavar="NAME",
    help="Only this variable and its neighbours, by its full or short name. Repeatable.",
)
@click.option("--group", multiple=True, metavar="LEVEL", help="Only this group. Repeatable.")
@click.option(
    "--colour-by",
    "--color-by",
    "colour_by",
    metavar="NAME",
    help="A taxonomic rank such as family, or table, 'factor 1' or none.",
)
@click.option(
    "--max-links",
    type=int,
    metavar="N",
    help="Draw the N strongest edges. By default, as many as are legible on a page.",
)
@click.option("--legend/--no-legend", default=True, help="Draw a legend below the network.")
@click.option("--font", metavar="NAME", help="An installed font. By default Arial or a substitute.")
@click.option(
    "--dpi", type=click.IntRange(50), default=600, show_default=True, help="The PNG resolution."
)
def plot_network(
    result: Path, output_path: Path, font: str | None, dpi: int, **view_options: Any
) -> None:
    """Draw the network in RESULT, an output directory of `fit`, as a figure for print."""
    if output_path.suffix.lower() not in (".svg", ".pdf", ".png"):
        raise ValueError(f"--out must end in .svg, .pdf or .png, got {output_path}.")

    from rootscreen_plugin.report.drawing.view import View
    from rootscreen_plugin.report.figures import save_figure

    check_output_directory(output_path.parent, [output_path.name])
    analysis = rootscreen_plugin.load_analysis(result)
    with stage_outputs(output_path.parent) as staging:
        caption = save_figure(analysis, staging / output_path.name, View(**view_options), font, dpi)
    click.echo(f"Drew {caption}: see {output_path}")
