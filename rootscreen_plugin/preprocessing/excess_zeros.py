"""Estimation of the rate of zeros that occur whatever a taxon's abundance.

Only a taxon that seldom has one or two reads shows whether its zeros exceed those of sampling. Such
zeros are either technical, and independent of all other data, or true absences, which the other
taxa or the design predict. Only the first kind is modelled as missing.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtrc, chdtrc, ndtri

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.messages import format_percent
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.preprocessing.libraries import get_libraries
from rootscreen_plugin.preprocessing.reads import compute_min_detected, is_integer_valued

_MAX_LOW_COUNT = 2.5  # reads; for proportions, multiples of the sample's smallest value
# Sampling gives about as many zeros as low counts, even with a heavy lower tail.
_MIN_ZERO_RATIO, _MIN_ZERO_COUNT = 4, 2
# In negative binomial reads of size 0.5: the fraction of the taxa that reach that ratio by chance,
# and a bound on the fraction of zeros among the counts below 3.
_CHANCE_EXCESS_RATE, _MAX_SAMPLING_ZERO_FRACTION = 0.2, 2 / 3
_MAX_LOW_FRACTION = 0.05  # of the non-zero cells, in a taxon whose excess can be estimated
_MIN_RATE = 0.001  # Fewer excess zeros are left to the outlier correction.
_SIGNIFICANCE_LEVEL = 0.01  # for each taxon's tests of independence
_MAX_INFLATION = 1.5  # of the mean χ² over all other variables, beyond its sampling error


def estimate_excess_zeros(table: Table) -> Table:
    """Set `excess_zero_rate` for the taxa of each library that has zeros at random."""
    for name, taxa in get_libraries(table).items():
        rates = _estimate_rates(table, taxa)
        if not rates.any():
            continue
        for rate in np.unique(rates):
            table = table.update_variables(taxa[rates == rate], excess_zero_rate=float(rate))
        table = table.add_note(
            f"Modelled excess zeros, in {format_percent(rates.mean())} of the cells"
            f"{f' of {name}' if name else ''}: they occur in abundant taxa, independently of the "
            "other variables, so they count as missing.",
            code="excess-zeros",
        )
    return table


def _estimate_rates(table: Table, taxa: Indices) -> Floats:
    values, rates = table.values[:, taxa], np.zeros(len(taxa))
    reads = values if is_integer_valued(values) else values / compute_min_detected(values)
    zero_counts, positive_counts = (reads == 0).sum(axis=0), (reads > 0).sum(axis=0)
    low_counts = (reads < _MAX_LOW_COUNT).sum(axis=0) - zero_counts
    has_excess = zero_counts >= np.maximum(_MIN_ZERO_RATIO * low_counts, _MIN_ZERO_COUNT)
    is_abundant = low_counts <= _MAX_LOW_FRACTION * positive_counts
    if not (candidates := np.flatnonzero(has_excess & is_abundant)).size:
        return rates
    # Either many taxa have an excess, or one has more than chance gives in any taxon.
    if bdtrc(len(candidates) - 1, is_abundant.sum(), _CHANCE_EXCESS_RATE) > _SIGNIFICANCE_LEVEL:
        p_values = bdtrc(zero_counts - 1, zero_counts + low_counts, _MAX_SAMPLING_ZERO_FRACTION)
        if p_values[candidates].min() > _SIGNIFICANCE_LEVEL / len(taxa):
            return rates
    is_predictable = _test_dependence(table, taxa, candidates)
    if is_predictable.mean() >= 0.5:
        return rates
    excess = np.maximum(zero_counts - low_counts, 0) / (zero_counts + positive_counts)
    excess[candidates[is_predictable]] = 0
    # The median is 0 unless excess zeros are a property of the whole library.
    rates[:] = np.median(excess[is_abundant])
    if rates[0] < _MIN_RATE and is_predictable.any():
        return np.zeros(len(taxa))
    rates[candidates] = np.maximum(rates[candidates], excess[candidates])
    return rates * (rates.mean() >= _MIN_RATE)


def _test_dependence(table: Table, taxa: Indices, candidates: Indices) -> Mask:
    """Test whether the zeros of each of `taxa[candidates]` depend on a variable or the design."""
    values = table.values[:, taxa]
    logs = pd.DataFrame(np.log(np.where(values > 0, values, np.nan)))
    logs -= logs.mean()
    offsets = logs.mean(axis=1)  # Zeros do not enter, so one taxon's zeros do not shift the others.
    predictors = pd.DataFrame(table.values, dtype=float, copy=True)
    predictors[taxa] = logs.sub(offsets, axis=0).mask(values == 0, -np.inf).to_numpy()
    ranks = pd.concat([predictors, offsets], axis=1).rank()
    scores = ((ranks - ranks.mean()) / ranks.std()).fillna(0).to_numpy()
    indicators = (values[:, candidates] == 0).astype(float)
    indicators = (indicators - indicators.mean(axis=0)) / indicators.std(axis=0)
    statistics = (indicators.T @ scores) ** 2 / table.n_samples
    statistics[np.arange(len(candidates)), taxa[candidates]] = 0
    n_tests = ranks.shape[1]
    is_dependent = statistics.max(axis=1) > ndtri(_SIGNIFICANCE_LEVEL / 2 / n_tests) ** 2
    is_dependent |= statistics.mean(axis=1) > _MAX_INFLATION + 3 * np.sqrt(2 / n_tests)
    design = table.design
    for name in filter(None, (design.subject, design.group, *design.batches)):
        strata = pd.DataFrame(indicators).groupby(pd.factorize(table.samples[name])[0])
        between = strata.size().to_numpy() @ strata.mean().to_numpy() ** 2
        is_dependent |= chdtrc(strata.ngroups - 1, between) < _SIGNIFICANCE_LEVEL
    return np.asarray(is_dependent)
