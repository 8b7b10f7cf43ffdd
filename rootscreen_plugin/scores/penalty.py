"""The penalty per edge, on the scale of a chi-squared statistic with one degree of freedom."""

import math

import numpy as np
from scipy.special import erfc

from rootscreen_plugin.core.arrays import Floats

MIN_PENALTY = 6.0  # One null pair in 70 exceeds it; below it, false edges outnumber weak ones.
# Adding a true edge removes one error and adding a false edge makes one, so the net gain is the
# number of added edges minus twice the number of false ones.
_FALSE_EDGE_COST = 2.0
_GAIN_MARGIN = 2.0  # required of the gain, both in Poisson standard deviations and in edges
_PENALTY_GRID_SIZE = 60  # steps of about 1/3; a finer grid changes nothing
_SKEWNESS_RANGE = (1e-6, 1.5)  # The formula divides by it, and values above 1.5 lose true edges.
_SEARCH_PENALTY_OFFSET = 5.0  # Tuned on simulations; a few false edges do not harm the search.


def compute_ebic_penalty(n_samples: int, n_variables: int) -> float:
    """Return the extended BIC penalty, log n + 3 log p, at which any false edge is rare.

    A null statistic exceeds a penalty c with probability below exp(-c/2), and there are p²/2 pairs.
    """
    return math.log(n_samples) + 3 * math.log(max(n_variables, 2))


def compute_search_penalty(n_samples: int, n_variables: int) -> float:
    """Return the lower penalty of the order search, where a missed edge loses order information.

    It is log n + log p. Above p = 150 it grows like the maximum of p null statistics, 2 log p.
    """
    log_p = math.log(n_variables)
    return math.log(n_samples) + max(log_p, 2 * log_p - _SEARCH_PENALTY_OFFSET, 1)


def correct_for_tails(statistics: Floats, tail_products: Floats, n_samples: int) -> Floats:
    """Return the chi-squared statistics with the same p-values as `statistics` under heavy tails.

    Null correlations between skewed or heavy-tailed variables are themselves skewed, by
    g = tail_products / √n, where `tail_products` holds the product of each pair's tail indices.
    They are approximated by a gamma distribution, which the Wilson-Hilferty transformation maps to
    a normal score: z = (6/g)((1 + g·t/2)^(1/3) - 1) + g/6, for t = √statistic.
    """
    skewness = np.clip(tail_products / math.sqrt(n_samples), *_SKEWNESS_RANGE)
    z_scores = 6 / skewness * (np.cbrt(1 + skewness * np.sqrt(statistics) / 2) - 1) + skewness / 6
    return np.asarray(z_scores**2)


def compute_adaptive_penalty(statistics: Floats, n_pairs: int, max_penalty: float) -> float:
    """Return the penalty, up to `max_penalty`, that minimises the expected number of wrong edges.

    A lower penalty adds edges, and the chi-squared tail gives the expected number of false ones
    among `n_pairs`. The penalty decreases only while the added edges significantly exceed twice
    that number, so it stays high on sparse graphs and is low where there are many weak edges.
    """
    penalties = np.linspace(max_penalty, min(MIN_PENALTY, max_penalty), _PENALTY_GRID_SIZE)
    weak = np.sort(statistics[(statistics > MIN_PENALTY) & (statistics <= max_penalty)])
    n_added = len(weak) - np.searchsorted(weak, penalties, side="right")
    p_values = erfc(np.sqrt(penalties / 2))
    n_null_pairs = max(n_pairs - np.count_nonzero(statistics > max_penalty), 0)
    n_false = n_null_pairs * (p_values - p_values[0])
    gains = n_added - _FALSE_EDGE_COST * n_false - _GAIN_MARGIN * np.sqrt(n_false)
    return float(penalties[np.argmax(gains)]) if gains.max() > _GAIN_MARGIN else max_penalty
