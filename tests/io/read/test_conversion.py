"""Converting a sheet to a table, and rejecting other layouts."""

from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest

from helpers.tables import (
    COUNTS,
    MEASUREMENTS,
    OTUS,
    assert_table_equal,
    load_study,
    read_content,
    write_file,
)
from rootscreen_plugin import analyse


def test_convert_sheet_excludes_empty_column(tmp_path):
    assert_table_equal(
        read_content(tmp_path, MEASUREMENTS.assign(notes=np.nan).to_csv(index=False)), MEASUREMENTS
    )


@pytest.mark.parametrize(("column", "cell"), [("d", "oops"), ("b", "12 kg")])
def test_convert_sheet_never_treats_invalid_column_as_ids(tmp_path, column, cell):
    data = MEASUREMENTS.astype(object)
    data.loc[0, column] = cell
    with pytest.raises(ValueError, match=rf"{column} \(1"):
        analyse(read_content(tmp_path, data.to_csv(index=False)), bootstrap=0)


def test_convert_sheet_keeps_first_column_with_missing_cell(tmp_path):
    data = MEASUREMENTS.copy()
    data.loc[0, "a"] = np.nan
    assert_table_equal(read_content(tmp_path, data.to_csv(index=False, na_rep="NA")), data)


def test_convert_sheet_with_group_row_and_annotation_columns(tmp_path):
    table = OTUS.T.assign(Total=OTUS.sum(), Length=253, empty=np.nan)
    header, body = table.to_csv(index_label="Feature ID").split("\n", 1)
    table = read_content(tmp_path, f"{header}\nDiet{',meat,plant' * 40},,,\n{body}")
    assert_table_equal(table, OTUS)
    assert table.samples["Diet"].tolist() == ["meat", "plant"] * 40


def test_convert_sheet_keeps_repeated_subjects_as_metadata(tmp_path):
    design = {
        "subject": np.arange(12) // 3,
        "week": np.arange(12) % 3,
        "sample": list(ascii_lowercase[:12]),
    }
    data = pd.DataFrame(design).join(MEASUREMENTS)
    for table in read_content(tmp_path, data.to_csv(index=False)), load_study(data):
        assert_table_equal(table, MEASUREMENTS)
        assert list(table.samples.index) == list(ascii_lowercase[:12])
        assert table.samples.nunique().to_dict() == {"subject": 4, "week": 3}


def test_row_counter_can_be_covariate(tmp_path):
    data = pd.DataFrame({"day": range(1, 81)}).join(
        np.log1p(COUNTS.iloc[:, :3]).reset_index(drop=True)
    )
    path = write_file(tmp_path, data.to_csv(index=False))
    assert "day" not in load_study(path).names
    assert "day" in analyse(path, covariates="day", bootstrap=0).graph_.names


def test_convert_sheet_rejects_long_format():
    long = OTUS.rename_axis("Sample").reset_index().melt("Sample", var_name="OTU")
    with pytest.raises(ValueError, match="a row for each Sample and OTU"):
        load_study(long.assign(age=30))


def test_convert_sheet_rejects_covariance_matrix(tmp_path):
    matrix = MEASUREMENTS.cov().round(3)
    lower = [" ".join(map(str, row[: k + 1])) for k, row in enumerate(matrix.to_numpy())]
    for text in (
        matrix.to_csv(),
        MEASUREMENTS.corr().to_csv(index=False),
        matrix.where(np.tri(4, dtype=bool)).to_csv(),
        "\n".join(["12", "a b c d", *lower]),
        "\n".join(["/covariance", "12", "a b c d", *lower]).replace(" ", "\t"),
    ):
        with pytest.raises(ValueError, match="covariance or correlation matrix"):
            read_content(tmp_path, text)
    with pytest.raises(ValueError, match="covariance or correlation matrix"):
        load_study(matrix)
