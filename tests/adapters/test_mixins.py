"""Behaviour that the adapters of both hosts share."""

import importlib
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from helpers.datasets import METHODS, make_chain
from rootscreen_plugin import (
    Knowledge,
    RootScreenLiNGAM,
    evaluate,
    register,
    simulate,
    unregister,
)


@pytest.fixture(
    params=[
        ("lingam", "lingam", "lingam"),
        ("causallearn", "causallearn.search.FCMBased.lingam", "causal-learn"),
    ],
    ids=["lingam", "causallearn"],
)
def modules(request):
    """The host's module and the adapter's module, for each host."""
    adapter, host, extra = request.param
    return SimpleNamespace(
        host=pytest.importorskip(host, reason=f"requires the extra rootscreen[{extra}]"),
        adapter=importlib.import_module(f"rootscreen_adapters.{adapter}"),
    )


@pytest.mark.parametrize("method", METHODS)
def test_adapter_subclasses_host_and_matches_estimator(modules, method):
    X = simulate("random", 12, 500, seed=0).data
    model = modules.adapter.DirectLiNGAM(method=method)
    assert isinstance(model, modules.host.DirectLiNGAM)
    assert model.causal_order_ is None
    model, estimator = pickle.loads(pickle.dumps(model.fit(X))), RootScreenLiNGAM(method).fit(X)
    assert model.causal_order_ == estimator.causal_order_
    np.testing.assert_array_equal(model.adjacency_matrix_, estimator.adjacency_matrix_)


@pytest.mark.parametrize(
    "options", [{"measure": "kernal"}, {"measure": "rootscreen"}, {"method": "pwling"}]
)
def test_constructor_lists_valid_values_for_unknown_option(modules, options):
    with pytest.raises(ValueError, match="Valid values: '(pwling|rootscreen)'"):
        modules.adapter.DirectLiNGAM(**options)


def test_fit_with_kernel_measure_matches_host(modules):
    X = make_chain(60)
    model = modules.adapter.DirectLiNGAM(0, measure="kernel").fit(X)
    np.testing.assert_array_equal(
        model.adjacency_matrix_,
        modules.host.DirectLiNGAM(measure="kernel").fit(X).adjacency_matrix_,
    )
    assert model.bootstrap(X, 2).adjacency_matrices_.shape == (2, 4, 4)
    knowledge = modules.adapter.DirectLiNGAM(
        prior_knowledge=Knowledge(roots=["d"]), measure="kernel"
    )
    assert knowledge.fit(X).causal_order_[0] == knowledge.fit(X).causal_order_[0] == 0


def test_bootstrap_returns_seeded_host_result_without_modifying_model(modules):
    X = make_chain()
    model = modules.adapter.DirectLiNGAM(random_state=3).fit(X)
    fitted_matrix = model.adjacency_matrix_.copy()
    result = model.bootstrap(X, 10)
    assert type(result) is modules.host.BootstrapResult
    np.testing.assert_array_equal(model.adjacency_matrix_, fitted_matrix)
    np.testing.assert_array_equal(
        result.adjacency_matrices_,
        modules.adapter.DirectLiNGAM(3, n_jobs=1).bootstrap(X, 10).adjacency_matrices_,
    )
    assert result.get_probabilities(0.1)[2, 3] == 1
    assert result.total_effects_[:, 0, 3].std() > 0.005
    assert result.get_paths(3, 0)["path"][0] == [3, 2, 1, 0]


def test_total_effect_and_p_values_in_small_units(modules):
    X = make_chain() * 1e-6
    model = modules.adapter.DirectLiNGAM().fit(X)
    assert model.estimate_total_effect(X, 3, 1) == pytest.approx(0.64, abs=0.1)
    assert model.get_error_independence_p_values(X)[np.triu_indices(4, 1)].min() > 0.001


@pytest.mark.parametrize(
    ("name", "options"),
    [("VARLiNGAM", {"lags": 1}), ("VARMALiNGAM", {"order": (1, 1), "max_iter": 3})],
)
def test_adapter_inside_host_time_series_models(modules, name, options):
    X = make_chain(300).to_numpy()[:, 1:].copy()
    for step in range(1, len(X)):
        X[step] += 0.4 * X[step - 1]
    inner_model = modules.adapter.DirectLiNGAM()
    model = getattr(modules.host, name)(lingam_model=inner_model, criterion=None, **options).fit(X)
    assert model.causal_order_ == inner_model.causal_order_ == [2, 1, 0]


@pytest.mark.parametrize("method", METHODS)
def test_multi_group_fits_common_order_and_separate_edges(modules, method):
    first, second = make_chain(), make_chain(600, seed=1)
    second["d"] -= 0.8 * second["c"]
    groups = [first, second[list("abcd")]]
    model = modules.adapter.MultiGroupDirectLiNGAM(0, method=method).fit(groups)
    assert isinstance(model, modules.host.MultiGroupDirectLiNGAM)
    assert model.causal_order_ == [3, 2, 1, 0]
    assert [matrix[0, 1] != 0 for matrix in model.adjacency_matrices_] == [True, False]
    assert [type(result) for result in model.bootstrap(groups, 3)] == [
        modules.host.BootstrapResult
    ] * 2
    assert model.get_error_independence_p_values(groups).shape == (2, 4, 4)
    with pytest.raises(ValueError, match="at least two"):
        model.fit([first])


@pytest.mark.parametrize(("n_variables", "n_samples"), [(30, 150), (200, 2000)])
def test_multi_group_is_accurate_with_pooled_groups(modules, n_variables, n_samples):
    truth = simulate("random", n_variables, 3 * n_samples, errors="mixed", seed=0)
    model = modules.adapter.MultiGroupDirectLiNGAM().fit(np.split(truth.data.to_numpy(), 3))
    assert min(evaluate(truth, matrix).f1 for matrix in model.adjacency_matrices_) > 0.93


def test_constructor_copies_prior_knowledge(modules):
    knowledge = np.full((4, 4), -1)
    knowledge[0] = 0
    adapted = modules.adapter.DirectLiNGAM(prior_knowledge=knowledge, method="directlingam")
    reference = modules.host.DirectLiNGAM(prior_knowledge=knowledge)
    knowledge[:] = -1
    assert adapted.fit(make_chain()).causal_order_ == list(
        reference.fit(make_chain()).causal_order_
    )
    assert adapted.causal_order_[0] == 0


@pytest.mark.parametrize("names", ["wxyz", "abcz"])
def test_multi_group_matches_different_names_by_index(modules, names):
    groups = [make_chain(), make_chain(seed=1).set_axis(list(names), axis=1)]
    adapted = modules.adapter.MultiGroupDirectLiNGAM(method="directlingam").fit(groups)
    reference = modules.host.MultiGroupDirectLiNGAM().fit(groups)
    assert adapted.causal_order_ == list(reference.causal_order_)
    assert adapted.estimate_total_effect(groups, 3, 2) == pytest.approx([0.8, 0.8], abs=0.1)


def test_register_adds_method_until_undone(modules):
    host_class, constructor = modules.host.DirectLiNGAM, modules.host.DirectLiNGAM.__init__
    with register():
        assert type(host_class()) is host_class
        model = host_class(random_state=1, method="rootscreen")
        assert type(model) is modules.adapter.DirectLiNGAM
        assert (
            type(modules.host.MultiGroupDirectLiNGAM(method="directlingam"))
            is modules.adapter.MultiGroupDirectLiNGAM
        )
        with register(default="rootscreen-once"):
            assert host_class().method == "rootscreen-once"
        assert type(host_class()) is host_class
    assert host_class.__init__ is constructor
    assert model.fit(make_chain()).causal_order_ == [3, 2, 1, 0]
    with pytest.raises(TypeError):
        host_class(method="rootscreen")


def test_registrations_end_in_any_order(modules):
    constructor = modules.host.DirectLiNGAM.__init__
    first, _, _ = register(), register(default="directlingam"), register()
    first.undo()
    assert modules.host.DirectLiNGAM(method="rootscreen").method == "rootscreen"
    unregister()
    assert modules.host.DirectLiNGAM.__init__ is constructor
