import numpy as np
import pandas as pd
import pytest

from helpers.tables import COUNTS, TAXA, load_study

DIETS = pd.Series(np.resize(["chow", "high_fat", "fibre"], 80), COUNTS.index)


@pytest.mark.parametrize("dtype", [int, bool, float])
@pytest.mark.parametrize("separator", ["_", ".", "=", ""])
def test_read_study_combines_full_indicator_set(dtype, separator):
    indicators = pd.get_dummies(DIETS, "diet", separator, dtype=dtype)
    for table in (
        load_study(COUNTS.join(indicators), counts=True),
        load_study(COUNTS, metadata=indicators),
    ):
        assert table.names == TAXA
        assert list(table.samples["diet"]) == list(DIETS)


def test_read_study_keeps_partial_indicator_set_apart():
    indicators = pd.get_dummies(DIETS, "diet", dtype=int, drop_first=True)
    proportions = COUNTS.div(COUNTS.sum(axis=1), axis=0)
    for abundances in COUNTS, proportions:
        table = load_study(abundances.join(indicators), counts=True)
        assert table.names == TAXA
        assert list(table.samples) == list(indicators)


@pytest.mark.parametrize("seed", range(3))
def test_read_study_keeps_rare_features(seed):
    rng = np.random.default_rng(seed)
    counts = rng.negative_binomial(1, 1 / (1 + rng.lognormal(-1, 2, 200)), (80, 200))
    frame = pd.DataFrame(counts, COUNTS.index).add_prefix("Zfp")
    assert (frame.max() == 1).sum() > 20
    assert load_study(frame, counts=True).names == list(frame)
