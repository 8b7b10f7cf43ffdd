from rootscreen_plugin import RootScreenLiNGAM, evaluate, simulate
from rootscreen_plugin.search.refine import descent


def test_refine_order_resets_budget_while_edge_count_falls(monkeypatch):
    truth = simulate("hub-effects", 700, 500, errors="mixed", seed=0)
    monkeypatch.setattr(descent, "_OPERATIONS_PER_VARIABLE", 4e6)
    shd_with_reset = evaluate(truth, RootScreenLiNGAM().fit(truth.data)).shd
    monkeypatch.setattr(descent, "_RESET_EDGE_RATIO", 0)
    assert shd_with_reset < evaluate(truth, RootScreenLiNGAM().fit(truth.data)).shd / 2
