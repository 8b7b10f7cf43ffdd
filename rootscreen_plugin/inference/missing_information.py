"""The sample size that missing cells leave for the model checks."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.table import Table
from rootscreen_plugin.results.network import Network


def discount_missing_cells(networks: list[Network], table: Table) -> list[Network]:
    """Scale each `Diagnostics.sample_size` to the rows in which a typical pair is observed.

    Imputed cells obey the model, so they cannot show a violation. `table` is preprocessed.
    """
    pair_fraction = (1 - np.median(np.isnan(table.values).mean(axis=0))) ** 2
    discounted = []
    for network in networks:
        size = network.diagnostics.sample_size
        diagnostics = replace(network.diagnostics, sample_size=size and round(size * pair_fraction))
        discounted.append(replace(network, diagnostics=diagnostics))
    return discounted
