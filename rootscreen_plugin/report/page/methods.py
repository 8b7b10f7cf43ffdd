"""A methods paragraph for a paper, generated from the settings and counts of a run."""

from collections.abc import Iterator
from importlib.metadata import version
from itertools import chain

from rootscreen_plugin.core.messages import format_count
from rootscreen_plugin.inference.associations.screening import MAX_Q_VALUE
from rootscreen_plugin.inference.stable import MIN_FREQUENCY_SUM, MIN_SELECTION_FREQUENCY
from rootscreen_plugin.report.associations import label_associations
from rootscreen_plugin.report.drawing.colours import get_factor_loadings
from rootscreen_plugin.report.drawing.scene import Scene
from rootscreen_plugin.report.page import findings, methods_data
from rootscreen_plugin.report.page.references import REFERENCES
from rootscreen_plugin.results.analysis import AnalysisRecord
from rootscreen_plugin.results.network import MIN_DIRECTION_SUPPORT
from rootscreen_plugin.scores.local import FALSE_EDGE_RATE
from rootscreen_plugin.scores.splines import N_TERMS

_DIRECT_LINGAM = "DirectLiNGAM (Shimizu et al. 2011; Hyvärinen and Smith 2013)"
_ORDER_METHODS = {
    "rootscreen": "repeatedly screening for root variables (Canonaco 2025) with pairwise "
    "likelihood ratios (Hyvärinen and Smith 2013) and regressing them out, followed by a local "
    "search on the penalised likelihood",
    "rootscreen-once": f"root screening (Canonaco 2025), followed by {_DIRECT_LINGAM}",
    "directlingam": _DIRECT_LINGAM,
}
_PRUNING_METHODS = {
    "ebic": "an extended Bayesian information criterion (Chen and Chen 2008)",
    "adaptive_lasso": "the adaptive lasso (Zou 2006)",
}
_DIRECTION_RULE = "Unless the design fixed its direction, an edge was reported as directed only if"


def write_methods(analysis: AnalysisRecord, scene: Scene) -> str:
    """Return the methods paragraph. A step that it has no sentence for is quoted from its note."""
    # Only format 1 has no table name, and this release would not give its result.
    release = f" {version('rootscreen')}" if "table" in analysis.settings else ""
    size = findings.describe_size(analysis, scene)
    sentences = chain(
        [f"We estimated a causal network of {size} with rootscreen{release}."],
        methods_data.restate_notes(analysis.notes),
        methods_data.describe_observation_model(analysis),
        methods_data.describe_design(analysis),
        _describe_fit(analysis, scene),
        _describe_corrections(analysis),
        _describe_stability(analysis),
        _describe_inference(analysis),
        _describe_results(analysis, scene),
    )
    return " ".join(dict.fromkeys(sentences))


def list_references(paragraph: str) -> list[str]:
    """Return the full references of the works that `paragraph` cites."""
    return [reference for citation, reference in REFERENCES.items() if citation in paragraph]


def _describe_fit(analysis: AnalysisRecord, scene: Scene) -> Iterator[str]:
    method, pruning = analysis.settings["method"], analysis.settings["pruning"]
    yield (
        "The base model was linear and acyclic, with independent non-Gaussian noise (LiNGAM; "
        "Shimizu et al. 2006). The causal order was found by "
        f"{_ORDER_METHODS.get(method, f'the method {method}')}, and edges were selected by "
        f"{_PRUNING_METHODS.get(pruning, pruning)}."
    )
    if scene.edges["nonlinear"].any():
        yield (
            f"Where it fitted significantly better than a line, an edge was a natural cubic spline "
            f"with {N_TERMS} degrees of freedom in an additive model (Hoyer et al. 2009), and "
            "its weight is its mean slope."
        )
    if scene.edges["is_bidirected"].any():
        yield (
            "A pair of variables whose dependence was better explained by a hidden common cause "
            "was joined by a bidirected edge, which is no causal effect."
        )


def _describe_corrections(analysis: AnalysisRecord) -> Iterator[str]:
    summaries = [n.graph.summary for n in analysis.networks if n.graph.summary is not None]
    if n_outlier_rows := sum(len(summary.set_aside) for summary in summaries):
        samples = format_count(n_outlier_rows, "outlier sample")
        yield f"We excluded {samples}, extreme in many variables at once."

    if n_outlier_cells := sum(summary.wild_cells for summary in summaries):
        yield (
            f"We imputed {format_count(n_outlier_cells, 'outlier value')} that no correlated "
            "variable explained."
        )
    if n_factors := len(get_factor_loadings(analysis.networks)):
        yield (
            f"We adjusted for {format_count(n_factors, 'latent factor')}, estimated from the "
            "residuals."
        )
    if n_clusters := sum(summary.clusters for summary in summaries):
        yield f"We adjusted for the means of {n_clusters:,} clusters that the samples formed."
    if any(s.effective_samples < s.samples - len(s.set_aside) for s in summaries):
        sizes = findings.join_words(f"{summary.effective_samples:,}" for summary in summaries)
        yield (
            f"Edges were tested at an effective sample size of {sizes}, estimated from the "
            "inflation of the test statistics (Devlin and Roeder 1999)."
        )


def _describe_stability(analysis: AnalysisRecord) -> Iterator[str]:
    if analysis.bootstrap is None:
        yield (
            f"The network is a single fit (seed {analysis.settings['seed']}). {_DIRECTION_RULE} "
            "its support, computed from the likelihood ratio against the reverse edge, was at "
            f"least {MIN_DIRECTION_SUPPORT}."
        )
        return
    n_resamples, seed = len(analysis.bootstrap.resamples), analysis.settings["seed"]
    if analysis.networks[0].false_link_share is None:
        yield (
            f"The fit was repeated on {format_count(n_resamples, 'bootstrap resample')} "
            f"(seed {seed})."
        )
    else:
        units = "subjects" if analysis.settings.get("subject") else "samples"
        yield (
            f"The analysis was repeated on {format_count(n_resamples, 'random subsample')} of the "
            f"{units}, drawn in pairs without replacement (seed {seed}). An edge was reported if "
            "it was selected in at least "
            f"{MIN_SELECTION_FREQUENCY:.0%} of them (Meinshausen and Bühlmann 2010), or if the "
            "model diagnostics passed at both variables and its selection frequencies in the "
            f"subsamples and in the fits of all samples summed to {MIN_FREQUENCY_SUM}. "
            "The false edge rate was estimated as the mean of (1 − f)² over the reported edges, "
            "where f is an edge's selection frequency, plus an allowance for edges into variables "
            "that failed the diagnostics."
        )
    yield (
        f"{_DIRECTION_RULE} at least {MIN_DIRECTION_SUPPORT:.0%} of the resamples that contained "
        "it agreed."
    )


def _describe_inference(analysis: AnalysisRecord) -> Iterator[str]:
    units = "subjects" if analysis.settings.get("subject") else "samples"
    if any(
        "weight_low" in n.diagnostics.edges and len(n.diagnostics.edges) for n in analysis.networks
    ):
        yield (
            "Weights are regression coefficients on the selected parents. Their 95% confidence "
            f"intervals use sandwich standard errors over {units}, and allow for any imputation "
            "and for the selection of the edge (Lee et al. 2016). Total effects sum the products "
            "of weights along all paths."
        )
    if analysis.associations is not None and len(analysis.associations):
        yield from _describe_associations(analysis)
    if analysis.comparison is not None:
        yield (
            "Each edge of any group was refitted in every group, on the parents of all groups, and "
            "tested for equal weights (Welch 1951), with control of the false discovery rate "
            "(Benjamini and Hochberg 1995)."
        )


def _describe_associations(analysis: AnalysisRecord) -> Iterator[str]:
    tests, settings = label_associations(analysis), analysis.settings
    declared = [*settings["covariates"], *settings["outcomes"], *filter(None, [settings["group"]])]
    subjects = [f"with {findings.join_words(declared)}"] if declared else []
    subjects += ["between the tables"] * bool((tests["role"] == "tables").any())
    yield (
        f"Associations {findings.join_words(subjects)} were tested by linear regression of the "
        "observed values, adjusted for the covariates and the design."
    )
    if settings["counts"]:
        yield (
            "For these tests, log abundances were normalised by median ratios, with zeros replaced "
            "by half the smallest value, and rare taxa were included."
        )
    if "detection_effect" in tests and tests["detection_effect"].notna().any():
        yield (
            "Where a variable was not always detected, its detection was tested too, and the two "
            "p-values were combined (Simes 1986)."
        )
    discoveries = tests[tests["q_value"] <= MAX_Q_VALUE]
    yield (
        "The false discovery rate was controlled separately for each covariate, outcome or pair of "
        f"tables (Benjamini et al. 2006): of {format_count(len(tests), 'test')}, "
        f"{len(discoveries):,} had q ≤ {MAX_Q_VALUE}, and {discoveries['direct'].sum():,} of these "
        "were direct, that is, edges of the network."
    )
    if (settings["covariates"] or settings["outcomes"]) and settings["method"] != "directlingam":
        yield (
            "Edges at covariates and outcomes were also selected by regression on all samples, "
            f"given the other parents, at a false discovery rate of {FALSE_EDGE_RATE}."
        )


def _describe_results(analysis: AnalysisRecord, scene: Scene) -> Iterator[str]:
    rate = findings.format_false_edge_rate(analysis)
    yield (
        f"We found {findings.describe_edge_counts(scene)}"
        + (f"; we estimate that {rate} are false positives" if rate else "")
        + "."
    )
    if analysis.comparison is not None:
        yield findings.describe_differences(analysis)
    n_dependent = sum(len(network.diagnostics.dependent_errors) for network in analysis.networks)
    yield (
        f"Contrary to the model, residuals remained dependent in "
        f"{format_count(n_dependent, 'pair')} of variables."
        if n_dependent
        else "No dependence between the residuals was detected."
    )
