"""Detecting whether the samples are in rows or columns."""

from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

from helpers.tables import (
    MEASUREMENTS,
    OTUS,
    assert_table_equal,
    load_study,
    read_content,
    write_file,
)
from helpers.tool_formats import NPX


@pytest.mark.parametrize("heading", ["sample", "sample_id", "Patient", "id", ""])
@pytest.mark.parametrize("variant", ["Plot aa{}", "Healthy_donor_{}", "Crohn patient {}"])
def test_orientation_ignores_ids_that_resemble_species(tmp_path, heading, variant):
    data = MEASUREMENTS.set_axis([variant.format(letter) for letter in ascii_lowercase[:12]])
    assert_table_equal(read_content(tmp_path, data.to_csv(index_label=heading)), MEASUREMENTS)


@pytest.mark.parametrize("ids", [None, "", "id", "patient"])
def test_orientation_keeps_s1_to_s6_as_variables(tmp_path, ids):
    data = load_diabetes(as_frame=True, scaled=False).frame
    text = data.add_prefix("P", axis=0).to_csv(index=ids is not None, index_label=ids)
    assert_table_equal(read_content(tmp_path, text), data)


@pytest.mark.parametrize(
    "text",
    [
        OTUS.T.to_csv(index_label="sample"),
        OTUS.to_csv(index_label="gene"),
        MEASUREMENTS.set_axis(["s1", "s2", "s3", "s4"], axis=1).add_prefix("P", axis=0).to_csv(),
        "name,p,q,r,s\nu,1,20,3,4\nv,4,5,60,1\nw,70,8,9,2\n",
    ],
    ids=["sample above OTUs", "gene metadata OTUs", "s1 above many rows", "no evidence"],
)
def test_orientation_raises_on_conflicting_or_absent_evidence(tmp_path, text):
    with pytest.raises(ValueError, match="--samples-in"):
        read_content(tmp_path, text)
    rows, columns = (
        read_content(tmp_path, text, samples_in=axis).data for axis in ("rows", "columns")
    )
    np.testing.assert_array_equal(rows, columns.T)


def test_orientation_follows_metadata_ids(tmp_path):
    path = write_file(tmp_path, "name,p,q,r,s\nu,1,20,3,4\nv,4,5,60,1\nw,70,8,9,2\n")
    assert load_study(path, metadata=pd.DataFrame({"age": 1}, list("pqrs"))).names == list("uvw")
    assert load_study(path, metadata=pd.DataFrame({"age": 1}, list("uvw"))).names == list("pqrs")


def test_orientation_of_transposed_frame():
    assert_table_equal(load_study(OTUS.T), OTUS)
    assert_table_equal(load_study(MEASUREMENTS.T, samples_in="columns"), MEASUREMENTS)


def test_detect_orientation_asks_about_numbered_row_of_unknown_label(tmp_path):
    classes = pd.DataFrame([[0, 1] * 6], ["Cachexia"], NPX.index)
    text = pd.concat([classes, NPX.T]).to_csv(index_label="Sample")
    with pytest.raises(ValueError, match=r"classes in the row 'Cachexia'.*--samples-in"):
        read_content(tmp_path, text)
