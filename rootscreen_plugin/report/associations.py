"""The associations of an analysis, grouped by the question that they answer."""

import pandas as pd

from rootscreen_plugin.core.table import DISCRETE_KINDS
from rootscreen_plugin.results.analysis import AnalysisRecord

BETWEEN_TABLES = "Between tables"


def label_associations(analysis: AnalysisRecord) -> pd.DataFrame:
    """Return `get_associations` with three more columns.

    `role` is "covariate" (or a group), "outcome" or "tables". `family` is that covariate or outcome
    with its level, or `BETWEEN_TABLES`. `is_discrete` marks the outcomes that have levels.
    """
    frame, annotations = analysis.get_associations(), analysis.annotations
    annotations = annotations.set_axis(analysis.graph_.names)
    has_covariate = frame["source"].map(annotations["role"]).eq("covariate")
    has_covariate |= frame["source"].str.startswith(f"{analysis.settings['group']}=")
    outcomes = frame["level"].where(frame["level"] != "", frame["target"])
    has_outcome = outcomes.map(annotations["role"]).eq("outcome")
    return frame.assign(
        role=pd.Series("tables", frame.index)
        .mask(has_outcome, "outcome")
        .mask(has_covariate, "covariate"),
        family=frame["source"].where(has_covariate, outcomes.where(has_outcome, BETWEEN_TABLES)),
        is_discrete=has_outcome & outcomes.map(annotations["kind"]).isin(DISCRETE_KINDS),
    )
