"""Recovery of read counts from proportions. `values` has shape (n_samples, n_taxa)."""

import numpy as np

from rootscreen_plugin.core.arrays import Floats

_MAX_RAREST_COUNT = 10  # With more reads in a sample's rarest taxon, its cells are nearly exact.
_MAX_TESTED_COUNT = 30  # Rounding in the file hides whether larger values are integers.
_TOLERANCE = 0.03  # reads
_MIN_TESTED_CELLS = 4  # per sample; fewer can be near integers by chance
# Zeros beside no smaller value show a unit far below one read, such as copies per gram.
_MIN_RESCALED_VALUE = 100


def is_integer_valued(values: Floats) -> bool:
    """Test whether every value that is not missing is an integer."""
    return not (np.abs(values - np.rint(values)) > 0).any()


def compute_min_detected(values: Floats) -> Floats:
    """Return each row's smallest positive value, or infinity, with shape (n_rows, 1)."""
    return np.asarray(np.where(values > 0, values, np.inf).min(axis=1, keepdims=True))


def recover_reads(values: Floats) -> Floats:
    """Recover the counts if most samples' small values are multiples of one read.

    Otherwise, return `values` unchanged, or as proportions if they are integers but not reads.
    """
    typical_minimum = np.median(compute_min_detected(values))
    if (has_integers := is_integer_valued(values)) and typical_minimum <= _MAX_RAREST_COUNT:
        return values
    multiples = values / compute_min_detected(values)
    rarest_counts = np.zeros(len(values))
    for count in range(_MAX_RAREST_COUNT, 0, -1):
        reads = count * multiples
        is_tested = (multiples > 1) & (reads < _MAX_TESTED_COUNT)
        has_fraction = (is_tested & (np.abs(reads - np.rint(reads)) > _TOLERANCE)).any(axis=1)
        rarest_counts[~has_fraction & (is_tested.sum(axis=1) >= _MIN_TESTED_CELLS)] = count
    if 2 * np.count_nonzero(rarest_counts) < len(values):
        is_rescaled = has_integers and typical_minimum > _MIN_RESCALED_VALUE and not values.all()
        return values / np.nanmax(values) if is_rescaled else values
    # Where the test is inconclusive, a sample with zeros is assumed to contain a single read.
    defaults = np.where((values == 0).any(axis=1), 1, _MAX_RAREST_COUNT)
    rarest_counts = np.where(rarest_counts > 0, rarest_counts, defaults)
    return np.asarray(np.rint(multiples * rarest_counts[:, None]))
