"""Study designs whose handling spans the reader, the filters and the result."""

import numpy as np
import pandas as pd
import pytest

from helpers.datasets import get_edge_set
from helpers.designs import make_noise, make_series
from rootscreen_plugin import Table, analyse, draw_reads, read_table


def draw_taxon_pair(prefix):
    """Return reads of 20 taxa, of which the first causes the second with weight 1."""
    logs = 0.7 * make_noise(300, [f"{prefix}{k}" for k in range(20)])
    logs[f"{prefix}1"] += logs[f"{prefix}0"]
    return draw_reads(logs, spread=1.0, seed=0)


@pytest.mark.parametrize("prefix", ["OTU_", "x"])
@pytest.mark.parametrize(("role", "index"), [("outcome", 1), ("covariate", 0)])
def test_named_taxon_is_log_abundance_in_its_role(prefix, role, index):
    name = f"{prefix}{index}"
    result = analyse(draw_taxon_pair(prefix), counts=True, bootstrap=0, **{f"{role}s": name})
    attributes = result.variables().set_index("variable").loc[name, ["kind", "scale", "role"]]
    assert attributes.tolist() == ["abundance", "log", role]
    weights = result.edges().set_index(["source", "target"])["weight"]
    assert weights.to_dict() == {(f"{prefix}0", f"{prefix}1"): pytest.approx(1, abs=0.2)}
    assert result.get_associations()["effect"].abs().max() == pytest.approx(0.8, abs=0.45)


def test_named_rare_taxon_passes_prevalence_filter():
    reads = draw_taxon_pair("OTU_")
    reads.iloc[30:, 5] = 0
    assert "OTU_5" in analyse(reads, outcomes="OTU_5", bootstrap=0).graph_.names


@pytest.mark.parametrize("is_read_first", [False, True])
def test_named_integer_score_among_counts_is_measurement(tmp_path, is_read_first):
    reads = draw_taxon_pair("x").assign(score=np.random.default_rng(1).poisson(40, 300))
    reads.to_csv(tmp_path / "reads.csv", index=False)
    source = read_table(tmp_path / "reads.csv", counts=True) if is_read_first else reads
    assert isinstance(source, Table) == is_read_first
    variables = analyse(source, counts=True, outcomes="score", bootstrap=0).variables()
    assert variables.set_index("variable").loc["score", "kind"] == "measurement"


@pytest.mark.parametrize("time", ["", "day"])
def test_lags_do_not_span_dropped_rows(time):
    table = make_series(1, 900).drop(columns="subject")
    is_dropped = np.random.default_rng(0).random(900) < 0.55
    table["plate"] = pd.Series(np.arange(900) % 2).mask(is_dropped)
    options = {"batches": "plate", "drop_missing": True, "bootstrap": 0}
    result = analyse(table if time else table.drop(columns="day"), time=time, lags=1, **options)
    assert result.summary.samples == (~is_dropped[1:] & ~is_dropped[:-1]).sum()
    weights = result.edges().set_index(["source", "target", "lag"])["weight"]
    assert weights["a", "b", 1] == pytest.approx(0.6, abs=0.15)


def test_every_sample_is_fitted_or_counted():
    subjects = np.append(np.arange(193) // 4, 100 + np.arange(7))  # 8 subjects have one sample.
    table = make_noise(200, list("abc")).assign(subject=subjects, arm=subjects % 2)
    result = analyse(table, subject="subject", group="arm", bootstrap=0)
    assert sum(network.graph.summary.samples for network in result.networks) == 192
    (note,) = [note for note in result.notes if note.is_exclusion]
    assert "8 of 200 samples" in note


def test_edges_name_their_subject_level():
    table, subjects = make_noise(400, list("abc")), np.arange(400) // 4
    table = table.assign(b=table["b"] + table["a"], c=table["c"] + 3 * (subjects % 2))
    result = analyse(
        table.assign(subject=subjects, sex=subjects % 2), covariates="sex", bootstrap=0
    )
    assert get_edge_set(result) == {("a", "b"), ("sex", "c")}
    levels = result.edges().set_index("source")["subject_level"]
    assert levels.to_dict() == {"a": "within", "sex": "between"}
