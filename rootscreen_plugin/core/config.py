"""The configuration of a fit: one flag for each behaviour, and the sizes at which it switches."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """Table sizes at which an algorithm is replaced or skipped."""

    high_dimensional_ratio: float = 0.7
    """Variables per sample above which pairwise ranking replaces layer screening, because
    residuals on all predecessors are mostly noise."""
    max_strict_screening_variables: int = 500
    """With more variables remaining, layer screening tolerates losses within noise, because
    waiting for clean wins would take one round per variable."""
    max_convex_start_variables: int = 80
    """Above it the convex start, at p³ per step, is slow, and factors are detected without it.
    A dominant factor is then also removed before the first screening."""
    min_convex_start_samples_per_variable: float = 1.45
    """With fewer, the table is high-dimensional, and is not ordered by the layer screening that
    follows the convex start."""
    max_cluster_samples: int = 5000
    """Clustering compares every pair of samples, and larger tables retain enough power at their
    effective sample size."""
    max_resampling_operations: float = 3e6
    """The bound on resamples × variables² after the first stage: under a minute on real counts."""


@dataclass(frozen=True, kw_only=True)
class FitConfig:
    """What a fit does beyond ordering the variables and selecting edges. All is off by default.

    Parameters
    ----------
    clean_outliers : bool
        Exclude outlier rows and impute outlier cells.
    detect_design : bool
        Take subject and time columns from their headings.
    detect_types : bool
        Recognise binary and censored variables.
    select_scale : bool
        Fit measurements as logs where that is better.
    confirm_series_edges : bool
        Test each edge again with a variance that respects subjects and time.
    remove_latent_factors : bool
        Remove latent factors that affect many variables.
    remove_clusters : bool
        Remove the means of undeclared clusters of samples.
    correct_sample_size : bool
        Test edges at the effective sample size.
    fit_curves : bool
        With edge_model="auto", refine the order and the edges under an additive model.
    detect_confounding : bool
        In an analysis, report the pairs with a hidden common cause as bidirected edges.
    warm_start : bool
        Start resamples from the fit of all rows, where that cannot bias them.
    max_descents : int
        The most descents of the order search, each from a perturbation of the last optimum.
    thresholds : Thresholds
        The table sizes at which an algorithm is replaced or skipped.
    """

    clean_outliers: bool = False
    detect_design: bool = False
    detect_types: bool = False
    select_scale: bool = False
    confirm_series_edges: bool = False
    remove_latent_factors: bool = False
    remove_clusters: bool = False
    correct_sample_size: bool = False
    fit_curves: bool = False
    detect_confounding: bool = False
    warm_start: bool = False
    max_descents: int = 7
    thresholds: Thresholds = Thresholds()


ROBUST_CONFIG = FitConfig(
    clean_outliers=True,
    detect_design=True,
    detect_types=True,
    select_scale=True,
    confirm_series_edges=True,
    remove_latent_factors=True,
    remove_clusters=True,
    correct_sample_size=True,
    fit_curves=True,
    detect_confounding=True,
    warm_start=True,
)
"""The configuration of the default method."""
