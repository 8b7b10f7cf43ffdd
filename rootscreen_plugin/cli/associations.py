"""The lines on associations in the summary of `rootscreen fit`."""

import pandas as pd

from rootscreen_plugin.core.messages import format_count
from rootscreen_plugin.inference.associations.screening import MAX_Q_VALUE
from rootscreen_plugin.report.associations import label_associations
from rootscreen_plugin.report.names import shorten_lineages
from rootscreen_plugin.results.analysis import AnalysisRecord

_MAX_EXAMPLES = 3


def format_association_summary(analysis: AnalysisRecord) -> list[str]:
    """Return the count and the strongest associations of each declared column, and of tables."""
    tests = label_associations(analysis)
    if tests.empty:
        return []
    partners = tests["source"].mask(tests["role"] == "covariate", tests["target"])
    partners = partners.mask(
        tests["role"] == "tables", tests["source"] + " with " + tests["target"]
    )
    families = tests.assign(partner=partners).groupby("family", sort=False)
    lines = [f"  {family}: {_format_family(rows)}" for family, rows in families]
    return [f"Associations at q <= {MAX_Q_VALUE}, all listed in associations.csv:", *lines]


def _format_family(tests: pd.DataFrame) -> str:
    discoveries = tests[tests["q_value"] <= MAX_Q_VALUE]
    n_tests = format_count(len(tests), "test")
    if discoveries.empty:
        return f"none in {n_tests}."
    examples = ", ".join(
        f"{shorten_lineages(partner)} ({effect:+.2g})"
        for partner, effect in discoveries[["partner", "effect"]].head(_MAX_EXAMPLES).to_numpy()
    )
    counts = f"{len(discoveries):,} in {n_tests}, {discoveries['direct'].sum():,} direct"
    return f"{counts}. Strongest: {examples}."
