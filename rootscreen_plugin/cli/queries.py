"""`rootscreen effect` and `rootscreen compare`."""

import warnings
from pathlib import Path

import click

import rootscreen_plugin
from rootscreen_plugin.cli.console import format_printable, print_message
from rootscreen_plugin.cli.options import EXISTING_PATH
from rootscreen_plugin.core.messages import RootScreenWarning, format_count

_MAX_PRINTED_PATHS = 10


@click.command("effect")
@click.argument("result", type=EXISTING_PATH)
@click.argument("cause")
@click.argument("effect", required=False)
@click.option("--group", metavar="LEVEL", help="Only this group.")
@click.option(
    "--lag",
    type=click.IntRange(0),
    help="The visits from CAUSE to EFFECT. By default, the fewest at which a path joins them.",
)
def print_effects(
    result: Path, cause: str, effect: str | None, group: str | None, lag: int | None
) -> None:
    """Print the total effect of CAUSE on EFFECT in RESULT, with its paths.

    Without EFFECT, list the total effect on every variable as CSV.
    """
    from rootscreen_plugin.io.write.files import format_csv
    from rootscreen_plugin.results.display import concat_frames

    if effect is None and lag is not None:
        raise ValueError(f"--lag {lag} needs EFFECT. Without it, every lag is listed.")
    analysis = rootscreen_plugin.load_analysis(result)
    groups = [group]
    if group is None and len(analysis.networks) > 1:
        groups = [network.group for network in analysis.networks]
    if effect is None:
        frames = [analysis.estimate_total_effects(cause, group=level) for level in groups]
        if groups != [None]:
            frames = [f.assign(group=level) for f, level in zip(frames, groups, strict=True)]
        click.echo(format_csv(concat_frames(frames)), nl=False)
        return
    for level in groups:
        for line in _describe_effect(analysis, cause, effect, level, lag):
            click.echo(format_printable(line))


def _describe_effect(
    analysis: "rootscreen_plugin.Analysis",
    cause: str,
    effect: str,
    group: str | None,
    lag: int | None,
) -> list[str]:
    from rootscreen_plugin.report.names import shorten_lineages, shorten_name

    with warnings.catch_warnings(action="ignore", category=RootScreenWarning):  # The lines say so.
        total = analysis.estimate_total_effect(cause, effect, lag=lag, group=group)
        paths = analysis.get_paths(
            cause, effect, lag=total.lag, group=group, max_paths=_MAX_PRINTED_PATHS + 1
        )
    lines = [f"Group {group!r}: " * (group is not None) + shorten_lineages(str(total))]
    for row in paths.head(_MAX_PRINTED_PATHS).to_dict("records"):
        remarks = [f"in {row['presence']:.0%} of resamples"] * (analysis.bootstrap is not None)
        remarks += ["has an undirected edge"] * (not row["directed"])
        path = " -> ".join(map(shorten_name, row["path"]))
        lines.append(
            f"  {row['effect']:+.3g}  {path}" + f"  ({'; '.join(remarks)})" * bool(remarks)
        )
    if paths.empty:
        lines.append("  The reported network has no path in this direction.")
    if len(paths) > _MAX_PRINTED_PATHS:
        lines.append(f"  These are the {_MAX_PRINTED_PATHS} strongest paths. get_paths lists more.")
    return lines


@click.command("compare")
@click.argument("first", type=EXISTING_PATH)
@click.argument("second", type=EXISTING_PATH)
@click.option("--first-group", metavar="LEVEL", help="The group of FIRST, if it has groups.")
@click.option("--second-group", metavar="LEVEL", help="The group of SECOND, if it has groups.")
def compare_results(first: Path, second: Path, **groups: str | None) -> None:
    """List which edges of the results FIRST and SECOND replicate, as CSV."""
    from rootscreen_plugin.io.write.files import format_csv

    load = rootscreen_plugin.load_analysis
    frame = rootscreen_plugin.compare_analyses(load(first), load(second), **groups)
    click.echo(format_csv(frame), nl=False)
    counts, directions = frame.attrs, frame["direction"][frame["replicated"]]
    is_opposite = (frame["found_in"] == "both") & ~frame["replicated"]
    print_message(
        f"Among {format_count(counts['shared_variables'], 'shared variable')}, the first has "
        f"{format_count(counts['edges_first'], 'edge')} and the second {counts['edges_second']:,}. "
        f"Replicated with the same sign: {counts['replicated']:,}, against "
        f"{counts['expected_by_chance']:.1f} by chance (p {_format_p_value(counts['p_value'])}). "
        f"Replicated but reversed: {(directions == 'reversed').sum():,}. "
        f"With the opposite sign: {is_opposite.sum():,}."
    )
    if counts["omitted_first"] or counts["omitted_second"]:
        print_message(
            f"Not compared, as the other result lacks an end: "
            f"{format_count(counts['omitted_first'], 'edge')} of the first and "
            f"{counts['omitted_second']:,} of the second."
        )


def _format_p_value(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"= {p_value:.2g}"
