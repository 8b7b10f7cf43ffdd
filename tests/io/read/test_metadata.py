"""Joining metadata by sample id."""

import numpy as np
import pandas as pd
import pytest

from helpers.tables import OTUS, assert_table_equal, load_study, write_file

TABLE = OTUS.head(6)
NUMBERED = TABLE.set_axis([f"{k}" for k in range(101, 107)])
AGES = [31, 45, 27, 60, 52, 38]


def join_columns(directory, columns, table=TABLE, directives=(), sep="\t", **options):
    text = pd.DataFrame(columns)[::-1].to_csv(sep=sep, index=False, decimal=".,"[sep == ";"])
    header, body = text.split("\n", 1)
    path = write_file(directory, "\n".join([header, *directives, body]), "metadata.txt")
    return load_study(table, metadata=path, **options).samples


@pytest.mark.parametrize("heading", ["id", "sample-id", "#SampleID", "sample_id", "Sample"])
def test_join_metadata_prefers_sample_ids_to_subject_ids(tmp_path, heading):
    columns = {"subject_id": np.roll(NUMBERED.index, 1), heading: NUMBERED.index, "age": AGES}
    assert join_columns(tmp_path, columns, NUMBERED)["age"].tolist() == AGES


def test_join_metadata_finds_id_column_by_values(tmp_path):
    columns = {"id": list("abcdef"), "age": AGES, "run": TABLE.index}
    assert join_columns(tmp_path, columns)["age"].tolist() == AGES
    assert load_study(TABLE, metadata=pd.DataFrame(columns)[::-1]).samples["age"].tolist() == AGES


def test_join_metadata_raises_on_ambiguous_id_column(tmp_path):
    columns = {"tube": np.roll(NUMBERED.index, 1), "well": NUMBERED.index, "age": AGES}
    with pytest.raises(ValueError, match="tube, well.*--sample-id"):
        join_columns(tmp_path, columns, NUMBERED)
    assert join_columns(tmp_path, columns, NUMBERED, sample_id="well")["age"].tolist() == AGES
    with pytest.raises(ValueError, match="no column plate"):
        join_columns(tmp_path, columns, NUMBERED, sample_id="plate")


def test_join_metadata_identifies_numeric_id_column(tmp_path):
    path = write_file(tmp_path, NUMBERED.to_csv(index_label="tube"))
    metadata = pd.DataFrame({"tube": range(101, 107), "age": AGES})[::-1].reset_index(drop=True)
    table = load_study(path, metadata=metadata)
    assert_table_equal(table, TABLE)
    assert table.samples["age"].tolist() == AGES


def test_join_metadata_rejects_chance_matches(tmp_path):
    columns = {"id": list("abcdef"), "weight": [101, 102, 70, 80, 90, 60]}
    with pytest.raises(ValueError, match="No sample id is in both"):
        join_columns(tmp_path, columns, NUMBERED, drop_missing=True)


def test_join_metadata_rejects_file_without_ids(tmp_path):
    path = write_file(tmp_path, TABLE.to_csv(index=False))
    with pytest.raises(ValueError, match="no column of sample ids"):
        join_columns(tmp_path, {"id": range(6), "age": AGES}, path)


def test_join_metadata_keeps_other_ids_as_text(tmp_path):
    others = {"participant_id": ["1.1", "1.10"] * 3, "cage_id": ["07", "7", "8"] * 2}
    assert join_columns(tmp_path, {"id": TABLE.index} | others).to_dict("list") == others


def test_join_metadata_parses_none_by_column_type(tmp_path):
    columns = {"id": TABLE.index, "drug": ["None", "statin", "NA"] * 2, "dose": ["None", 5, 9] * 2}
    samples = join_columns(tmp_path, columns)
    assert samples["drug"].fillna("missing").tolist() == ["None", "statin", "missing"] * 2
    np.testing.assert_array_equal(samples["dose"], [np.nan, 5, 9] * 2)


def test_join_metadata_applies_qiime_directives(tmp_path):
    columns = {
        "id": TABLE.index,
        "site": ["01", "2", "NA"] * 2,
        "diet": ["meat", "not provided", "plant"] * 2,
        "reply": ["yes", "not provided", "no"] * 2,
        "age": ["restricted access", *AGES[1:]],
    }
    directives = [
        "#q2:types\tCategorical\tcategorical\t\tnumeric",
        "#q2:missing\t\tINSDC:missing\tblank\tINSDC:missing",
        "# S0 was sampled twice",
    ]
    samples = join_columns(tmp_path, columns, directives=directives)
    assert list(samples["site"].cat.categories) == ["01", "2", "NA"]
    assert list(samples["diet"].cat.categories) == ["meat", "plant"]
    assert samples.isna().sum().tolist() == [0, 2, 0, 1]
    assert samples["age"].tolist()[1:] == AGES[1:]


def test_join_metadata_pads_short_rows(tmp_path):
    text = "sample-id\tage\tnote\nS0\t31\nS1\t45\tredo\nS2\nS3\t60\nS4\t52\nS5\t38\n"
    samples = load_study(TABLE, metadata=write_file(tmp_path, text)).samples
    np.testing.assert_array_equal(samples["age"], [31, 45, np.nan, 60, 52, 38])
    assert samples["note"].dropna().to_dict() == {"S1": "redo"}


def test_join_metadata_with_semicolons_and_decimal_commas(tmp_path):
    crp = [age + 1000.5 for age in AGES]
    columns = {"sample": TABLE.index, "diet": "plant based", "date": "2024-01-03", "crp": crp}
    samples = join_columns(tmp_path, columns, sep=";")
    assert samples["crp"].tolist() == crp
    assert (samples["date"] == pd.Timestamp("2024-01-03")).all()


@pytest.mark.parametrize("variant", ["1,{}0", "1,{}0.5", "{} kg"])
def test_join_metadata_raises_on_invalid_numbers_only_if_used(tmp_path, variant):
    columns = {"id": TABLE.index, "age": AGES, "reads": [variant.format(age) for age in AGES]}
    assert join_columns(tmp_path, columns, covariates="age")["age"].tolist() == AGES
    with pytest.raises(ValueError, match="column reads"):
        join_columns(tmp_path, columns, covariates="reads")


def test_join_metadata_merges_several_sources():
    ages = pd.DataFrame({"age": AGES}, TABLE.index)
    sexes = pd.DataFrame({"sex": list("fmfmfm")}, TABLE.index)
    samples = load_study(TABLE, metadata=[ages[:2], sexes, ages[2:]], covariates="age").samples
    assert samples.to_dict("list") == {"age": AGES, "sex": list("fmfmfm")}
    with pytest.raises(ValueError, match="column age, and they differ"):
        load_study(TABLE, metadata=[ages, ages + 1], covariates="age")


@pytest.mark.parametrize(
    ("heading", "option_name"), [("age ", "age"), ("age ", "age "), ("age", " age")]
)
def test_join_metadata_ignores_whitespace_around_names(tmp_path, heading, option_name):
    columns = {"id": TABLE.index + " ", heading: AGES}
    assert join_columns(tmp_path, columns, covariates=option_name)[option_name].tolist() == AGES
    frame = pd.DataFrame(columns)
    assert (
        load_study(TABLE, metadata=frame, covariates=option_name).samples[option_name].tolist()
        == AGES
    )
