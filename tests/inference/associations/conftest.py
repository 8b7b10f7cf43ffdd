import numpy as np
import pytest

from rootscreen_plugin.core.config import ROBUST_CONFIG
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.inference.associations.observations import build_observations
from rootscreen_plugin.inference.associations.screening import screen_associations
from rootscreen_plugin.io.read.study import read_study
from rootscreen_plugin.preprocessing.pipeline import preprocess_table


@pytest.fixture
def screen():
    """Return a function that runs the association tests of a frame, without a fit."""

    def screen_table(table, **option_values):
        options = Options(**{"scale": "none"} | option_values)
        raw = read_study(table, options)
        preprocessed = preprocess_table(raw, options, ROBUST_CONFIG)
        observations = build_observations(raw, preprocessed, options)
        tests, names = screen_associations(observations)[0], np.array(observations.table.names)
        return tests.assign(source=names[tests["source"]], target=names[tests["target"]])

    return screen_table
