import numpy as np
import pytest
from scipy.signal import lfilter

from helpers.datasets import get_edge_set, get_skeleton
from helpers.designs import make_noise
from rootscreen_plugin import analyse

NAMES = [f"v{k}" for k in range(12)]
SUBJECTS, WEEKS = np.divmod(np.arange(240), 8)


def add_shared_curve(curve):
    """Return variables that share `curve`, and have the one edge v0 -> v1."""
    rng, table = np.random.default_rng(1), make_noise(240, NAMES)
    table += 2 * np.outer(curve / curve.std(), rng.normal(size=len(NAMES)))
    return table.assign(v1=table["v1"] + table["v0"])


@pytest.mark.parametrize(
    "times", [WEEKS, WEEKS + np.random.default_rng(0).uniform(0, 0.9, 240)], ids=["fixed", "varied"]
)
@pytest.mark.parametrize("curve", [lambda t: np.log(t + 0.3), np.sin], ids=["log", "sine"])
def test_shared_time_course_creates_no_edges(times, curve):
    table = add_shared_curve(curve(times)).assign(subject=SUBJECTS, week=times)
    result = analyse(table, subject="subject", time="week", bootstrap=0)
    assert get_skeleton(result.edges()) == {frozenset(("v0", "v1"))}
    assert "smooth-terms" in {note.code for note in result.notes}


def test_curved_covariate_effect_creates_no_edges():
    ages = np.random.default_rng(0).uniform(20, 80, 240)
    table = add_shared_curve((ages - 45) ** 2).assign(age=ages)
    edges = analyse(table, covariates="age", bootstrap=0).edges()
    assert get_skeleton(edges.query("source != 'age'")) == {frozenset(("v0", "v1"))}


def test_linear_trend_adds_no_terms():
    table = add_shared_curve(1.0 * WEEKS).assign(subject=SUBJECTS, week=WEEKS)
    result = analyse(table, subject="subject", time="week", bootstrap=0)
    assert "smooth-terms" not in {note.code for note in result.notes}


def test_time_course_does_not_absorb_simultaneous_treatment():
    subjects, days = np.divmod(np.arange(240), 20)
    is_treated = 1 * ((days >= 8) & (days < 12))
    table = add_shared_curve((days - 6.0) ** 2)
    table[["v2", "v3"]] += 4 * is_treated[:, None]
    table = table.assign(subject=subjects, day=days, diet=is_treated)
    result = analyse(table, subject="subject", time="day", covariates="diet", bootstrap=0)
    weights = result.edges().query("source == 'diet'").set_index("target")["weight"]
    assert weights.to_dict() == pytest.approx({"v2": 4, "v3": 4}, abs=0.8)
    assert len(get_edge_set(result)) == 3


def test_time_course_does_not_absorb_delayed_response_to_treatment():
    subjects, days = np.divmod(np.arange(300), 60)
    is_treated = 1 * ((days >= 20) & (days < 28))
    table = make_noise(300, NAMES).assign(subject=subjects, day=days, diet=is_treated)
    table[NAMES[:4]] += 4 * lfilter([0.4], [1, -0.6], is_treated)[:, None]
    result = analyse(table, subject="subject", time="day", covariates="diet", bootstrap=0)
    found = result.get_associations().query("q_value <= 0.01")
    assert set(found["target"]) == set(NAMES[:4])
    assert (found["effect"] > 2.5).all()
