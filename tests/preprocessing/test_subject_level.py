import numpy as np
import pandas as pd
import pytest

from helpers.datasets import get_skeleton
from rootscreen_plugin import analyse, draw_reads

PAIRS = {frozenset((f"v{k}", f"v{k + 1}")) for k in range(0, 10, 2)}
SUBJECTS = np.arange(300) // 2


def draw_pairs(n_samples, seed=0):
    """Return 20 variables, among which the 5 `PAIRS` are edges."""
    values = np.random.default_rng(seed).laplace(0, 0.7, (n_samples, 20))
    values[:, 1:10:2] += values[:, 0:10:2]
    return values


def analyse_repeats(values, **options):
    table = pd.DataFrame(values).add_prefix("v").assign(subject_id=[f"P{k}" for k in SUBJECTS])
    result = analyse(table, bootstrap=0, **options)
    (code,) = {note.code for note in result.notes} & {"within-subjects", "subjects-averaged"}
    return get_skeleton(result.edges()), code


@pytest.mark.parametrize(
    ("noise_std", "shared_std", "options"),
    [(0.1, 0, {}), (0.6, 0, {}), (0.1, 0.1, {}), (0.3, 0, {"subject": "subject_id"})],
)
def test_technical_replicates_are_averaged(noise_std, shared_std, options):
    rng = np.random.default_rng(1)
    noise = rng.normal(0, noise_std, (300, 20)) + rng.normal(0, shared_std, (300, 1))
    assert analyse_repeats(draw_pairs(150)[SUBJECTS] + noise, **options) == (
        PAIRS,
        "subjects-averaged",
    )


def test_technical_replicates_of_counts_are_averaged():
    reads = draw_reads(pd.DataFrame(draw_pairs(150)[SUBJECTS]), seed=0).to_numpy()
    assert analyse_repeats(reads, counts=True) == (PAIRS, "subjects-averaged")


def test_within_subject_edges_survive_large_confounded_subject_levels():
    rng = np.random.default_rng(1)
    levels = 3 * (rng.laplace(size=(150, 20)) + np.outer(rng.normal(size=150), rng.normal(size=20)))
    assert analyse_repeats(draw_pairs(300) + levels[SUBJECTS]) == (PAIRS, "within-subjects")


def test_declared_visits_stay_within_subjects_despite_related_levels():
    noise = np.random.default_rng(1).laplace(0, 0.7, (300, 20))
    actual = analyse_repeats(draw_pairs(150)[SUBJECTS] + noise, subject="subject_id")
    assert actual == (set(), "within-subjects")
