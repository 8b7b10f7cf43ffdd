"""The variables that preprocessing left out, each with its reason."""

import numpy as np
import pandas as pd

from rootscreen_plugin.core.messages import format_percent
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.preprocessing.filters import compute_prevalence

# An ASV table may have 100,000 singletons, which would make result.json and the report slow.
MAX_LISTED_EXCLUSIONS = 5000


def list_excluded_variables(raw: Table, preprocessed: Table, options: Options) -> pd.DataFrame:
    """Return name, lineage and reason for the most prevalent variables that only `raw` has."""
    kept = {*preprocessed.names, *preprocessed.samples, *options.named_columns}
    excluded = raw.select_columns([k for k, name in enumerate(raw.names) if name not in kept])
    prevalences, rows = compute_prevalence(excluded.values), []
    for index in np.argsort(-prevalences, kind="stable")[:MAX_LISTED_EXCLUSIONS]:
        variable, prevalence = excluded.variables[index], prevalences[index]
        if variable.kind != "abundance":
            reason = "it has too many missing values"
        elif prevalence == 0:
            reason = "it was detected in no sample"
        elif prevalence < options.min_prevalence:
            percentage = format_percent(np.floor(100 * prevalence) / 100)
            reason = (
                f"it was detected in {percentage} of the samples, and --min-prevalence requires "
                f"{100 * options.min_prevalence:g}%"
            )
        else:
            reason = "in the analysed samples it is constant, or below --min-prevalence"
        rows.append((variable.name, variable.lineage, reason))
    return pd.DataFrame(rows, columns=["name", "lineage", "reason"], dtype=str)
