import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.datasets import make_chain
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.inference.subsamples import SubsampleSplitter


@given(st.integers(0, 10**6))
def test_draw_row_mask_partitions_units_within_strata(seed):
    units, strata = np.arange(60) // 3, np.arange(20) // 16
    first, second = (
        SubsampleSplitter(units, strata, 0.5).draw_row_mask(seed, is_complement=side)
        for side in (False, True)
    )
    assert (first != second).all()
    assert not set(units[first]) & set(units[second])
    assert np.bincount(strata[np.unique(units[first])]).tolist() == [8, 2]


@pytest.mark.parametrize(
    ("n_samples", "ess_ratio", "fraction"),
    [(8000, 1, 0.5), (8000, 0.02, 0.16), (600, 0.02, 0.5), (25, 1, 0.8)],
)
def test_splitter_fraction_depends_on_rows_and_ess_ratio(n_samples, ess_ratio, fraction):
    table = convert_to_table(make_chain(n_samples))
    assert SubsampleSplitter.from_tables(table, [table], ess_ratio, fits_wide=True).draw_row_mask(
        0, is_complement=False
    ).mean() == pytest.approx(fraction)
