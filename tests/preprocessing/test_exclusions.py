"""The reasons for which variables are left out."""

import numpy as np
import pandas as pd

from helpers import analyses
from helpers.datasets import make_chain, sequence_reads
from rootscreen_plugin import load_analysis


def test_excluded_taxa_have_reasons_after_save_and_load(tmp_path):
    counts = sequence_reads(analyses.simulate_table(6, 200))
    result = analyses.run_analysis(
        counts.assign(absent=0, rare=(np.arange(200) < 8) * 3), counts=True
    )
    assert result.excluded["name"].tolist() == ["rare", "absent"]
    assert "in 4% of the samples, and --min-prevalence requires 20%" in result.excluded["reason"][0]
    result.save(tmp_path)
    pd.testing.assert_frame_equal(load_analysis(tmp_path).excluded, result.excluded)


def test_excluded_measurements_omit_covariates():
    table = make_chain()
    table = table.assign(sparse=table["a"].head(3), site=np.arange(len(table)) % 2)
    excluded = analyses.run_analysis(table, batches="site", covariates="a").excluded
    assert excluded.to_numpy().tolist() == [["sparse", "", "it has too many missing values"]]
