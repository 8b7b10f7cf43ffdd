import numpy as np
import pandas as pd
import pytest

from helpers.datasets import get_edge_set
from helpers.designs import make_noise
from helpers.observations import fit_once, get_note_codes, make_pair_reads, make_pairs, preprocess
from rootscreen_plugin import analyse, draw_reads


def test_libraries_joined_by_id_keep_separate_depths(tmp_path):
    ids = pd.Index([f"S{k}" for k in range(300)], name="sample_id")
    logs = [
        make_noise(300, [f"{prefix}{k}" for k in range(20)], ord(prefix)).set_axis(ids)
        for prefix in "bf"
    ]
    bacteria, fungi = (draw_reads(z, (1e3, 1e5), 1.0, seed) for seed, z in enumerate(logs))
    acids = np.exp(make_noise(300, ["butyrate", "acetate", "lactate"]).set_axis(ids) / 2)
    acids["butyrate"] *= np.exp(0.6 * logs[0]["b3"])
    fungi[::-1].to_csv(tmp_path / "its.csv")
    acids[5:].to_csv(tmp_path / "acids.csv")
    files = {"with_counts": [tmp_path / "its.csv"], "with_tables": [tmp_path / "acids.csv"]}
    result = analyse(bacteria, counts=True, **files)
    assert get_edge_set(result) == {("b3", "butyrate")}
    assert result.settings["samples"] == 295
    libraries = result.variables().set_index("variable")["library"]
    assert libraries[["f0", "acetate"]].tolist() == ["its", "acids"]


@pytest.mark.parametrize("seed", range(3))
def test_stacked_libraries_get_separate_depths(seed):
    reads = make_pair_reads(seed=seed).join(make_pair_reads(300, 12, seed + 10).add_prefix("its_"))
    libraries = [variable.library for variable in preprocess(reads, counts=True).variables]
    assert libraries == ["library 1"] * 24 + ["library 2"] * 12


@pytest.mark.parametrize(("n_children", "n_taxa"), [(10, 60), (15, 40)])
def test_keystone_taxon_is_not_a_library(n_children, n_taxa):
    logs = make_pairs(300, n_taxa, weight=0)
    logs.iloc[:, 1 : 1 + n_children] += logs[["v0"]].to_numpy()
    result = fit_once(draw_reads(logs, spread=1, seed=0), counts=True, bootstrap=6)
    assert "stacked-libraries" not in get_note_codes(result)
    assert get_edge_set(result) == {("v0", f"v{k + 1}") for k in range(n_children)}


@pytest.mark.parametrize("dose", [np.arange(300) % 2, np.linspace(0, 2, 300)])
def test_declared_treatment_is_not_a_library(dose):
    logs = make_pairs(300, 40, weight=0)
    logs.iloc[:, :12] += 2 * dose[:, None]
    result = preprocess(draw_reads(logs, seed=0).assign(dose=dose), counts=True, covariates="dose")
    assert "stacked-libraries" not in get_note_codes(result)
