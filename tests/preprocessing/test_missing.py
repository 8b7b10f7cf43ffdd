import numpy as np
import pytest

from helpers.observations import (
    assert_pair_edges,
    draw_mask,
    fit_once,
    get_note_codes,
    make_pair_reads,
    make_pairs,
    preprocess,
)


@pytest.mark.parametrize("transform", [lambda x: x, lambda x: np.exp(x + 12).round()])
def test_missing_cells_are_modelled_by_default(transform):
    table = transform(make_pairs())
    result = fit_once(table.mask(draw_mask(table, 0.15)))
    assert_pair_edges(result)
    assert result.edges()["weight"].mean() == pytest.approx(0.9, abs=0.07)
    assert result.settings["samples"] == 400
    assert "missing-cells" in get_note_codes(result)


def test_missing_reads_are_not_zeros():
    reads = make_pair_reads()
    assert_pair_edges(fit_once(reads.mask(draw_mask(reads, 0.1)), counts=True))


def test_drop_missing_rejects_too_few_complete_rows():
    table = make_pairs(120, 40)
    with pytest.raises(ValueError, match=r"Too few samples remain: \d+ of 120.*drop_missing=False"):
        preprocess(table.mask(draw_mask(table, 0.07)), drop_missing=True)


def test_excluded_samples_and_variables_are_counted():
    table = make_pairs(100)
    table.iloc[:3], table.iloc[10:, -1] = np.nan, np.nan
    table["age"] = np.where(np.arange(100) < 98, np.linspace(20, 70, 100), np.nan)
    result = preprocess(table, covariates="age")
    assert result.n_samples == 95
    assert "v11" not in result.names
    assert any(note.startswith("Left out 5 samples with missing") for note in result.notes)
    assert "excluded-sparse-variables" in get_note_codes(result)


@pytest.mark.parametrize(("code", "mean"), [(-999, 0), (-9, 20), (9999, 0), (-99.9, 0)])
def test_codes_become_missing_cells(code, mean):
    table = make_pairs() + mean
    mask = draw_mask(table, 0.1)
    result = preprocess(table.mask(mask, code))
    np.testing.assert_array_equal(np.isnan(result.values), mask)
    assert "missing-value-codes" in get_note_codes(result)


@pytest.mark.parametrize(
    "levels", [[0, 1, 3, 9], [11, 33, 99], range(1, 10), range(-9, 10), range(18, 100)]
)
def test_nines_among_ordinary_values_are_not_codes(levels):
    table = make_pairs().assign(dose=np.random.default_rng(0).choice(levels, 400))
    assert not np.isnan(preprocess(table).values).any()
    assert preprocess(table, covariates="dose").n_samples == 400


def test_empty_cells_are_zeros_in_low_counts_without_zeros():
    reads = make_pair_reads(depths=(1000, 2000))
    result = preprocess(reads.mask(reads == 0), counts=True)
    np.testing.assert_array_equal(result.values, preprocess(reads, counts=True).values)
    assert "empty-cells-as-zeros" in get_note_codes(result)


def test_missing_cells_are_imputed_within_crossed_batches():
    rng, rows = np.random.default_rng(0), np.arange(400)
    batches = {"site": rows % 2, "plate": rows // 80}
    table = make_pairs() + sum(rng.normal(0, 2, (5, 12))[levels] for levels in batches.values())
    result = fit_once(table.mask(draw_mask(table, 0.15)).assign(**batches), batches=list(batches))
    assert_pair_edges(result)
    assert result.edges()["weight"].mean() == pytest.approx(0.9, abs=0.07)


def test_imputed_cells_are_no_evidence_of_a_good_fit():
    table = make_pairs(150)
    assert "fits well" in fit_once(table).diagnostics.verdict
    assert "cannot be assessed" in fit_once(table.mask(draw_mask(table, 0.5))).diagnostics.verdict
