"""Updates of the cell bounds that are themselves latent.

An excess zero is a zero that occurs whatever the latent value, so its cell is unbounded. A cell
that is missing because it is low lies below a detection limit that varies between cells.
"""

from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.imputation.kernels import UNBOUNDED, Cells, Floats32

_MAX_LOG_RATE = 5.0  # The Poisson probability of a zero is negligible above it.


class ExcessZeros(NamedTuple):
    """The zero cells that may be excess zeros. Each array has one entry for each cell."""

    indices: Indices
    """Into the flattened matrices of `Cells`."""
    odds: Floats
    """The prior odds of an excess zero."""
    initial_probabilities: Floats

    def initialise_bounds(self, cells: Cells, rng: np.random.Generator) -> None:
        """Draw the initial excess zeros, and make their cells unbounded in place."""
        is_excess = rng.random(self.indices.size) < self.initial_probabilities
        cells.upper.put(self.indices[is_excess], UNBOUNDED)

    def draw_bounds(self, cells: Cells, values: Floats32, rng: np.random.Generator) -> None:
        """Redraw which zeros are excess zeros, given the latent `values`, in place."""
        latent, limits = values.take(self.indices), cells.observed.take(self.indices)
        likelihoods = np.where(
            cells.is_count[self.indices // values.shape[1]],
            np.exp(-np.exp(np.minimum(latent, _MAX_LOG_RATE))),
            latent <= limits,
        )
        is_excess = rng.random(self.indices.size) * (self.odds + likelihoods) < self.odds
        cells.upper.put(self.indices, np.where(is_excess, UNBOUNDED, limits))


class RandomLimits(NamedTuple):
    """The cells below a Gaussian detection limit. Each array has one entry for each cell."""

    indices: Indices
    """Into the flattened matrices of `Cells`."""
    means: Floats
    stds: Floats

    def draw_bounds(self, cells: Cells, values: Floats32, rng: np.random.Generator) -> None:
        """Take a Metropolis step on each limit, which must exceed its latent value, in place."""
        proposals = self.means + self.stds * rng.standard_normal(self.indices.size)
        is_accepted = proposals > values.take(self.indices)
        cells.upper.put(self.indices[is_accepted], proposals[is_accepted])
