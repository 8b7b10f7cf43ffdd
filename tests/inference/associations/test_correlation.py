import numpy as np
import pytest
from scipy import stats

from rootscreen_plugin.core.sparse import encode_one_hot
from rootscreen_plugin.inference.associations.correlation import (
    Residuals,
    RowDependence,
    combine_p_values,
    compute_pair_tests,
)


def correlate_columns(first, second, strata=None):
    """Test all pairs after centring the observed cells within `strata`."""
    strata = np.zeros(len(first), int) if strata is None else strata
    residuals = []
    for values in first, second:
        means = np.array([np.nanmean(values[strata == k], axis=0) for k in np.unique(strata)])
        centred = values - means[strata]
        dof = len(values) - len(means)
        residuals.append(Residuals(np.nan_to_num(centred), ~np.isnan(centred), dof))
    return compute_pair_tests(*residuals, RowDependence(encode_one_hot(strata).T, []))


def test_pair_tests_match_complete_case_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    y = 0.2 * x + rng.normal(size=x.shape)
    x[rng.random(x.shape) < 0.1], y[rng.random(y.shape) < 0.3] = np.nan, np.nan
    tests = correlate_columns(x, y)
    for i, j in np.ndindex(2, 2):
        is_complete = ~np.isnan(x[:, i] + y[:, j])
        expected = stats.linregress(x[is_complete, i], y[is_complete, j])
        assert tests.slopes[i, j] == pytest.approx(expected.slope)
        assert tests.std_errors[i, j] == pytest.approx(expected.stderr)
        assert tests.p_values[i, j] == pytest.approx(expected.pvalue, rel=0.1)


@pytest.mark.parametrize("kind", ["sparse", "heavy-tailed", "heteroscedastic"])
def test_pair_tests_are_calibrated_in_the_tail(kind):
    rng, strata = np.random.default_rng(0), np.arange(120) // 20
    shape = 2, len(strata), 300
    x, y = {
        "sparse": (rng.random(shape) < 0.08) * rng.uniform(1, 2, shape),
        "heavy-tailed": rng.standard_t(3, shape),
        "heteroscedastic": rng.normal(size=shape) * np.where(strata == 0, 5, 1)[:, None],
    }[kind]
    p_values = correlate_columns(x, y, strata).p_values
    assert np.mean(p_values < 1e-4) <= 2e-4
    assert 0.015 <= np.mean(p_values < 0.05) <= 0.06


def test_pair_tests_give_nan_for_constant_column():
    x = np.random.default_rng(0).normal(size=(30, 1))
    assert np.isnan(correlate_columns(x, np.ones((30, 1)))).all()


def test_combine_p_values_follows_simes_and_ignores_nan():
    p_values = np.array([[0.01, 0.04, 0.3, np.nan], [0.5, 0.05, np.nan, np.nan]])
    np.testing.assert_allclose(combine_p_values(p_values), [0.02, 0.05, 0.3, np.nan])
