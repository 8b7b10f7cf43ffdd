"""The corrections that a fit applied."""

from dataclasses import dataclass

import pandas as pd

from rootscreen_plugin.core.messages import Note, format_list

_MIN_REPORTED_LOSS = 0.2  # of the sample size; adjustments alone cost a few samples


@dataclass(frozen=True, eq=False)
class FitSummary:
    """The corrections that were applied to one group of samples.

    Attributes
    ----------
    samples : int
        The number of input rows.
    set_aside : list of str
        The ids of the outlier rows, which were excluded.
    wild_cells : int
        The number of outlier cells, which were imputed.
    effective_samples : int
        The effective sample size, at which edges were tested.
    clusters : int
        The number of sample clusters whose means were removed.
    loadings : DataFrame of shape (n_variables, n_factors)
        The direct effect of each latent factor, in standard deviations.
    scores : DataFrame of shape (n_samples, n_factors)
        The value of each latent factor.
    """

    samples: int
    set_aside: list[str]
    wild_cells: int
    effective_samples: int
    clusters: int
    loadings: pd.DataFrame
    scores: pd.DataFrame

    def build_notes(self) -> list[Note]:
        """Describe each correction that was applied. None is a warning."""
        texts, n_fitted = {}, self.samples - len(self.set_aside)
        if self.set_aside:
            texts["excluded-outlier-rows"] = (
                f"Excluded {len(self.set_aside)} outlier sample(s), extreme in many variables at "
                f"once: {format_list(self.set_aside)}."
            )
        if self.wild_cells:
            texts["outlier-cells"] = (
                f"Imputed {self.wild_cells} outlier value(s) that no correlated variable explains."
            )
        if n_factors := self.loadings.shape[1]:
            texts["latent-factors"] = (
                f"Removed {n_factors} latent factor(s) that affect many variables at once, as "
                "batches, mixed cohorts or unmeasured causes do."
            )
        if self.clusters:
            texts["clusters"] = (
                f"The samples form about {self.clusters} clusters, as repeated subjects or small "
                "batches do, and the fit adjusted for the cluster means. --subject or --batch "
                "declares them exactly."
            )
        if self.effective_samples < (1 - _MIN_REPORTED_LOSS) * n_fitted:
            texts["effective-sample-size"] = (
                f"The {n_fitted:,} samples have an effective sample size of about "
                f"{self.effective_samples:,}, as with repeated subjects, duplicate rows, drift or "
                "nonlinear effects. Edges were tested at that size."
            )
        return [Note(text, code=code) for code, text in texts.items()]
