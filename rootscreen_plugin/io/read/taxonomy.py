"""Assigning lineages from a taxonomy, and naming features after their taxa."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.names import SHORT_ID_LENGTH, deduplicate_names, normalise_heading
from rootscreen_plugin.core.table import Table, Variable
from rootscreen_plugin.io.read import cells, files, formats, labels, lineages
from rootscreen_plugin.io.read.grid import Grid


def apply_taxonomy(table: Table, source: Any) -> Table:
    """Assign lineages from `source`: a file, a frame, or a mapping from feature to lineage."""
    with files.name_file_in_errors(files.get_path(source)):
        lineage_by_name = _match_features(_load_taxonomy(source), table.names)
    table = table.assign_lineages(lineage_by_name)
    if missing := [name[:40] for name in table.names if name not in lineage_by_name]:
        return table.add_note(
            f"The taxonomy lacks {len(missing)} of the table's features: {format_list(missing)}.",
            warning=len(missing) > len(lineage_by_name),
            code="missing-lineages",
        )
    return table


def _load_taxonomy(source: Any) -> pd.DataFrame:
    """Load a taxonomy as a frame with the feature ids in a column."""
    if isinstance(source, dict | pd.Series):
        source = pd.Series(source).to_frame("taxonomy")
    content = formats.load_cells(source)
    if isinstance(content, Grid):
        if any(map(labels.LINEAGE.fullmatch, content.headings)):
            content = content.demote_header(
                [f"column {k + 1}" for k in range(len(content.headings))]
            )
        return content.to_text_frame()
    if not isinstance(content.index, pd.RangeIndex):
        content = content.reset_index(allow_duplicates=True)
    return content.set_axis(deduplicate_names(content.columns), axis=1)


def _match_features(taxonomy: pd.DataFrame, features: Sequence[str]) -> dict[str, str]:
    """Map features to lineages, through the column of `taxonomy` that has the most of them."""
    row_lineages = lineages.extract_lineages(taxonomy)
    if row_lineages is None:
        raise ValueError(
            "a taxonomy needs a column of lineages, or a column for each rank, such as Genus. Its "
            f"columns are {format_list(taxonomy)}."
        )
    feature_by_id = {_strip_padding(name): name for name in features}
    ids = max(
        (list(map(_strip_padding, cells.format_cells(column))) for _, column in taxonomy.items()),
        key=lambda candidates: len(feature_by_id.keys() & candidates),
    )
    if feature_by_id.keys().isdisjoint(ids):
        raise ValueError(
            f"the taxonomy ({format_list(ids[:2])}, ...) has none of the table's features "
            f"({format_list(features[:2])}, ...)."
        )
    pairs = zip(ids, row_lineages, strict=True)
    return {feature_by_id[key]: lineage for key, lineage in pairs if key in feature_by_id}


def _strip_padding(name: str) -> str:
    """Remove mothur's zero padding, which varies: Otu012 in one file is Otu0012 in the next."""
    return re.sub(r"^Otu0+", "Otu", name)


def name_features_by_taxon(table: Table, *, rename_all: bool) -> Table:
    """Rename each sequence that has a lineage, or all features, as in "Blautia (Otu0012)"."""

    def format_name(variable: Variable) -> str:
        name = variable.name
        if labels.SEQUENCE.fullmatch(name) and (rename_all or variable.lineage):
            name = hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()  # As in QIIME 2.
        elif not rename_all or labels.LINEAGE.fullmatch(name):
            return name
        taxon = lineages.format_taxon_name(lineages.get_named_taxa(variable.lineage))
        if normalise_heading(taxon) in normalise_heading(name):
            return name
        return f"{taxon} ({name[:SHORT_ID_LENGTH] if labels.HASH.fullmatch(name) else name})"

    if not rename_all and not labels.estimate_match_rate(table.names, labels.SEQUENCE):
        return table
    return table.rename_variables(deduplicate_names(map(format_name, table.variables)))
