"""Display names and values of the settings of a run."""

from typing import Any

from rootscreen_plugin.core.messages import format_count, format_list
from rootscreen_plugin.report.names import shorten_name
from rootscreen_plugin.results.analysis import AnalysisRecord

_SETTING_LABELS = {
    "table": "Table",
    "samples_in": "Samples are in",
    "taxonomy": "Taxonomy",
    "rank": "Taxonomic rank",
    "with_tables": "Additional measurements",
    "with_counts": "Additional sequencing libraries",
    "metadata": "Metadata",
    "sample_id": "Column of sample ids",
    "covariates": "Covariates (no incoming edges)",
    "outcomes": "Outcomes (no outgoing edges)",
    "include": "Additional variables from the metadata",
    "reference": "Reference levels",
    "subject": "Column of subjects",
    "time": "Column of times",
    "batches": "Batches adjusted for",
    "group": "Column of groups",
    "interventions": "Column of intervention targets",
    "layer": "AnnData layer",
    "long_format": "Columns of the long table",
}
_SCALE_LABELS = {"auto": "log where it fits clearly better", "log": "log", "none": "untransformed"}
_EDGE_MODEL_LABELS = {"auto": "a curve where it fits better than a line", "linear": "linear"}
_METHOD_LABELS = {
    "rootscreen": "root screening, layer by layer, with local search over the order",
    "rootscreen-once": "one round of root screening, then DirectLiNGAM",
    "directlingam": "DirectLiNGAM",
}
_KNOWLEDGE_NOUNS = {
    "tiers": "tier",
    "roots": "root",
    "sinks": "sink",
    "required": "required edge",
    "forbidden": "forbidden edge",
}
_PRUNING_LABELS = {
    "ebic": "extended Bayesian information criterion",
    "adaptive_lasso": "adaptive lasso",
}


def describe_settings(analysis: AnalysisRecord) -> dict[str, str]:
    """Return the settings that affected the run. Results of earlier formats lack some keys."""
    settings, bootstrap = analysis.settings, analysis.bootstrap
    has_counts, depth, prevalence = map(settings.get, ("counts", "min_depth", "min_prevalence"))
    has_measurements = (analysis.annotations["kind"] == "measurement").any()
    values = {label: _format_value(settings.get(key)) for key, label in _SETTING_LABELS.items()} | {
        "Values": "counts or proportions" if has_counts else "measurements",
        "Minimum total per sample": has_counts and depth is not None and f"{depth:,g}",
        "Minimum prevalence of a taxon": has_counts
        and prevalence is not None
        and f"{100 * prevalence:g}%",
        "Scale of measurements": has_measurements
        and _SCALE_LABELS.get(settings.get("scale", "none")),
        "Samples with missing values": settings["drop_missing"] and "excluded",
        "Earlier visits as causes": settings.get("lags"),
        "Prior knowledge": describe_knowledge(analysis),
        "Edge model": _EDGE_MODEL_LABELS.get(settings.get("edge_model", "linear")),
        "Causal order": _METHOD_LABELS.get(settings["method"], settings["method"]),
        "Edge selection": _PRUNING_LABELS.get(settings["pruning"], settings["pruning"]),
        "Resamples": f"{len(bootstrap.resamples):,}" if bootstrap else "none: a single fit",
        "Random seed": str(settings["seed"]),
    }
    return {name: str(value) for name, value in values.items() if value}


def _format_value(value: Any) -> str:
    values = value if isinstance(value, list | tuple) else [value]
    return format_list(shorten_name(str(item)) for item in values if item is not None)


def describe_knowledge(analysis: AnalysisRecord) -> str:
    """Return a phrase such as "2 tiers, 1 required edge", without constraints implied by roles."""
    knowledge = dict(analysis.settings["knowledge"] or {})
    roles = dict(zip(analysis.graph_.names, analysis.annotations["role"], strict=True))
    for kind, role in ("roots", "covariate"), ("sinks", "outcome"):
        knowledge[kind] = [name for name in knowledge.get(kind, ()) if roles.get(name) != role]
    return format_list(
        format_count(len(knowledge[kind]), noun)
        for kind, noun in _KNOWLEDGE_NOUNS.items()
        if knowledge.get(kind)
    )
