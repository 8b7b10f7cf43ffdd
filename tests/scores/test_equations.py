import numpy as np
import pandas as pd
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from rootscreen_plugin.core.table import Table
from rootscreen_plugin.scores.equations import Equations


@given(st.integers(0, 10**6))
def test_estimate_each_matches_statsmodels(seed):
    rng = np.random.default_rng(seed)
    values = rng.laplace(size=(60, 8)) @ rng.normal(size=(8, 8)) * rng.lognormal(0, 2, 8)
    table = Table.from_array(values, list("abcdefgh")).update_variables([0], role="covariate")
    causes = {node: rng.permutation(node)[: rng.integers(1, 4)] for node in range(2, 8)}
    estimates = Equations(table).estimate_each(causes)
    assert list(estimates) == list(causes)
    for node, columns in causes.items():
        regressors = sm.add_constant(pd.DataFrame(values)[list(dict.fromkeys([*columns, 0]))])
        fit = sm.OLS(values[:, node], regressors).fit()
        coefficients, variances, _ = estimates[node]
        np.testing.assert_allclose(coefficients[:, 0], fit.params[columns], rtol=1e-6)
        assert (variances[:, 0] >= (1 - 1e-6) * fit.bse[columns] ** 2).all()
        alone = Equations(table).estimate_coefficients(node, columns)
        np.testing.assert_allclose(estimates[node], alone, rtol=1e-6)
