"""The results of an analysis as sentences and lists. Variables are identified by node index."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rootscreen_plugin.core.messages import Note, format_count, format_list, format_percent
from rootscreen_plugin.report.drawing.colours import get_factor_loadings
from rootscreen_plugin.report.drawing.scene import Scene, drop_self_loops, get_endpoints
from rootscreen_plugin.report.names import shorten_lineages
from rootscreen_plugin.results.analysis import MAX_DIFFERENCE_Q_VALUE, AnalysisRecord
from rootscreen_plugin.results.network import Network

_MIN_NOTABLE_LOADING, _MAX_LISTED_LOADINGS = 0.2, 8


def join_words(items: Iterable[object], conjunction: str = "and") -> str:
    """Join `items` as in "a, b and c"."""
    *leading, last = map(str, items)
    return f"{', '.join(leading)} {conjunction} {last}" if leading else last


def _prefix_group(network: Network, text: str) -> str:
    return f"{network.group}: {text}" if network.group else text


def describe_size(analysis: AnalysisRecord, scene: Scene) -> str:
    """Return a phrase such as "24 taxa and 1 covariate in 400 samples"."""
    roles = scene.nodes["role"]
    n_taxa = int(((roles == "variable") & (scene.nodes["kind"] == "abundance")).sum())
    columns = analysis.annotations.assign(name=analysis.graph_.names)
    covariates = columns.query("role == 'covariate' and lag == 0")
    counts = {
        "other variable" if n_taxa else "variable": int((roles == "variable").sum()) - n_taxa,
        "covariate": covariates["factor"]
        .mask(covariates["factor"] == "", covariates["name"])
        .nunique(),
        "outcome": int((roles == "outcome").sum()),
    }
    phrases = [f"{n_taxa:,} {'taxon' if n_taxa == 1 else 'taxa'}"] if n_taxa else []
    phrases += [format_count(count, noun) for noun, count in counts.items() if count]
    return f"{join_words(phrases)} in {format_count(analysis.settings['samples'], 'sample')}"


def describe_design(analysis: AnalysisRecord, scene: Scene) -> list[str]:
    """Return a short sentence for each role and design option in use."""
    settings, nodes = analysis.settings, scene.nodes
    tables = nodes.loc[nodes["role"] == "variable", "library"].value_counts(sort=False)
    descriptions = {
        "Covariates": format_list(nodes.loc[nodes["role"] == "covariate", "label"]),
        "Outcomes": format_list(nodes.loc[nodes["role"] == "outcome", "label"]),
        "Tables": len(tables) > 1 and format_list(f"{name} ({n:,})" for name, n in tables.items()),
        "Groups": settings.get("group") and f"{settings['group']} ({format_list(scene.groups)})",
        "Subjects": settings.get("subject"),
        "Batches": format_list(settings.get("batches", ())),
        "Lags": settings.get("lags") and format_count(settings["lags"], "visit"),
    }
    return [f"{name}: {text.removesuffix('.')}." for name, text in descriptions.items() if text]


def list_exclusions(notes: Iterable[Note]) -> list[str]:
    """Return the notes that report excluded data. Notes of formats 1 and 2 never qualify."""
    return [shorten_lineages(note) for note in notes if note.is_exclusion]


def describe_edge_counts(scene: Scene) -> str:
    """Return a phrase such as "12 edges, 9 with a direction". Self-loops are not counted."""
    edges = drop_self_loops(scene.edges)
    if edges.empty:
        return "no edge between variables"
    counts = np.bincount(edges["group_index"], minlength=len(scene.groups))
    by_group = format_list(f"{n:,} in {name}" for n, name in zip(counts, scene.groups, strict=True))
    types = {"bidirected": edges["is_bidirected"].sum(), "nonlinear": edges["nonlinear"].sum()}
    return (
        format_count(len(edges), "edge")
        + (f" ({by_group})" if len(counts) > 1 else "")
        + f", {edges['directed'].sum():,} with a direction"
        + "".join(f", {count:,} {name}" for name, count in types.items() if count)
    )


def describe_evidence(analysis: AnalysisRecord) -> str:
    """Describe the resampling and the adjustment for latent factors."""
    if analysis.bootstrap is None:
        text = "This is a single fit, so the stability of the edges is unknown."
    else:
        resamples = format_count(len(analysis.bootstrap.resamples), "resample")
        if any(network.false_link_share is None for network in analysis.networks):
            text = f"Their stability was estimated from {resamples}."
        elif rate := format_false_edge_rate(analysis):
            text = f"They were checked on {resamples}. The estimated false edge rate is {rate}."
        else:
            text = f"No edge was stable across {resamples}."
    if n_factors := len(get_factor_loadings(analysis.networks)):
        text += f" The fit adjusted for {format_count(n_factors, 'latent factor')}."
    return text


def format_false_edge_rate(analysis: AnalysisRecord) -> str:
    """Return the estimated percentage of false edges over all groups, or "" if there is none."""
    estimates = [
        (network.false_link_share, len(network.diagnostics.edges))
        for network in analysis.networks
        if network.false_link_share is not None
    ]
    n_edges = sum(count for _, count in estimates)
    return format_percent(sum(rate * n for rate, n in estimates) / n_edges) if n_edges else ""


def describe_differences(analysis: AnalysisRecord) -> str:
    """State how many edges differ between the groups, or return "" without groups."""
    if analysis.comparison is None:
        return ""
    tests = analysis.differences()
    n_different = int((tests["q_value"] <= MAX_DIFFERENCE_Q_VALUE).sum())
    n_self_loops = int((tests["source"] == tests["target"]).sum())
    rules = [
        "an edge that several groups share is tested once",
        n_self_loops and f"the tests include {format_count(n_self_loops, 'autoregressive effect')}",
        "level" in tests and "each level of a variable has its own test",
        any(len(n.diagnostics.bidirected) for n in analysis.networks)
        and "bidirected edges are not tested",
    ]
    return (
        f"Of {format_count(len(tests), 'distinct edge')} tested, {n_different or 'none'} "
        f"{'differ' if n_different > 1 else 'differs'} between the groups at "
        f"q ≤ {MAX_DIFFERENCE_Q_VALUE} ({'; '.join(str(rule) for rule in rules if rule)})."
    )


def list_fit_assessments(analysis: AnalysisRecord) -> list[dict[str, Any]]:
    """Return the goodness-of-fit statement of each group, in full and as its first clause."""
    return [
        {
            "text": _prefix_group(network, network.diagnostics.verdict),
            "headline": _prefix_group(
                network, re.split("[:.]", network.diagnostics.verdict)[0] + "."
            ),
            "has_dependence": not network.diagnostics.dependent_errors.empty,
        }
        for network in analysis.networks
    ]


def describe_corrections(analysis: AnalysisRecord) -> list[str]:
    """State the outliers and the effective sample size of each group."""
    return [
        _prefix_group(
            network,
            f"The fit received {format_count(summary.samples, 'sample')}. It excluded "
            f"{format_count(len(summary.set_aside), 'outlier sample')}"
            + (f" ({format_list(summary.set_aside)})" if summary.set_aside else "")
            + f", imputed {format_count(summary.wild_cells, 'outlier value')}, and tested edges at "
            f"an effective sample size of {summary.effective_samples:,}.",
        )
        for network in analysis.networks
        if (summary := network.graph.summary) is not None
    ]


def classify_roots(analysis: AnalysisRecord, scene: Scene) -> list[dict[str, Any]]:
    """Classify the nodes of each group that have no incoming directed edge."""
    is_covariate = (scene.nodes["role"] == "covariate").to_numpy()
    groups = []
    for group_index, network in enumerate(analysis.networks):
        edges = drop_self_loops(scene.edges[scene.edges["group_index"] == group_index])
        edges = edges[~edges["is_bidirected"]]
        sources, targets = get_endpoints(edges[edges["directed"]]).T
        out_degree, in_degree, undirected_degree = (
            np.bincount(indices, minlength=len(scene.nodes))
            for indices in (sources, targets, get_endpoints(edges[~edges["directed"]]).ravel())
        )
        is_candidate = (in_degree == 0) & ~is_covariate
        is_determined = is_candidate & (undirected_degree == 0)
        masks = {
            "Roots, with outgoing edges only": is_determined & (out_degree > 0),
            "Covariates, which are roots by assumption": is_covariate,
            "Undetermined, as an undirected edge may point to them": is_candidate & ~is_determined,
            "Isolated, without any causal edge": is_determined & (out_degree == 0),
        }
        order = np.argsort(-out_degree, kind="stable")
        effects = format_count(int((in_degree > 0).sum()), "variable", len(in_degree))
        groups.append(
            {
                "heading": _prefix_group(network, f"Directed edges point to {effects}."),
                "categories": {
                    name: order[mask[order]].tolist() for name, mask in masks.items() if mask.any()
                },
            }
        )
    return groups


def describe_factors(analysis: AnalysisRecord, scene: Scene) -> list[dict[str, Any]]:
    """Return the name, a description and the largest loadings of each latent factor."""
    factors = []
    for name, column in get_factor_loadings(analysis.networks).items():
        loadings = pd.Series(column.reindex(scene.nodes["name"], fill_value=0).to_numpy())
        largest = loadings[loadings.abs().nlargest(_MAX_LISTED_LOADINGS).index]
        variables = format_count(int((loadings.abs() >= _MIN_NOTABLE_LOADING).sum()), "variable")
        factors.append(
            {
                "name": name,
                "description": f"has an absolute loading of at least {_MIN_NOTABLE_LOADING} on "
                f"{variables}.",
                "largest": {node: f"{x:+.2f}".replace("-", "−") for node, x in largest.items()},
            }
        )
    return factors


def group_nodes_by_flag(scene: Scene) -> dict[str, list[int]]:
    """Map each flag to the indices of its nodes, sorted by label."""
    nodes_by_flag = defaultdict(list)
    nodes = scene.nodes[scene.nodes["is_flagged"]].sort_values("label")
    for index, flags in zip(nodes.index, nodes["flags"], strict=True):
        for flag in dict.fromkeys(flags.split("; ")):
            nodes_by_flag[flag].append(index)
    return nodes_by_flag
