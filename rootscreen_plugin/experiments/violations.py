"""Simulated violations of the model, of the kinds that occur in real studies."""

from collections.abc import Callable
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rootscreen_plugin.core.arrays import Floats, Mask
from rootscreen_plugin.results.graph import EdgeFunction

VIOLATIONS = (
    "heavy-tails", "wild-rows", "wild-cells", "subjects", "batches", "hidden", "uneven", "unlogged",
    "nonlinear", "monotone", "confounded",
)  # fmt: skip
# Magnitudes are in standard deviations. They are common in studies, and yet large enough to ruin
# a fit without robust corrections.
_OUTLIER_ROW_FRACTION, _OUTLIER_ROW_STD = 0.01, 8.0
_OUTLIER_CELL_FRACTION, _OUTLIER_CELL_RANGE = 0.002, (8.0, 20.0)
_N_VISITS, _SUBJECT_STD, _AR_COEFFICIENT = 10, 1.2, 0.4
_N_BATCHES, _BATCH_STD = 5, 0.7
_N_FACTORS, _LOADING_DENSITY, _LOADING_STD = 3, 0.5, 0.7
_MAX_NOISE_STD_RATIO = 5.0
_VARIABLES_PER_CONFOUNDER, _CONFOUNDER_LOADING_RANGE = 5, (0.7, 1.2)

type _Shape = Callable[[Floats], Floats]
# Functions of a standardised cause. None is a linear edge.
_MONOTONE_SHAPES: list[_Shape | None] = [
    lambda z: np.tanh(2 * z),  # saturating
    lambda z: np.maximum(z, 0),  # threshold
]
_SHAPES: dict[str | None, list[_Shape | None]] = {
    "monotone": _MONOTONE_SHAPES,
    "nonlinear": [*_MONOTONE_SHAPES, lambda z: np.exp(-(z**2)), np.square, None],
}


class Violation:
    """A model violation in one simulation, applied to the noise terms and to the final values.

    Parameters
    ----------
    kind : str or None
        A value of `complication` in `simulate`. None changes nothing.
    n_variables, n_samples : int
    rng : numpy.random.Generator

    Attributes
    ----------
    metadata : DataFrame with n_samples rows
        The columns `subject` and `time`, or `batch`, or none, depending on `kind`.
    bidirected : ndarray of bool, shape (n_variables, n_variables)
        The pairs that share a confounder.
    """

    def __init__(
        self, kind: str | None, n_variables: int, n_samples: int, rng: np.random.Generator
    ) -> None:
        self._kind, self._rng = kind, rng
        self.bidirected: Mask = np.zeros((n_variables, n_variables), bool)
        self._confounding: dict[int, Floats] = {}
        self.metadata = pd.DataFrame(index=pd.RangeIndex(n_samples))
        if kind == "subjects":
            self.metadata["subject"], self.metadata["time"] = np.divmod(
                np.arange(n_samples), _N_VISITS
            )
        elif kind == "batches":
            self.metadata["batch"] = rng.integers(_N_BATCHES, size=n_samples)
        elif kind == "hidden":
            self._latent_factors = rng.standard_normal((_N_FACTORS, n_samples))
        elif kind == "confounded" and n_variables > 1:
            self._draw_confounders(n_variables, n_samples)

    def _draw_confounders(self, n_variables: int, n_samples: int) -> None:
        rng = self._rng
        for _ in range(max(n_variables // _VARIABLES_PER_CONFOUNDER, 1)):
            confounder = (rng.uniform, rng.laplace, rng.gumbel)[rng.integers(3)](size=n_samples)
            confounder = (confounder - confounder.mean()) / (confounder.std() or 1)
            children = rng.permutation(n_variables)[: rng.integers(2, 4)].tolist()
            loadings = draw_signed_uniform(_CONFOUNDER_LOADING_RANGE, (len(children),), rng)
            for child, loading in zip(children, loadings, strict=True):
                self._confounding[child] = self._confounding.get(child, 0) + loading * confounder
            for pair in permutations(children, 2):
                self.bidirected[pair] = True

    def draw_edge_function(self, cause: Floats) -> EdgeFunction | None:
        """Return a function with the variance of `cause` (n_samples,), or None for a line."""
        shapes = _SHAPES.get(self._kind)
        if not shapes or (shape := shapes[self._rng.integers(len(shapes))]) is None:
            return None
        centred, std = cause - cause.mean(), cause.std()
        knots, indices = np.unique(centred, return_inverse=True)
        values = shape(knots / (std or 1))
        sample_values = values[indices]
        if not sample_values.std():
            return None
        return EdgeFunction(knots, (values - sample_values.mean()) * std / sample_values.std())

    def perturb_noise(self, variable: int, noise: Floats, prediction: Floats) -> Floats:
        """Return one variable's noise under the violation, with mean 0 and variance 1.

        `noise` and `prediction`, the contribution of the parents, have shape (n_samples,).
        """
        rng, n_samples = self._rng, len(noise)
        perturbed = noise + self._confounding.get(variable, 0)
        if self._kind == "heavy-tails":
            is_student = rng.random() < 0.5
            perturbed = (
                rng.standard_t(2.5, n_samples) if is_student else rng.lognormal(size=n_samples)
            )
        elif self._kind == "subjects":
            subjects, visits = self.metadata[["subject", "time"]].to_numpy().T
            for visit in range(1, _N_VISITS):
                rows = np.flatnonzero(visits == visit)
                perturbed[rows] += _AR_COEFFICIENT * perturbed[rows - 1]
            perturbed += rng.normal(0, _SUBJECT_STD, subjects[-1] + 1)[subjects]
        elif self._kind == "hidden":
            loadings = rng.normal(0, _LOADING_STD, _N_FACTORS)
            loadings *= rng.random(_N_FACTORS) < _LOADING_DENSITY
            perturbed += loadings @ self._latent_factors
        elif self._kind == "uneven" and prediction.any():
            perturbed *= 1 + (_MAX_NOISE_STD_RATIO - 1) * prediction.argsort().argsort() / n_samples
        if np.array_equal(perturbed, noise):
            return noise
        return (perturbed - perturbed.mean()) / perturbed.std()

    def perturb_values(self, values: Floats) -> Floats:
        """Return the observed values (n_variables, n_samples). May overwrite the true `values`."""
        if self._kind is None:
            return values
        rng, (n_variables, n_samples) = self._rng, values.shape
        std = values.std(axis=1, keepdims=True)
        if self._kind == "wild-rows":
            rows = rng.choice(n_samples, round(_OUTLIER_ROW_FRACTION * n_samples), replace=False)
            values[:, rows] = std * rng.normal(0, _OUTLIER_ROW_STD, (n_variables, len(rows)))
        elif self._kind == "wild-cells":
            outliers = std * draw_signed_uniform(_OUTLIER_CELL_RANGE, values.shape, rng)
            values = np.where(rng.random(values.shape) < _OUTLIER_CELL_FRACTION, outliers, values)
        elif self._kind == "batches":
            batch_effects = rng.normal(0, _BATCH_STD, (n_variables, _N_BATCHES))
            values += std * batch_effects[:, self.metadata["batch"]]
        return np.exp(values) if self._kind == "unlogged" else values


def draw_signed_uniform(
    magnitude_range: tuple[float, float], shape: tuple[int, ...], rng: np.random.Generator
) -> Floats:
    """Draw values with a uniform magnitude in `magnitude_range` and a random sign."""
    return np.asarray(rng.uniform(*magnitude_range, shape) * rng.choice([-1, 1], shape))


def draw_reads(
    logs: ArrayLike,
    depths: tuple[float, float] = (1e4, 1e5),
    spread: float = 0.0,
    seed: int | np.random.Generator | None = None,
) -> pd.DataFrame:
    """Draw multinomial sequencing counts from log abundances.

    Parameters
    ----------
    logs : array-like or DataFrame of shape (n_samples, n_taxa)
        The log abundances.
    depths : (float, float)
        The range of the total reads per sample, which are log-uniform.
    spread : float
        The standard deviation of a random offset to each taxon's log abundance. A larger value
        gives more zeros.
    seed : int or numpy.random.Generator, optional

    Returns
    -------
    DataFrame of shape (n_samples, n_taxa)
        The counts, with the labels of `logs`.
    """
    rng, frame = np.random.default_rng(seed), pd.DataFrame(logs)  # type: ignore[arg-type]
    totals = np.exp(rng.uniform(np.log(depths[0]), np.log(depths[1]), len(frame))).astype(int)
    abundances = np.exp(frame.to_numpy() + (rng.normal(0, spread, frame.shape[1]) if spread else 0))
    counts = rng.multinomial(totals, abundances / abundances.sum(axis=1, keepdims=True))
    return pd.DataFrame(counts, frame.index, frame.columns)
