import pytest

from helpers.designs import make_independent_counts
from rootscreen_plugin import analyse


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda counts: counts.head(10), "Too few samples remain: 10 of 10"),
        (lambda counts: counts.iloc[:, :2], "Too few taxa"),
        (lambda counts: counts.assign(taxon3=-1), "Negative values in data: taxon3"),
    ],
)
def test_filter_abundances_rejects_invalid_counts(modify, message):
    with pytest.raises(ValueError, match=message):
        analyse(modify(make_independent_counts(8, 50)), counts=True)


def test_filter_abundances_reports_exclusions_in_a_separate_note():
    counts = make_independent_counts(8, 50).assign(absent=0)
    counts.loc[7] //= 500
    notes = analyse(counts, counts=True, bootstrap=0).notes
    assert "Modelled the log abundances of 8 taxa in 49 samples." in notes
    assert [note for note in notes if note.is_exclusion] == [
        "Left out 1 sample with a total below 1000.",
        "Left out 1 feature with a constant value or a prevalence below 20%.",
    ]
