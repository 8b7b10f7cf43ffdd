"""Root screening of a prepared dataset."""

import numpy as np

from rootscreen_plugin.results.screening import ScreeningRecord
from rootscreen_plugin.search.dataset import Dataset
from rootscreen_plugin.search.roots import find_roots


def screen_dataset(dataset: Dataset) -> ScreeningRecord:
    """Score all columns. A constant is a root, and a determined column has an infinite score."""
    scores = np.zeros(len(dataset.names))
    scores[dataset.determined] = np.inf
    proposed, roots = [], dataset.constant.tolist()
    if dataset.kept.size:
        screening = find_roots(dataset.problem)
        scores[dataset.kept] = screening.scores
        proposed = dataset.kept[screening.proposed].tolist()
        roots += dataset.kept[screening.roots].tolist()
    return ScreeningRecord(dataset.names, scores, proposed, sorted(roots))
