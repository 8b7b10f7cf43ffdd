"""Reducing a table to one taxonomic rank, so that no total is fitted together with its parts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Array
from rootscreen_plugin.core.names import deduplicate_names
from rootscreen_plugin.core.sparse import encode_one_hot
from rootscreen_plugin.core.table import Table, Variable
from rootscreen_plugin.io.read import labels, lineages
from rootscreen_plugin.io.read.lineages import RANKS, Taxon

_STRATUM = re.compile(r"(?P<function>.+)\|(g__.+\.s__.+|s__.+|unclassified)")
_UNASSIGNED_FUNCTIONS = {"UNMAPPED", "UNINTEGRATED", "UNGROUPED", "READS_UNMAPPED"}
# Profiles are printed with few decimals, so parts may slightly exceed their total.
_ROUNDING_TOLERANCE = 0.02


def reduce_to_rank(table: Table, rank: str | None, *, require_lineages: bool) -> Table:
    """Select or sum the features at `rank`. If it is None, only remove nested totals.

    Unless `require_lineages` is set, `rank` is ignored for a table without lineages.
    """
    is_stratified = has_strata(table.names)
    if labels.is_mostly(table.names, labels.LINEAGE) and not is_stratified:
        table = table.assign_lineages({name: name for name in table.names} | table.lineages)
        if _has_nested_totals(table):
            return _select_rank(table, rank)
    elif is_stratified or _UNASSIGNED_FUNCTIONS.intersection(table.names):
        table = _drop_strata(table)
    if rank is None or not (require_lineages or table.lineages):
        return table
    return _sum_by_rank(table, rank)


def has_strata(names: list[str]) -> bool:
    """Test for HUMAnN's layout: each function's total, and each species' contribution to it."""
    matches = (_STRATUM.fullmatch(name) for name in names if "|" in name)
    functions = {match["function"] for match in matches if match}
    return any(not labels.LINEAGE.fullmatch(name) for name in functions.intersection(names))


def _drop_strata(table: Table) -> Table:
    names = set(table.names)
    unstratified = [k for k, name in enumerate(table.names) if name.rpartition("|")[0] not in names]
    kept = [k for k in unstratified if table.names[k].split("|")[0] not in _UNASSIGNED_FUNCTIONS]
    if not kept:
        raise ValueError("the table has no function, only unmapped or unintegrated abundance.")
    totals = _sum_columns(table)
    lost = _format_lost_fraction(totals[kept].sum(), totals[unstratified].sum())
    return table.select_columns(kept).add_note(
        f"Kept {len(kept)} functions, and left out {len(names) - len(unstratified)} strata by "
        f"species. {lost} of the abundance is unmapped or in no function, and is lost.",
        code="excluded-strata",
    )


def _has_nested_totals(table: Table) -> bool:
    """Test whether the table lists clades at several ranks, each with the total of its subclades.

    QIIME's summaries also list a genus with its species, but there it holds only the remainder.
    """
    paths = [tuple(lineages.split_lineage(name)) for name in table.names]
    index_by_path = {path: k for k, path in enumerate(paths)}
    nearest_ancestors = {
        k: index_by_path[path[:end]]  # The longest prefix overwrites the shorter ones.
        for k, path in enumerate(paths)
        for end in range(len(path))
        if path[:end] in index_by_path
    }
    if 2 * len(nearest_ancestors) < len(paths):
        return False
    children, parents = np.array(list(nearest_ancestors.items())).T
    child_sums = table.values[:, children] @ encode_one_hot(parents)
    excess = child_sums - (1 + _ROUNDING_TOLERANCE) * table.values[:, np.unique(parents)]
    return bool((excess > 0).sum() < 0.1 * (child_sums > 0).sum())


def _select_rank(table: Table, rank: str | None) -> Table:
    """Keep the clades at `rank`: by default species, or else the lowest rank present."""
    paths = [lineages.parse_lineage(name) for name in table.names]
    depths = np.array([path[-1].depth if path and path[-1].name else -1 for path in paths])
    present = [name for depth, name in enumerate(RANKS) if depth in depths]
    rank = rank or ("species" if "species" in present else present[-1])
    if rank not in present:
        raise ValueError(f"the table has no {rank} rows. Set rank to one of {', '.join(present)}.")
    kept = np.flatnonzero(depths == RANKS.index(rank))
    lengths = np.array([len(path) for path in paths])
    is_top_level = lengths == lengths[lengths > 0].min()
    totals = _sum_columns(table)
    lost = _format_lost_fraction(totals[kept].sum(), totals[is_top_level].sum())
    paths = [paths[k] for k in kept]
    names = _disambiguate_names(paths, [lineages.format_taxon_name(path) for path in paths])
    table = table.select_columns(kept).rename_variables(names).record_resolved_options(rank=rank)
    return table.add_note(
        f"Kept the {len(kept)} clades at rank {rank}, and left out {len(depths) - len(kept)} "
        f"at other ranks. {lost} of the reads have no {rank}, and are lost.",
        code="excluded-ranks",
    )


def _sum_by_rank(table: Table, rank: str) -> Table:
    """Sum features by lineage. Those that lack `rank` are kept under their lowest named taxon."""
    depth = RANKS.index(rank)
    feature_lineages = [variable.lineage for variable in table.variables]
    paths = {text: lineages.get_named_taxa(text, depth) for text in dict.fromkeys(feature_lineages)}
    index_by_path = {path: k for k, path in enumerate(dict.fromkeys(paths.values()))}
    has_rank = np.array([bool(path) and path[-1].depth == depth for path in index_by_path])
    if not has_rank.any():
        remedy = "" if table.lineages else " Pass lineages with --taxonomy (taxonomy= in Python)."
        raise ValueError(f"no lineage names a {rank}.{remedy}")
    names = [
        f"unclassified {path[-1].name}"
        if path and not is_full
        else lineages.format_taxon_name(path)
        for path, is_full in zip(index_by_path, has_rank, strict=True)
    ]
    names = _disambiguate_names(list(index_by_path), names)
    variables = tuple(
        Variable(name, table.variables[0].kind, lineage=lineages.format_lineage(path))
        for name, path in zip(names, index_by_path, strict=True)
    )
    membership = encode_one_hot([index_by_path[paths[text]] for text in feature_lineages])
    table = replace(table, values=table.values @ membership, variables=variables)
    note = f"Summed {len(feature_lineages)} features into {len(variables)} taxa at rank {rank}."
    if not has_rank.all():
        totals = _sum_columns(table)
        note += (
            f" {_format_lost_fraction(totals[has_rank].sum(), totals.sum())} of the reads have no "
            f"{rank}, and are kept under their lowest named rank, in {(~has_rank).sum()} of these."
        )
    return table.add_note(note, code="summed-by-rank")


def _sum_columns(table: Table) -> Array:
    return np.asarray(np.nan_to_num(np.ravel(table.values.sum(axis=0))))


def _format_lost_fraction(kept: float, total: float) -> str:
    return f"{max(total - kept, 0) / total if total else 0:.1%}"


def _disambiguate_names(paths: Sequence[Sequence[Taxon]], names: list[str]) -> list[str]:
    """Append the parent taxon to each name that several lineages have."""
    counts = Counter(names)
    return deduplicate_names(
        f"{name} ({path[-2].name})" if counts[name] > 1 and len(path) > 1 else name
        for path, name in zip(paths, names, strict=True)
    )
