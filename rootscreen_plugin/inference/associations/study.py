"""The associations of one analysis, from before the fit to after it."""

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Mask
from rootscreen_plugin.core.messages import Note, format_list
from rootscreen_plugin.core.options import MIN_PREVALENCE, Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.inference.associations import screening
from rootscreen_plugin.inference.associations.observations import Observations, build_observations
from rootscreen_plugin.inference.associations.selection import DeclaredEdgeTests
from rootscreen_plugin.inference.associations.summary import describe_associations
from rootscreen_plugin.preprocessing.lags import add_lags
from rootscreen_plugin.results.network import Network

_MAX_RARE_Q_VALUE = 0.01  # A rare taxon is measured poorly, so it needs more than a discovery.
# The time of a fit grows with the square of the number of taxa, so only the strongest enter.
_MAX_RARE_FRACTION, _MIN_RARE_CAPACITY = 0.25, 10


class AssociationStudy:
    """The association tests of the `raw` table, on the samples and design of `preprocessed`.

    Attributes
    ----------
    rare_taxa : list of str
        The taxa below the default `min_prevalence` that a strong association with a covariate or
        an outcome admits to the network.
    """

    def __init__(self, raw: Table, preprocessed: Table, options: Options) -> None:
        self._observations = Observations(preprocessed, np.zeros(0, bool), [])
        self._tests = screening.create_empty_tests()
        self._notes: list[Note] = []
        self._edge_tests: list[DeclaredEdgeTests] = []
        self.rare_taxa: list[str] = []
        if screening.has_association_tests(preprocessed):
            self._observations = build_observations(raw, preprocessed, options)
            self._tests, self._notes = screening.screen_associations(self._observations)
            if options.min_prevalence == MIN_PREVALENCE:
                self._select_rare_taxa(preprocessed)

    @property
    def notes(self) -> list[Note]:
        """What the tests have found so far. A note of several groups occurs once."""
        edge_notes = (note for tests in self._edge_tests for note in tests.notes)
        return list(dict.fromkeys([*self._notes, *edge_notes]))

    def build_edge_tests(self, preprocessed: Table) -> list[DeclaredEdgeTests]:
        """Return the tests of each group; none if `preprocessed` has no covariate or outcome."""
        if preprocessed.select_declared_variables().names:
            groups = self._select_variables(preprocessed.names).split_groups().values()
            depth_columns = self._observations.depth_columns
            self._edge_tests = [DeclaredEdgeTests(add_lags(g), depth_columns) for g in groups]
        return self._edge_tests

    def build_frame(self, networks: list[Network]) -> pd.DataFrame:
        """Return the result of `get_associations`."""
        table = self._observations.table
        return describe_associations(
            self._tests, table, networks, self._find_group_effects(networks)
        )

    def _select_variables(self, names: list[str]) -> Table:
        table = self._observations.table
        return table.select_columns(pd.Index(table.names).get_indexer(pd.Index(names)))

    def _select_rare_taxa(self, preprocessed: Table) -> None:
        table, n_modelled = self._observations.table, len(preprocessed.names)
        pairs = self._tests.loc[self._tests["q_value"] <= _MAX_RARE_Q_VALUE, ["source", "target"]]
        is_declared = pairs.isin(range(n_modelled)) & ~pairs.isin(
            set(table.find_variables(role="variable"))
        )
        columns = pd.unique(pairs[is_declared.any(axis=1)].to_numpy().ravel())
        n_taxa = len(preprocessed.find_variables(kind="abundance"))
        capacity = max(int(_MAX_RARE_FRACTION * n_taxa), _MIN_RARE_CAPACITY)
        self.rare_taxa = [table.names[k] for k in columns[columns >= n_modelled][:capacity]]
        if self.rare_taxa:
            text = (
                f"Kept {len(self.rare_taxa)} rare taxa in the network for their strong association "
                f"with a covariate or an outcome: {format_list(self.rare_taxa)}."
            )
            self._notes.append(Note(text, code="associated-rare-taxa"))

    def _find_group_effects(self, networks: list[Network]) -> pd.DataFrame:
        """Test the group's levels on each variable, given its parents in any group's network.

        The result is a Boolean frame with a row for each variable and a column for each level.
        """
        table, names = self._observations.table, networks[0].graph.names
        if table.design.group is None:
            return pd.DataFrame(index=names, dtype=bool)
        levels = [v.name for v in table.variables if v.factor == table.design.group]
        pooled = add_lags(
            self._select_variables([*pd.Index(table.names).intersection(names), *levels])
        )
        columns = pd.Index(pooled.names).get_indexer(pd.Index(names))
        parents: Mask = np.zeros((len(pooled.names), len(pooled.names)), bool)
        parents[np.ix_(columns, columns)] = np.any([n.graph.structure.parents for n in networks], 0)
        is_direct = DeclaredEdgeTests(pooled, self._observations.depth_columns).find_direct_effects(
            pooled.find_variables(factor=table.design.group),
            parents,
            np.ones((len(parents), len(levels)), bool),
        )
        return pd.DataFrame(is_direct[columns], names, levels)
