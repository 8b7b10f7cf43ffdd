import numpy as np
import pandas as pd
import pytest

from helpers.tables import load_study, write_file
from helpers.tool_formats import GENES, NPX, make_long

NOISE = np.random.default_rng(0).normal(size=96)


@pytest.mark.parametrize(
    ("headings", "table", "other_columns"),
    [
        (("tube", "thing", "amount"), NPX, {}),
        (("tube", "thing", "amount"), NPX.set_axis(range(10, 18), axis=1), {}),
        (("tube", "thing", "amount"), NPX.set_axis(range(100, 112)), {}),
        (("id", "variable", "value"), NPX, {"age": np.repeat(range(12), 8)}),
        (("Sample", "Analyte", "Conc"), NPX, {"CV": NOISE, "Signal": NOISE**2}),
        (("Raw file", "Proteins", "Intensity"), NPX, {"Score": NOISE}),
        (("patient", "assay", "result"), NPX, {f"flag{k}": NOISE + k for k in range(5)}),
    ],
)
def test_check_not_long_names_the_columns(tmp_path, headings, table, other_columns):
    frame = make_long(table, *headings).assign(**other_columns)
    for source in frame, write_file(tmp_path, frame.to_csv(index=False)):
        with pytest.raises(ValueError, match=rf"--long-format .+ {headings[2]}"):
            load_study(source)


def test_check_not_long_accepts_declared_treatment():
    frame = make_long(NPX, "subject", "compound", "pulse").assign(weight=NOISE)
    assert load_study(frame, covariates="compound").names == ["pulse", "weight"]


def test_check_not_long_rejects_three_keys():
    frame = make_long(NPX, "tube", "thing", "value")
    with pytest.raises(ValueError, match="the table is long"):
        load_study(pd.concat([frame.assign(hour=hour, value=NOISE + hour) for hour in (0, 2, 8)]))


@pytest.mark.parametrize("heading", ["visit", "site", "assay", "compound", "gene"])
def test_check_not_long_accepts_repeated_measures(heading):
    design = pd.MultiIndex.from_product([list("abcd"), list("xyz")], names=["subject", heading])
    assert load_study(NPX.set_axis(design).reset_index()).names == GENES


def test_check_not_long_accepts_one_time_varying_column():
    design = pd.MultiIndex.from_product([list("abcd"), list("xyz")], names=["subject", "visit"])
    frame = pd.DataFrame({"dose": np.repeat(NOISE[:4], 3), "response": NOISE[:12]}, design)
    assert load_study(frame.reset_index()).names == ["dose", "response"]
