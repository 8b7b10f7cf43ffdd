import numpy as np
import pandas as pd
import pytest

from helpers.datasets import get_edge_set, sequence_reads
from helpers.designs import make_noise
from helpers.observations import assert_pair_edges, fit_once, make_pair_reads
from rootscreen_plugin import Knowledge, analyse


@pytest.fixture
def cohort():
    rng = np.random.default_rng(0)
    metadata = pd.DataFrame(
        {"diet": rng.choice(["plant", "Mixed", "mixed "], 600), "age": rng.uniform(20, 70, 600)}
    )
    logs = pd.DataFrame(rng.uniform(-1, 1, (600, 25))).add_prefix("taxon")
    logs["taxon1"] += metadata["diet"] == "plant"
    metadata["marker"] = logs["taxon2"] + rng.uniform(-1, 1, 600)
    ids = [f"{k:04}" for k in range(600)]
    return sequence_reads(logs).set_axis(ids), metadata.set_axis(ids).sample(frac=1, random_state=0)


def test_metadata_is_joined_by_id(cohort, cli, tmp_path):
    for frame, name in zip(cohort, ("table.csv", "metadata.csv"), strict=True):
        frame.to_csv(tmp_path / name, index_label="SampleID")
    roles = ["--covariate", "diet", "--covariate", "age", "--outcome", "marker"]
    cli(
        "fit",
        tmp_path / "table.csv",
        "--counts",
        "--metadata",
        tmp_path / "metadata.csv",
        *roles,
        "--out",
        tmp_path,
    )
    assert get_edge_set(pd.read_csv(tmp_path / "edges.csv")) == {
        ("diet=plant", "taxon1"),
        ("taxon2", "marker"),
    }


def test_samples_with_missing_metadata_are_excluded(cohort):
    counts, metadata = cohort
    metadata.loc["0003", "age"] = np.nan
    notes = analyse(counts, counts=True, metadata=metadata, covariates=["age"], bootstrap=0).notes
    assert "Left out 1 sample with missing values in age (1)." in notes
    with pytest.raises(ValueError, match="lacks 1 sample.*0009"):
        analyse(counts, counts=True, metadata=metadata.drop("0009"), covariates=["diet"])
    result = analyse(
        counts,
        counts=True,
        metadata=metadata.drop("0009"),
        covariates=["age"],
        drop_missing=True,
        bootstrap=0,
    )
    assert result.settings["samples"] == 598


@pytest.mark.parametrize(
    ("modify", "roles", "message"),
    [
        (lambda m: m, {}, "Name the metadata columns"),
        (lambda m: m, {"covariates": ["sex"]}, "no column sex"),
        (
            lambda m: m,
            {"covariates": ["age"], "outcomes": ["age"]},
            "both a covariate and an outcome",
        ),
        (lambda m: m.set_axis("s" + m.index), {"covariates": ["age"]}, "No sample id is in both"),
        (lambda m: pd.concat([m, m.head(1)]), {"covariates": ["age"]}, "repeats sample ids"),
    ],
)
def test_invalid_metadata_is_rejected(cohort, modify, roles, message):
    with pytest.raises(ValueError, match=message):
        analyse(cohort[0], counts=True, metadata=modify(cohort[1]), **roles)


def test_knowledge_may_name_filtered_taxa(cohort):
    knowledge = Knowledge(tiers=[["rare", "taxon0"]], required=[("taxon0", "taxon5")])
    assert get_edge_set(analyse(cohort[0].assign(rare=0), counts=True, knowledge=knowledge)) == {
        ("taxon0", "taxon5")
    }


def test_covariate_without_edges_is_adjusted_for():
    table, dose = (
        make_noise(300, [f"v{k}" for k in range(40)]),
        make_noise(300, ["dose"], 1)["dose"],
    )
    table = table.add(0.15 * dose, axis=0).assign(dose=dose)
    edges = analyse(table, covariates="dose", bootstrap=0).edges()
    assert set(edges["source"]) <= {"dose"}


def test_analyse_fits_full_indicator_set_as_one_factor():
    rng = np.random.default_rng(0)
    diets = pd.Series(np.resize(["chow", "fat", "fibre"], 150))
    indicators = pd.get_dummies(diets, "diet", dtype=int)
    data = pd.DataFrame(rng.exponential(size=(150, 3)), columns=list("abc")).join(indicators)
    data["a"] += 3 * indicators["diet_fibre"]
    edges = analyse(data, covariates=list(indicators), bootstrap=0).edges()
    assert ("diet=fibre", "a") in zip(edges["source"], edges["target"], strict=True)


@pytest.mark.parametrize("options", [{"outcomes": "v1"}, {"covariates": "v0"}])
def test_taxon_with_a_role_is_a_log_abundance(options):
    result = fit_once(make_pair_reads(), counts=True, **options)
    assert_pair_edges(result)
    variable = result.variables().set_index("variable").loc[next(iter(options.values()))]
    assert variable[["kind", "scale"]].tolist() == ["abundance", "log"]
    assert variable["role"] != "variable"
