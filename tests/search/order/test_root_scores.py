import numpy as np
import pytest

from rootscreen_plugin import largest_jump


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([-1e-9, -1e-2, -3e-9, -2e-2], [0, 2]),
        ([0, 1e-3, 2e-3, 1.0], [0, 1, 2]),  # The jump from zero is ignored, as published.
        ([0.5, 0], [1]),
        ([0, 0], [0, 1]),
        ([1e-320, 1e-319, 1.0], [0, 1]),
    ],
)
def test_largest_jump_returns_indices_below_cut(scores, expected):
    assert largest_jump(scores) == expected


@pytest.mark.parametrize("scores", [[], [1.0], [1.0, np.nan], [[1.0, 2.0]]])
def test_largest_jump_rejects_invalid_scores(scores):
    with pytest.raises(ValueError, match="at least two finite"):
        largest_jump(scores)
