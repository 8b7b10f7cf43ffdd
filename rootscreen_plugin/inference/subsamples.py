"""The resamples of stability selection: complementary subsamples of whole units."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Indices, Mask
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.units import get_resampling_units
from rootscreen_plugin.preprocessing.canonical import compute_canonical_order

MIN_UNITS = 10  # Fewer units have too few distinct subsamples to measure stability.
# Half of a small or wide table would measure the limits of the search, not the stability of edges.
_MIN_ROWS, _MIN_ROWS_PER_VARIABLE, _MAX_FRACTION = 30, 1.5, 0.8
# If the effective sample size is far below the row count, more rows only repeat the same bias. A
# subsample then has this many rows per effective sample, or the sufficient count if that is more.
_ROWS_PER_EFFECTIVE_SAMPLE, _SUFFICIENT_ROWS = 8, 500


@dataclass(frozen=True)
class SubsampleSplitter:
    """Draws whole units without replacement, stratified by group.

    Attributes
    ----------
    units : ndarray of shape (n_rows,)
        The unit of each row. The numbering does not depend on the order of the rows.
    strata : ndarray of shape (n_units,)
        The stratum of each unit. Units that occur in the same groups share one.
    fraction : float
        The fraction of the units in each subsample.
    """

    units: Indices
    strata: Indices
    fraction: float

    @classmethod
    def from_tables(
        cls, table: Table, group_tables: list[Table], ess_ratio: float, *, fits_wide: bool
    ) -> Self:
        """Create the splitter of the preprocessed `table`, whose groups are `group_tables`.

        `ess_ratio` is the largest effective sample size per row of any group. Without `fits_wide`,
        a subsample keeps more rows than there are variables.
        """
        rows = compute_canonical_order(table.values, table.names)[0]
        units = np.empty(len(rows), np.int64)
        units[rows] = pd.factorize(get_resampling_units(table)[rows])[0]
        column = table.design.group
        levels = pd.factorize(table.samples[column].astype(str), sort=True)[0] if column else 0
        memberships = np.zeros(units.max() + 1, np.int64)  # one bit for each group
        np.bitwise_or.at(memberships, units, 1 << levels)
        strata = np.unique(memberships, return_inverse=True)[1]

        n_variables = len(group_tables[0].names)
        n_samples = min(group.n_samples for group in group_tables)
        min_rows = max(_MIN_ROWS, _MIN_ROWS_PER_VARIABLE * n_variables)
        useful_fraction = max(_ROWS_PER_EFFECTIVE_SAMPLE * ess_ratio, _SUFFICIENT_ROWS / n_samples)
        fraction = float(np.clip(min_rows / n_samples, min(0.5, useful_fraction), _MAX_FRACTION))
        if not fits_wide:
            dof = min(group.n_samples - group.adjustment_dof for group in group_tables)
            fraction = max(fraction, (n_variables + 0.5) / dof)
        return cls(units, strata, fraction)

    def draw_row_mask(self, seed: int, *, is_complement: bool) -> Mask:
        """Draw one side of a random split. At a `fraction` of 0.5 the sides cover all units."""
        keys = pd.Series(np.random.default_rng(seed).random(len(self.strata)))
        ranks = keys.groupby(self.strata).rank(ascending=not is_complement).to_numpy()
        is_drawn = ranks <= np.ceil(self.fraction * np.bincount(self.strata))[self.strata]
        return np.asarray(is_drawn[self.units])

    @property
    def std_correction(self) -> float:
        """The factor from an estimate's standard deviation over subsamples to its standard error.

        On a fraction f of the units, an estimate varies around the estimate on all units with
        (1 − f) / f times the variance of the latter. So exact halves need no correction.
        """
        return float(np.sqrt(self.fraction / (1 - self.fraction)))
