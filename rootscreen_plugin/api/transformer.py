"""The log-ratio transform as a scikit-learn transformer."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rootscreen_plugin.core.arrays import Array, Mask
from rootscreen_plugin.core.messages import emit_warning, format_list
from rootscreen_plugin.core.names import make_default_names
from rootscreen_plugin.core.options import MIN_PREVALENCE
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.validation import align_columns, convert_to_table
from rootscreen_plugin.preprocessing.filters import filter_by_depth, find_common_taxa
from rootscreen_plugin.preprocessing.log_ratios import fit_log_ratios


class LogRatioTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Transform counts or proportions to log-ratios in which closure and depth create no edges.

    The result is a smooth function of each sample alone. Zeros and low counts remain measurement
    error, so on sparse tables `analyse`, which models them, finds a better network.

    Parameters
    ----------
    min_depth : float, optional
        Samples with a smaller total are ignored when selecting taxa, and a warning names them.
        By default 1,000, or a quarter of the 90th percentile of the totals if that is less.
    min_prevalence : float
        The fraction of the remaining samples in which a taxon must occur.

    Attributes
    ----------
    min_depth_ : float
        The depth threshold that was used.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
    """

    def __init__(
        self, min_depth: float | None = None, min_prevalence: float = MIN_PREVALENCE
    ) -> None:
        self.min_depth = min_depth
        self.min_prevalence = min_prevalence

    def fit(self, X: Any, y: None = None) -> Self:
        """Select the taxa and fit the transform.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Counts or proportions.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        if isinstance(X, np.ndarray) and X.dtype == object:
            # scikit-learn requires numpy's TypeError for a cell that is neither text nor a number.
            with suppress(ValueError):
                X = X.astype(float)
        table = convert_to_table(X, min_samples=2, check_memory=False)
        values = table.values.astype(float)
        self.min_depth_, row_mask = filter_by_depth(values, table.names, self.min_depth)
        taxa = np.flatnonzero(find_common_taxa(values[row_mask], self.min_prevalence))
        if len(taxa) < 2:
            raise ValueError(
                f"Too few taxa remain: {len(taxa)} of {len(table.names)} feature(s) vary and occur "
                f"in at least {self.min_prevalence:.0%} (min_prevalence) of the {row_mask.sum()} "
                f"sample(s) with a total of {self.min_depth_:g} (min_depth) or more, and "
                "log-ratios need 2."
            )
        self.log_ratios_ = fit_log_ratios(values, taxa)
        self.feature_names_in_ = np.array(table.names, object)
        self.n_features_in_ = len(table.names)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Compute the log-ratios of the selected taxa.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        DataFrame of shape (n_samples, n_taxa)
            Every row of `X`, including those below `min_depth_`.
        """
        table = self._validate_input(X)
        if (is_shallow := ~self.deep_enough(table)).any():
            emit_warning(
                f"{is_shallow.sum()} sample(s) have a total below {self.min_depth_:g}, so their "
                f"log-ratios are mostly noise: {format_list(table.samples.index[is_shallow])}. To "
                "leave them out, select rows with deep_enough(X)."
            )
        ratios = self.log_ratios_.compute_log_ratios(table.values.astype(float))
        return pd.DataFrame(ratios, table.samples.index, self.get_feature_names_out())

    def deep_enough(self, X: Any) -> Mask:
        """Test whether the total of each sample reaches `min_depth_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of bool, shape (n_samples,)
        """
        table = self._validate_input(X)
        return filter_by_depth(table.values, table.names, self.min_depth_).row_mask

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the selected taxa.

        Parameters
        ----------
        input_features : array-like of shape (n_features,), optional
            Must equal `feature_names_in_` if the fitted table had names.

        Returns
        -------
        ndarray of shape (n_taxa,)
        """
        check_is_fitted(self)
        names = self.feature_names_in_ if input_features is None else input_features
        if len(names) != self.n_features_in_:
            raise ValueError(
                "input_features should have length equal to the number of features, "
                f"{self.n_features_in_}, got {len(names)}."
            )
        if list(self.feature_names_in_) not in (list(names), make_default_names(len(names))):
            raise ValueError("input_features is not equal to feature_names_in_.")
        return np.asarray(names, object)[self.log_ratios_.taxa]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _validate_input(self, X: Any) -> Table:
        """Convert `X` to a table with the fitted columns, in their order."""
        check_is_fitted(self)
        table = convert_to_table(X, min_samples=1, check_memory=False)
        if not table.has_names and len(table.names) != self.n_features_in_:
            raise ValueError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return align_columns(table, list(self.feature_names_in_))
