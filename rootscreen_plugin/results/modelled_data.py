"""The data to which a network was fitted."""

from dataclasses import dataclass

import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class ModelledData:
    """The fitted rows of one group. The columns are those of the graph's `names`.

    Attributes
    ----------
    sample_ids : list of str or list of int
        Outlier rows are absent.
    values : ndarray of shape (n_samples, n_variables)
        On the fitted scale, after imputation, and without the effects of subjects, batches, latent
        factors and clusters. The effects of covariates remain, and the columns are not centred.
    units : ndarray of int, shape (n_samples,)
        The resampling unit of each row, numbered consecutively from 0.
    observed_columns : ndarray of int, shape (n_observed,)
        The columns that are discrete or fixed within subjects, if the design was adjusted for.
    observed_values : ndarray of shape (n_samples, n_observed)
        Those columns before the adjustment. A logistic equation has them as its response.
    intervention_mask : ndarray of bool, shape (n_samples, n_variables), optional
        The perturbed cells, which do not follow the equation of their variable.
    subject_means : ModelledData, optional
        One row per subject, for the equations of variables that are fixed within subjects.
    """

    sample_ids: list[str] | list[int]
    values: Floats
    units: Indices
    observed_columns: Indices
    observed_values: Floats
    intervention_mask: Mask | None = None
    subject_means: "ModelledData | None" = None

    def restore_observed_values(self) -> Floats:
        """Return a copy of `values` in which `observed_columns` hold `observed_values`."""
        values = self.values.copy()
        values[:, self.observed_columns] = self.observed_values
        return values

    def to_frame(self, names: list[str]) -> pd.DataFrame:
        """Return `restore_observed_values` indexed by sample id, with the columns `names`."""
        index = pd.Index(self.sample_ids, name="sample")
        return pd.DataFrame(self.restore_observed_values(), index, names, copy=False)
