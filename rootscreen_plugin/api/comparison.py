"""The comparison of two analyses, such as a discovery cohort and a replication cohort."""

from collections import Counter

import pandas as pd

from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.inference.replication import compare_edges
from rootscreen_plugin.report.names import shorten_name
from rootscreen_plugin.results.analysis import AnalysisRecord
from rootscreen_plugin.results.display import format_display_pairs, get_typed_edges


def compare_analyses(
    first: AnalysisRecord,
    second: AnalysisRecord,
    *,
    first_group: str | None = None,
    second_group: str | None = None,
) -> pd.DataFrame:
    """List the causal edges of either analysis among the variables that both have.

    Parameters
    ----------
    first, second : Analysis
        Variables are matched by name, and taxa also by their lowest named rank if that is unique.
    first_group, second_group : str, optional
        The level to compare, for an analysis with groups.

    Returns
    -------
    DataFrame
        source, target, weight_first and weight_second, with NaN where an analysis lacks the edge.
        `replicated` says that both join the pair with the same sign. `found_in` is "both", "first"
        or "second", and `direction` is "same", "reversed" or "undetermined". `transposed` says
        that weight_second is the slope of source on target.

        `attrs` holds shared_variables, edges_first, edges_second, replicated, expected_by_chance
        and p_value, and omitted_first and omitted_second: the edges with an end that is not shared.
    """
    tables = []
    for parameter, analysis, group in (
        ("first", first, first_group),
        ("second", second, second_group),
    ):
        if not isinstance(analysis, AnalysisRecord):
            raise ValueError(
                f"{parameter} must be a result of analyse or load_analysis, got a "
                f"{type(analysis).__name__}."
            )
        network = analysis.get_network(group, f"{parameter}_group")
        tables.append(
            get_typed_edges(network, analysis.annotations).query("edge_type != 'bidirected'")
        )
    names, other_names = first.graph_.names, second.graph_.names
    matches = _match_names(other_names, names)
    if len(matches) < 2:
        raise ValueError(
            f"The analyses share {len(matches)} variable name(s), and need at least 2. The first "
            f"has {format_list(names[:3])}, and the second {format_list(other_names[:3])}."
        )
    renamed = {end: tables[1][end].map(matches) for end in ("source", "target")}
    frame = compare_edges(tables[0], tables[1].assign(**renamed), set(matches.values()))
    displayed = format_display_pairs(frame, names, first.annotations)
    displayed.attrs = frame.attrs
    return displayed


def _match_names(names: list[str], reference_names: list[str]) -> dict[str, str]:
    """Map `names` to `reference_names`. Pipelines spell the lineage of one taxon differently."""
    indices = []
    for side in names, reference_names:
        short_names = list(map(shorten_name, side))
        counts = Counter(short_names)
        indices.append(
            {s: name for s, name in zip(short_names, side, strict=True) if counts[s] == 1}
        )
    matches = {indices[0][s]: indices[1][s] for s in indices[0].keys() & indices[1].keys()}
    return matches | {name: name for name in set(names) & set(reference_names)}
