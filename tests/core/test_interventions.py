import numpy as np

from rootscreen_plugin.core.interventions import assign_targets, get_intervention_mask
from rootscreen_plugin.core.table import Table

TABLE = Table.from_array(np.zeros((3, 3)), ["a", "b", "c"])


def test_intervention_mask_follows_row_and_column_selection():
    table = assign_targets(TABLE, [[], ["c", "a"], ["b"]])
    selected = table.select_rows(np.array([1, 0])).select_columns([2, 1])
    assert get_intervention_mask(selected).tolist() == [[True, False], [False, False]]


def test_intervention_mask_is_none_without_perturbed_cells():
    assert get_intervention_mask(TABLE) is None
    assert get_intervention_mask(assign_targets(TABLE, [[], ["removed"], []])) is None
