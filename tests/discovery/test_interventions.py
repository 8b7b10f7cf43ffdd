"""Fits of perturbation experiments, and the intervention score against least squares."""

import numpy as np
import pandas as pd
import pytest

from helpers.analyses import run_analysis
from helpers.datasets import get_edge_set, sequence_reads
from rootscreen_plugin import RootScreenLiNGAM, evaluate, simulate_interventions
from rootscreen_plugin.core.interventions import Interventions
from rootscreen_plugin.numerics.shifts import estimate_shifts
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.scores.interventions import InterventionScore, PerturbedData


def simulate_experiment(kind="knockout", **options):
    sizes = {"n_controls": 200, "n_targets": 12, "n_replicates": 20, "seed": 0}
    return simulate_interventions(kind, 12, **sizes | options)


def fit_experiment(truth, **options):
    return run_analysis(truth.data.join(truth.samples), interventions="target", **options)


def get_note_codes(result):
    return {note.code for note in result.notes}


def test_equation_equals_least_squares_on_unperturbed_rows():
    rng = np.random.default_rng(0)
    values, is_perturbed = rng.standard_normal((3, 200)), rng.random((3, 200)) < 0.2
    values[2] += values[0] - 0.5 * values[1]
    shifts = -3.0 * is_perturbed
    with start_workers(1) as workers:
        data = PerturbedData(values, Interventions(is_perturbed, shifts), 1.0, workers)
        equation = InterventionScore(data, 2, np.arange(2)).fit_equation(np.arange(2))
    *causes, effect = (values + shifts)[:, ~is_perturbed[2]]
    design = np.column_stack([*causes, np.ones_like(effect)])
    coefficients, (squared_error,), *_ = np.linalg.lstsq(design, effect)
    variances = np.linalg.inv(design.T @ design).diagonal() * squared_error / (len(effect) - 3)
    np.testing.assert_allclose(equation.coefficients, coefficients[:2], rtol=1e-6)
    np.testing.assert_allclose(equation.std_errors, np.sqrt(variances[:2]), rtol=1e-6)


def test_shifts_are_estimated_only_where_a_target_has_an_effect():
    values = np.random.default_rng(0).standard_normal((400, 3))
    is_perturbed = np.outer(np.arange(400) < 100, [True, False, False])
    values[:100] += [-4, 2, 0]
    shifts = estimate_shifts(values, is_perturbed)
    np.testing.assert_allclose(shifts[:100].mean(0) - shifts[100:].mean(0), [-4, 2, 0], atol=0.4)


@pytest.mark.parametrize("kind", ["knockout", "shift"])
@pytest.mark.parametrize("targets_per_sample", [1, 3])
def test_interventions_direct_gaussian_edges(kind, targets_per_sample):
    truth = simulate_experiment(kind, targets_per_sample=targets_per_sample)
    result = fit_experiment(truth, bootstrap=6)
    assert evaluate(truth, result).shd <= 1
    assert result.edges()["directed"].mean() > 0.85
    np.testing.assert_allclose(result.graph_.adjacency_matrix, truth.adjacency_matrix_, atol=0.2)


def test_estimator_takes_a_mask():
    truth = simulate_experiment()
    mask = truth.samples["target"].to_numpy(str)[:, None] == truth.data.columns.to_numpy(str)
    assert evaluate(truth, RootScreenLiNGAM().fit(truth.data, interventions=mask)).shd == 0
    with pytest.raises(ValueError, match="interventions must have the shape of X"):
        RootScreenLiNGAM().fit(truth.data, interventions=mask[1:])


def test_interventions_direct_edges_in_counts():
    truth = simulate_experiment(strength=2)
    others = np.random.default_rng(1).standard_normal((440, 20))
    logs = truth.data.join(pd.DataFrame(others, columns=range(12, 32)).add_prefix("x"))
    counts = sequence_reads(logs).join(truth.samples)
    result = run_analysis(counts, counts=True, interventions="target")
    assert evaluate(truth.graph_.edges(), result).shd <= 2


@pytest.mark.parametrize("n_replicates", [1, 20])
def test_knockouts_of_independent_skewed_variables_give_no_edges(n_replicates):
    table = pd.DataFrame(np.random.default_rng(0).exponential(size=(200 + 20 * n_replicates, 20)))
    table = table.add_prefix("g") - 1
    targets = [""] * 200 + list(table.columns) * n_replicates
    table = table.mask(np.equal.outer(targets, table.columns.to_numpy(str)), -4.0)
    assert run_analysis(table.assign(target=targets), interventions="target").edges().empty


def test_screen_with_one_row_per_target_keeps_only_direct_responses():
    """g0 -> g1 -> g2 and g0 -> g3. Noise does not propagate, and responses attenuate."""
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((70, 60))).add_prefix("g")
    table.iloc[:60] -= 20 * np.eye(60)
    table.loc[0, ["g1", "g2", "g3"]] -= [15, 8, 12]
    table.loc[1, "g2"] -= 12
    table["target"] = list(table.columns) + [""] * 10
    result = run_analysis(table, interventions="target", bootstrap=None)
    edges = result.edges()
    responses = edges[edges["target"].isin(["g0", "g1", "g2", "g3"])]
    assert get_edge_set(responses) == {("g0", "g1"), ("g1", "g2"), ("g0", "g3")}
    assert len(edges) <= 4  # 1,770 pairs on 70 rows allow one chance edge.
    assert result.networks[0].bootstrap is None


def test_unknown_target_is_an_error_that_names_it():
    truth = simulate_experiment()
    truth.samples.loc[0, "target"] = "x1;x99"
    with pytest.raises(ValueError, match="x99"):
        fit_experiment(truth)


def test_column_that_names_variables_gets_a_note():
    truth = simulate_experiment()
    table = truth.data.join(truth.samples.replace("", "control"))
    assert "possible-interventions" in get_note_codes(run_analysis(table))
    assert "possible-interventions" not in get_note_codes(
        run_analysis(truth.data.assign(site=["north", "south"] * 220))
    )


def test_simulator_rejects_more_targets_than_variables():
    with pytest.raises(ValueError, match="n_targets"):
        simulate_interventions(n_features=5, n_targets=6)
