import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.signal import lfilter

from helpers.designs import make_independent_counts, make_noise
from rootscreen_plugin import draw_reads
from rootscreen_plugin.inference.associations import screening


def make_autoregressions(n_subjects, n_visits, n_variables, coefficient, seed=0):
    """Return independent series with subject effects, and the columns subject and day."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(n_subjects, n_visits + 50, n_variables))
    series = lfilter([1], [1, -coefficient], noise, axis=1)[:, 50:]
    series += rng.normal(0, 2, (n_subjects, 1, n_variables))
    table = pd.DataFrame(series.reshape(-1, n_variables)).add_prefix(f"x{seed}_")
    table["subject"], table["day"] = np.divmod(np.arange(len(table)), n_visits)
    return table.set_axis([f"s{k}" for k in table.index])


def test_screen_matches_statsmodels_with_covariates_and_batches(screen):
    data = make_noise(300, ["a", "b", "age", "score"])
    data["site"], data["arm"] = np.array(list("pqr"))[data.index % 3], data.index % 4 // 3
    data["a"] += 0.2 * data["age"] + (data["site"] == "q") + 0.4 * data["arm"]
    data["score"] += 0.2 * data["a"]
    tests = screen(data, covariates=["age", "arm"], outcomes="score", batches="site")
    assert len(tests) == 8
    for row in tests.itertuples():
        expected = smf.ols(f"{row.target} ~ {row.source} + age + arm + site", data).fit()
        assert row.effect == pytest.approx(expected.params[row.source])
        assert row.std_error == pytest.approx(expected.bse[row.source], rel=0.05)
        assert np.log(row.p_value) == pytest.approx(np.log(expected.pvalues[row.source]), rel=0.15)


def test_screen_tests_subject_level_column_on_subject_means(screen):
    data = make_autoregressions(8, 12, 3, 0.5).drop(columns="day")
    data["ill"] = data["subject"] % 2
    tests = screen(data, subject="subject", outcomes="ill").set_index("source")
    expected = smf.ols("x0_1 ~ ill", data.groupby("subject").mean()).fit()
    assert tests.loc["x0_1", "effect"] == pytest.approx(expected.params["ill"])
    assert tests.loc["x0_1", "p_value"] == pytest.approx(expected.pvalues["ill"], rel=0.1)


@pytest.mark.parametrize(
    ("n_subjects", "n_visits", "coefficient"),
    [(1, 150, 0.8), (4, 60, 0.9), (6, 5, 0.7), (40, 8, 0.9)],
)
def test_screen_is_calibrated_on_autocorrelated_series(screen, n_subjects, n_visits, coefficient):
    first, second = (
        make_autoregressions(n_subjects, n_visits, [900, 10][k], coefficient, k) for k in (0, 1)
    )
    first["treated"] = first["day"].between(0.4 * n_visits, 0.6 * n_visits).astype(int)
    tests = screen(
        first,
        with_tables=second.drop(columns=["subject", "day"]),
        covariates="treated",
        subject="subject" if n_subjects > 1 else "",
        time="day",
    )
    is_treatment = tests["source"] == "treated"
    assert 0.015 <= np.mean(tests["p_value"][is_treatment] < 0.05) <= 0.085
    assert 0.015 <= np.mean(tests["p_value"][~is_treatment] < 0.05) <= 0.07
    assert np.mean(tests["p_value"] < 0.001) <= 0.0025


def test_screen_finds_effect_that_outlasts_treatment(screen):
    data = make_autoregressions(4, 60, 40, 0.9)
    treated = np.isin(np.arange(60), range(25, 33))
    response = np.tile(lfilter([1], [1, -0.9], treated), 4)
    data.iloc[:, :10] -= 1.5 * response[:, None]
    data["treated"] = np.tile(treated, 4).astype(int)
    found = screen(data, covariates="treated", subject="subject", time="day").query(
        "q_value <= 0.05"
    )
    assert found["target"].isin(data.columns[:10]).sum() >= 8
    assert len(found) <= 11
    assert (found["effect"].head(8) < 0).all()


def test_screen_adjusts_detection_for_depth(screen):
    counts = make_independent_counts(60, 300, 2.5)
    is_case, rng = np.arange(300) % 2, np.random.default_rng(0)
    fractions = np.exp(-rng.uniform(0, 2, 300) - 1.5 * is_case)
    counts[:] = rng.binomial(counts, fractions[:, None])
    tests = screen(counts.assign(case=is_case), counts=True, covariates="case", min_depth=1)
    assert tests["detection_effect"].notna().sum() >= 20
    assert tests["q_value"].min() > 0.05


def test_screen_finds_sparse_metabolite_of_one_taxon(screen):
    counts = make_independent_counts(30, 200).set_axis([f"s{k}" for k in range(200)])
    metabolites = np.exp(make_noise(200, list("abcdef"), seed=1)).set_axis(counts.index)
    share = counts["taxon3"] / counts.sum(axis=1)
    metabolites["a"] *= share > share.quantile(0.9)
    found = screen(counts, counts=True, with_tables=metabolites).query("q_value <= 0.01")
    assert found[["source", "target"]].to_numpy().tolist() == [["taxon3", "a"]]
    assert (found[["effect", "detection_effect"]] > 0).all(axis=None)


def test_screen_keeps_q_values_in_blocks_and_after_truncation(screen, monkeypatch):
    ids = [f"s{k}" for k in range(50)]
    first, second = (make_noise(50, list(n), len(n)).set_axis(ids) for n in ("abcde", "wxyz"))
    expected = screen(first, with_tables=second)
    monkeypatch.setattr(screening, "_BLOCK_PAIRS", 7)
    monkeypatch.setattr(screening, "_MAX_PAIRS", 12)
    pd.testing.assert_frame_equal(screen(first, with_tables=second), expected.head(12))


def test_screen_reports_no_opposite_effect_where_many_taxa_rise(screen):
    rng, is_treated = np.random.default_rng(0), np.arange(400) % 2
    logs = pd.DataFrame(rng.normal(size=(400, 100))).add_prefix("OTU_")
    logs.iloc[:, :30] += 1.5 * is_treated[:, None]
    reads = draw_reads(logs, seed=0).assign(treated=is_treated)
    found = screen(reads, counts=True, covariates="treated").query("q_value <= 0.05")
    assert set(logs.columns[:30]) <= set(found["target"])
    assert len(found) <= 35
