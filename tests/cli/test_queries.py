import io

import pandas as pd
import pytest
from click.testing import CliRunner

from helpers.paths import STORED_RESULTS
from rootscreen_plugin.cli.main import main

CHAIN, GROUPED = STORED_RESULTS / "result_v1.json", STORED_RESULTS / "result_v2.json"


def read_output(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return pd.read_csv(io.StringIO(result.stdout)), result.stderr


def test_effect_prints_interval_and_paths(cli):
    summary, path = cli("effect", CHAIN, "a", "d").splitlines()
    assert summary.startswith("The total effect of a on d is 0.505 unit per unit (95% interval 0.4")
    assert path == "  +0.505  a -> b -> c -> d  (in 100% of resamples)"
    assert "no path" in cli("effect", CHAIN, "d", "a")


def test_effect_without_target_lists_every_variable():
    frame, _ = read_output("effect", CHAIN, "b")
    assert frame["variable"].tolist() == ["c", "d", "a"]
    assert frame["effect"].tolist() == pytest.approx([0.8, 0.64, 0], abs=0.02)


def test_effect_covers_each_group(cli):
    assert read_output("effect", GROUPED, "a")[0]["group"].nunique() == 2
    output = cli("effect", GROUPED, "c", "d")
    assert output.count("Group ") == 2
    assert "is not identified" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["effect", CHAIN, "aa", "d"], "The nearest are a"),
        (["effect", CHAIN, "a", "--lag", 1], "needs EFFECT"),
        (["effect", CHAIN, "a", "d", "--group", "x"], "has no groups"),
        (["compare", CHAIN, GROUPED], "second_group must be one of"),
    ],
)
def test_invalid_query_prints_one_line(cli, arguments, message):
    (line,) = cli(*arguments, status=1).splitlines()
    assert message in line


def test_compare_prints_edges_and_chance():
    frame, summary = read_output("compare", CHAIN, CHAIN)
    assert frame["replicated"].tolist() == [True] * 3
    assert "same sign: 3, against 2.0 by chance" in summary
