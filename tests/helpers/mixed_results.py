"""A cached analysis with every type of edge."""

import warnings
from functools import cache

import numpy as np
import pandas as pd

from helpers.analyses import run_analysis


def make_mixed_table(n_samples=600):
    """dose -> curve is nonlinear, dose -> line linear, left <-> right, and first - second."""
    rng = np.random.default_rng(0)
    dose, curve, line = rng.uniform(-1, 1, (3, n_samples))
    hidden, left, right = rng.exponential(size=(3, n_samples)) - 1
    first, second = rng.normal(size=(2, n_samples)).cumsum(axis=0)
    columns = {"dose": dose, "curve": 3 * dose**2 + curve, "line": dose + line}
    columns |= {"left": hidden + left, "right": hidden + right}
    return pd.DataFrame(columns | {"first": first, "second": second})


@cache
def analyse_mixed_graph():
    table = make_mixed_table()
    age = np.random.default_rng(1).uniform(20, 70, len(table))
    with warnings.catch_warnings(action="ignore"):
        return run_analysis(table.assign(age=age, line=table["line"] + age / 20), covariates="age")
