import numpy as np
import pytest

from helpers.datasets import get_skeleton
from helpers.observations import (
    PAIR_SKELETON,
    fit_once,
    get_note_codes,
    make_pair_reads,
    make_pairs,
    preprocess,
)
from rootscreen_plugin import load_analysis

ARMS = np.repeat(["control", "treated"], 150)


def test_undetected_taxa_have_edges_only_in_other_groups(tmp_path):
    reads = make_pair_reads()
    reads.loc[ARMS == "control", ["v0", "v1"]] = 0
    fit_once(reads.assign(arm=ARMS), counts=True, group="arm", bootstrap=6).save(tmp_path)
    result = load_analysis(tmp_path)
    shared = PAIR_SKELETON - {frozenset(("v0", "v1"))}
    assert get_skeleton(result.edges().query("group == 'treated'")) == PAIR_SKELETON
    assert get_skeleton(result.edges().query("group == 'control'")) == shared
    assert get_skeleton(result.differences()) == shared
    prevalence = result.variables().query("variable == 'v0'").set_index("group")["prevalence"]
    assert prevalence.to_dict() == pytest.approx({"control": 0, "treated": 1}, abs=0.02)
    assert "undetected-in-group" in get_note_codes(result)


def test_shallow_group_is_kept_by_default():
    reads = make_pair_reads()
    reads.iloc[:150] = make_pair_reads(depths=(150, 600)).iloc[:150]
    table = reads.assign(arm=ARMS)
    result = preprocess(table, counts=True, covariates="arm")
    assert result.n_samples == 300
    assert "depleted-levels" not in get_note_codes(result)
    notes = preprocess(table, counts=True, batches="arm", min_depth=500).notes
    assert any(note.warning and "most samples of arm=control" in note for note in notes)


def test_drop_missing_warns_of_a_depleted_level():
    table = make_pairs(300).assign(arm=ARMS)
    table.iloc[:120, 0] = np.nan
    notes = preprocess(table, covariates="arm", drop_missing=True).notes
    assert any(note.warning and "arm=control (30 of 150 remain)" in note for note in notes)
