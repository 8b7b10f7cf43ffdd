from dataclasses import replace

import numpy as np
import pytest

from rootscreen_plugin import simulate, simulate_study
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.discovery.driver import fit_graphs, fit_tables
from rootscreen_plugin.discovery.warm_start import add_warm_start
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.plugins.plan import build_fit_plan


@pytest.mark.parametrize(("errors", "has_initial_order"), [("uniform", True), ("gaussian", False)])
def test_add_warm_start_requires_certain_directions(errors, has_initial_order):
    table = convert_to_table(simulate("hub-causes", 30, 1000, errors=errors, seed=0).data)
    plan = build_fit_plan(table.names)
    with start_workers(1) as workers:
        resample_plan = add_warm_start(plan, fit_tables([table], plan, workers))
    assert (resample_plan.initial_order is not None) == has_initial_order


@pytest.mark.parametrize("seed", range(3))
def test_warm_start_with_wrong_order_is_corrected(seed):
    truth = simulate("hub-causes", 30, 1000, seed=seed)
    table = convert_to_table(truth.data)
    plan = replace(build_fit_plan(table.names), initial_order=np.array(truth.causal_order_[::-1]))
    (graph,) = fit_graphs([table], plan)
    assert np.array_equal(graph.structure.parents, truth.adjacency_matrix_ != 0)


@pytest.mark.parametrize(
    ("violation", "expected"),
    [(None, (False, False, 0)), ("hidden", (True, False, 3)), ("subjects", (False, True, 0))],
)
def test_add_warm_start_keeps_only_the_corrections_of_the_full_fit(violation, expected):
    table = convert_to_table(simulate_study(violation, seed=0).data)
    plan = build_fit_plan(table.names)
    with start_workers(1) as workers:
        plan = add_warm_start(plan, fit_tables([table], plan, workers))
    config = plan.method.config
    assert (config.remove_latent_factors, config.remove_clusters, plan.n_factors) == expected
