import pytest

from helpers.datasets import make_chain
from rootscreen_plugin import analyse


def test_total_effect_sums_standardised_path_products():
    result = analyse(make_chain(), bootstrap=0)
    first, second, third = result.edges().sort_values("source")["std_weight"]
    totals = result.variables().set_index("variable")["total_effect"]
    assert totals[["a", "d"]].tolist() == pytest.approx([first * (1 + second * (1 + third)), 0])
