"""How often each group of samples detects each variable."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rootscreen_plugin.core.table import Table
from rootscreen_plugin.preprocessing.group_coverage import find_undetected_variables
from rootscreen_plugin.preprocessing.observations import find_latent_variables
from rootscreen_plugin.results.display import strip_lags
from rootscreen_plugin.results.network import Network


def add_group_prevalence(networks: list[Network], table: Table, prepared: Table) -> list[Network]:
    """Add each group's `prevalence` and `detected` to the variables of its diagnostics.

    `table` is preprocessed, and `prepared` has the variables of the graphs.
    """
    if table.design.group is None or not find_latent_variables(table).size:
        return networks
    has_prevalence = np.array([not np.isnan(v.prevalence) for v in table.variables])
    names = strip_lags(prepared.names, pd.DataFrame(prepared.variables)).to_numpy()
    is_taxon = [variable.kind == "abundance" for variable in table.variables]
    thresholds = np.where(is_taxon, 0, np.nanmin(table.values, axis=0))
    annotated = []
    for network, group in zip(networks, table.split_groups().values(), strict=True):
        undetected = [group.names[k] for k in find_undetected_variables(group)]
        columns = {"detected": ~np.isin(names, undetected)}
        if has_prevalence.any():
            prevalence = (group.data > thresholds).sum() / group.data.count()
            columns["prevalence"] = prevalence.where(has_prevalence).reindex(names).to_numpy()
        variables = network.diagnostics.variables.assign(**columns)
        annotated.append(
            replace(network, diagnostics=replace(network.diagnostics, variables=variables))
        )
    return annotated
