import numpy as np
import pytest

from helpers.datasets import get_skeleton
from helpers.designs import make_noise
from rootscreen_plugin import RootScreenWarning, analyse
from rootscreen_plugin.preprocessing.levels import find_control_level


@pytest.mark.parametrize("codes", [[1, 2, 3, 4], list("ABCD")])
def test_covariate_with_level_effects_is_categorical(codes):
    rng, table = np.random.default_rng(0), make_noise(400, list("abcdefgh"))
    levels = rng.integers(4, size=400)
    table += rng.normal(0, 1.5, (4, 8))[levels]
    edges = analyse(table.assign(site=np.array(codes)[levels]), covariates="site").edges()
    assert set(edges["source"]) == {f"site={code}" for code in codes[1:]}


@pytest.mark.parametrize("codes", [(0, 1), (1, 2), (-1, 1), (0.2, 0.7)])
def test_binary_variable_is_oriented_as_cause_and_effect(codes):
    table, rng = make_noise(1500, list("abc")), np.random.default_rng(1)
    table["binary"] = 1 * (1.5 * table["a"] > rng.logistic(size=1500))
    table["b"] += 2 * table["binary"]
    table["binary"] = np.take(codes, table["binary"])
    edges = analyse(table).edges().set_index(["source", "target"])
    expected = {("a", "binary"): 1.5, ("binary", "b"): 2}
    assert edges["weight"].to_dict() == pytest.approx(expected, abs=0.25)
    assert edges.loc[("a", "binary"), "unit"] == "log odds per unit"


@pytest.mark.parametrize(("reference", "sign"), [("well", 1), ("severe", -1)])
def test_categorical_outcome_is_one_variable_coded_against_reference(reference, sign):
    table, rng = make_noise(900, list("abc")), np.random.default_rng(1)
    utilities = np.outer(table["a"], [0, 0.6, 1.2]) + rng.gumbel(size=(900, 3))
    table["state"] = np.array(["well", "mild", "severe"])[utilities.argmax(axis=1)]
    result = analyse(table, outcomes="state", reference={"state": reference})
    assert get_skeleton(result.edges()) == {frozenset(("a", "state"))}
    assert result.edges()["weight"].item() == pytest.approx(1.2 * sign, abs=0.25)
    assert sorted(result.variables()["variable"]) == ["a", "b", "c", "state"]


def test_unicode_spellings_are_one_level():
    diets = ["pure\u0301e", "pur\u00e9e", "meat", "meat"] * 25
    table = make_noise(100, list("ab")).assign(diet=diets)
    result = analyse(table, covariates="diet", bootstrap=0)
    assert result.graph_.names[2:] == ["diet=pur\u00e9e"]
    result = analyse(table, covariates="diet", reference="diet=pure\u0301e", bootstrap=0)
    assert result.graph_.names[2:] == ["diet=meat"]


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        (["CD", "Control", "UC"], "Control"),
        (["CD", "nonIBD", "UC"], "nonIBD"),
        (["adenoma", "healthy_control"], "healthy_control"),
        (["control", "drug", "placebo"], "control"),
        (["KO", "WT"], "WT"),
        (["infected", "uninfected"], "uninfected"),
        (["Non-smoker", "Smoker", "former"], "Non-smoker"),
        (["abnormal", "controlled", "unhealthy"], None),
        (["placebo", "sham"], None),
    ],
)
def test_find_control_level(levels, expected):
    assert find_control_level(levels) == expected


@pytest.mark.parametrize(("reference", "expected"), [((), "cancer"), ("cancer", "healthy")])
def test_control_level_is_default_reference(reference, expected):
    table = make_noise(100, list("ab")).assign(state=["cancer", "healthy"] * 50)
    result = analyse(table, covariates="state", reference=reference, bootstrap=0)
    assert result.graph_.names[2:] == [f"state={expected}"]
    (note,) = [note for note in result.notes if note.code == "reference-level"]
    assert ("control" in note) == (not reference)


def test_unused_sample_id_gets_a_warning():
    table = make_noise(100, list("ab")).assign(tube=[f"T{k}" for k in range(100)])
    with pytest.warns(RootScreenWarning, match="Ignored sample_id='vial'"):
        analyse(table, sample_id="vial", bootstrap=0)
    assert analyse(table, sample_id="tube", bootstrap=0).graph_.names == ["a", "b"]
