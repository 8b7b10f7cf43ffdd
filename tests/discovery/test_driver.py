"""Fits of degenerate tables, which causal-learn and lingam mishandle."""

import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from helpers.datasets import CHAIN_EDGES, METHODS, get_edge_set, make_chain, run_python
from rootscreen_plugin import Knowledge, RootScreenLiNGAM, RootScreenWarning, screen_roots, simulate

every_method = pytest.mark.parametrize("method", METHODS)


def fit_without_warnings(X, method="rootscreen", **parameters):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return RootScreenLiNGAM(method, **parameters).fit(X)


@every_method
@pytest.mark.parametrize("value", [0.0, 0.1, 1e300])
def test_fit_isolates_constant_column(method, value):
    with pytest.warns(RootScreenWarning, match="Constant.*flat"):
        model = RootScreenLiNGAM(method).fit(make_chain().assign(flat=value))
    np.testing.assert_allclose(
        model.adjacency_matrix_[:4, :4],
        fit_without_warnings(make_chain(), method).adjacency_matrix_,
    )
    assert get_edge_set(model) == CHAIN_EDGES


@every_method
@pytest.mark.parametrize("formula", ["b", "-3 * b + 1", "a + c", "a + b", "b - d"])
def test_fit_makes_determined_column_a_sink(method, formula):
    with pytest.warns(RootScreenWarning, match="not used as parents: extra"):
        model = RootScreenLiNGAM(method).fit(
            make_chain().assign(extra=lambda data: data.eval(formula))
        )
    assert get_edge_set(model) == CHAIN_EDGES | {
        (name, "extra") for name in "abcd" if name in formula
    }


def test_fit_detects_determined_column_stored_first():
    data = make_chain().assign(extra=lambda data: data["a"] + data["d"]).iloc[:, ::-1]
    with pytest.warns(RootScreenWarning, match="not used as parents: extra"):
        assert get_edge_set(RootScreenLiNGAM().fit(data.astype("float32"))) > CHAIN_EDGES


@pytest.mark.parametrize(
    ("graph", "n_variables", "n_samples"),
    [("hub-causes", 80, 60), ("random", 100, 2000), ("random", 300, 5000)],
)
@pytest.mark.parametrize("formula", ["x1", "x1 + x2"])
def test_fit_detects_determined_column_in_wide_or_nearly_singular_table(
    graph, n_variables, n_samples, formula
):
    data = simulate(graph, n_variables, n_samples, seed=0).data
    with pytest.warns(RootScreenWarning, match="not used as parents: extra"):
        model = RootScreenLiNGAM().fit(data.assign(extra=data.eval(formula)))
    assert {edge for edge in get_edge_set(model) if edge[1] != "extra"} == get_edge_set(
        RootScreenLiNGAM().fit(data)
    )


@pytest.mark.parametrize("n_variables", [100, 140, 180, 300, 500])
def test_fit_does_not_warn_on_nearly_singular_table(n_variables):
    assert (
        len(
            fit_without_warnings(
                simulate("random", n_variables, 5000, seed=n_variables).data
            ).edges()
        )
        > n_variables
    )


@pytest.mark.parametrize("n_samples", [15, 500])
@pytest.mark.parametrize("closure", ["clr", "proportions", "rounded"])
def test_fit_rejects_compositional_table(closure, n_samples):
    X = np.random.default_rng(0).lognormal(size=(n_samples, 20))
    proportions = X / X.sum(axis=1, keepdims=True)
    table = {
        "clr": np.log(X) - np.log(X).mean(axis=1, keepdims=True),
        "proportions": proportions,
        "rounded": proportions.round(4),
    }
    with pytest.raises(ValueError, match="compositional.*--counts"):
        RootScreenLiNGAM().fit(table[closure])


def test_fit_rejects_compositional_block():
    X = np.random.default_rng(0).uniform(size=(1000, 20))
    with pytest.raises(ValueError, match="compositional"):
        RootScreenLiNGAM().fit(
            np.hstack([make_chain(seed=1), (X - X.mean(axis=1, keepdims=True)).round(4)])
        )


@every_method
@pytest.mark.parametrize("dtype", ["int16", "int64", "float32", "Int64", "object", "str"])
def test_fit_is_invariant_to_dtype(method, dtype):
    data = (make_chain() * 20).round().astype(int)
    np.testing.assert_array_equal(
        fit_without_warnings(data.astype(dtype), method).adjacency_matrix_,
        fit_without_warnings(data.astype(float), method).adjacency_matrix_,
    )


@every_method
@pytest.mark.parametrize(
    ("units", "shift"), [(1e-4, 0), (1e-170, 0), (1e160, 0), ([1e-9, 1, 1e12, 5], 0), (1, 1e7)]
)
def test_fit_is_equivariant_to_units(method, units, shift):
    units = np.ones(4) * units
    expected = fit_without_warnings(make_chain(), method).adjacency_matrix_ * (
        units[:, None] / units
    )
    np.testing.assert_allclose(
        fit_without_warnings(make_chain() * units + shift, method).adjacency_matrix_,
        expected,
        rtol=1e-6,
    )


@pytest.mark.parametrize("n_samples", [1000, 600_000])
def test_fit_is_robust_to_extreme_outlier(n_samples):
    data = make_chain(n_samples)
    data.loc[5, "c"] = 1e9
    with pytest.warns(RootScreenWarning, match="outlier.*: c"):
        assert np.isfinite(screen_roots(data).scores).all()
    assert get_edge_set(fit_without_warnings(data)) == CHAIN_EDGES


@pytest.mark.parametrize(
    ("cell", "kind"),
    [(np.nan, "missing"), (None, "missing"), (np.inf, "infinite"), ("n_samples.d.", "text")],
)
def test_fit_names_and_counts_invalid_cells(cell, kind):
    data = make_chain().astype(object)
    data.loc[[3, 4], "b"] = cell
    with pytest.raises(ValueError, match=rf"{kind}.* b \(2"):
        RootScreenLiNGAM().fit(data)


def test_fit_with_fewer_rows_than_columns():
    X = np.random.default_rng(0).uniform(size=(15, 20))
    assert sorted(RootScreenLiNGAM().fit(X).causal_order_) == list(range(20))
    assert np.isfinite(screen_roots(X).scores).all()
    for model in (
        RootScreenLiNGAM("directlingam"),
        RootScreenLiNGAM("rootscreen-once"),
        RootScreenLiNGAM(pruning="adaptive_lasso"),
    ):
        with pytest.raises(ValueError, match="more distinct samples than variables"):
            model.fit(X)


@every_method
def test_fit_with_minimal_shapes(method):
    assert fit_without_warnings(make_chain()[["a"]], method).causal_order_ == [0]
    assert get_edge_set(fit_without_warnings(make_chain()[["b", "a"]], method)) == {("a", "b")}
    with pytest.raises(ValueError, match="1 sample"):
        RootScreenLiNGAM(method).fit(make_chain().head(1))


@every_method
@pytest.mark.parametrize("n_samples", [1000, 20_000])
def test_fit_warns_of_gaussian_errors(method, n_samples):
    with pytest.warns(RootScreenWarning, match="d, c, b, a look Gaussian.*not identifiable"):
        RootScreenLiNGAM(method).fit(make_chain(n_samples, noise="gaussian"))


@every_method
@pytest.mark.parametrize("kind", ["binary", "zeros"])
def test_fit_warns_of_binary_or_mostly_zero_column(method, kind):
    rng = np.random.default_rng(1)
    group = (rng.random(1000) < 0.4) * (1 if kind == "binary" else rng.uniform(1, 2, 1000))
    data = make_chain().assign(group=group, d=lambda data: data["d"] + group)
    with pytest.warns(RootScreenWarning, match="binary or mostly zero.*: group"):
        RootScreenLiNGAM(method).fit(data)
    declared = fit_without_warnings(data, method, prior_knowledge=Knowledge(roots=["group"]))
    assert get_edge_set(declared) == CHAIN_EDGES | {("group", "d")}


def test_fit_deduplicates_names():
    model = fit_without_warnings(make_chain().set_axis(["x", "x", "x.1", "x"], axis=1))
    assert list(model.to_networkx()) == ["x", "x.2", "x.1", "x.3"]


def test_fit_does_not_modify_input():
    X = np.asfortranarray(make_chain())
    X.flags.writeable = False
    fit_without_warnings(X)
    np.testing.assert_array_equal(X, make_chain())


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    arrays(np.int8, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.integers(-2, 3)),
    st.sampled_from(METHODS),
)
def test_fit_returns_dag_or_raises_on_any_small_table(X, method):
    try:
        model = RootScreenLiNGAM(method).fit(X)
    except ValueError as error:
        assert any(reason in str(error) for reason in ("sample", "compositional"))  # noqa: PT017
        return
    order = model.causal_order_
    assert sorted(order) == list(range(X.shape[1]))
    assert np.isfinite(model.adjacency_matrix_).all()
    assert not np.triu(model.adjacency_matrix_[np.ix_(order, order)]).any()
    assert len(model.diagnose(X).edges) == len(model.edges())


def test_fit_reports_memory_needed_by_oversized_table():
    with pytest.raises(MemoryError, match="needs about 44,000"):
        RootScreenLiNGAM().fit(np.broadcast_to(1.0, (10, 1_000_000)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS, which only Linux enforces")
def test_fit_respects_address_space_limit():
    script = """
import resource, numpy, psutil
from rootscreen_plugin import RootScreenLiNGAM
cap = psutil.Process().memory_info().vms + 10**9
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    RootScreenLiNGAM().fit(numpy.random.default_rng(0).random((100, 5000)))
except MemoryError as error:
    print(error)
"""
    assert "needs about 1.1 GB of memory, and 1.0 GB is available" in run_python("-c", script)


def test_fit_rejects_date_column():
    with pytest.raises(ValueError, match="text.*day"):
        RootScreenLiNGAM().fit(make_chain().assign(day=pd.date_range("2020", periods=1000)))
