import numpy as np
import pytest

from rootscreen_plugin import simulate
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.search.dataset import GroupSamples, prepare_dataset


@pytest.fixture(scope="module")
def make_dataset():
    """A function that prepares a dataset with one group per table."""
    with start_workers(2) as workers:

        def prepare_tables(*tables):
            names = [str(k) for k in range(tables[0].shape[1])]
            return prepare_dataset([GroupSamples(np.asarray(t)) for t in tables], names, workers)

        yield prepare_tables


@pytest.fixture(scope="module")
def make_problem(make_dataset):
    return lambda *tables: make_dataset(*tables).problem


@pytest.fixture(scope="module")
def singular_simulation():
    """A nearly singular table, with enough rows to be screened on a subsample."""
    return simulate("random", 150, 3200, edge_probability=0.4, seed=0)
