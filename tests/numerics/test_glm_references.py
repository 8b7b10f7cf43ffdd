import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from rootscreen_plugin.numerics.glm import fit_logistic


@pytest.mark.parametrize("n_levels", [2, 4])
def test_fit_logistic_matches_scikit_learn(n_levels):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    X -= X.mean(axis=0)
    y = (X @ rng.normal(0, 0.6, (3, n_levels)) + rng.gumbel(size=(3000, n_levels))).argmax(axis=1)
    coefficients = LogisticRegression(tol=1e-8).fit(X, y).coef_
    expected = coefficients if n_levels == 2 else coefficients[1:] - coefficients[0]
    np.testing.assert_allclose(
        fit_logistic(X, np.eye(n_levels)[y][:, 1:]).coefficients.T, expected, atol=0.01
    )
