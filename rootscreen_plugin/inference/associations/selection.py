"""Tests of the edges at covariates and outcomes, on all rows.

Their direction is known, so each is a regression with a false discovery rate. Resamples would have
half the rows, and would split their votes among correlated causes.
"""

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.messages import Note, format_list
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.inference.associations.correlation import combine_p_values
from rootscreen_plugin.inference.associations.regression import Columns, StudyRegression
from rootscreen_plugin.inference.associations.screening import MAX_Q_VALUE, group_declared_columns
from rootscreen_plugin.numerics.glm import compute_q_values
from rootscreen_plugin.scores.equations import ColumnLayout
from rootscreen_plugin.scores.local import FALSE_EDGE_RATE

_MAX_STEPS = 100  # The tests are no likelihood, so a stepwise search could cycle.


class DeclaredEdgeTests:
    """The tests on one observed `table`, whose columns are those of the graph.

    Attributes
    ----------
    notes : list of Note
        The selected causes that the data cannot distinguish from others.
    """

    def __init__(self, table: Table, depth_columns: list[str]) -> None:
        self._table, self._layout = table, ColumnLayout(table)
        self._regression = StudyRegression(table, depth_columns)
        self.notes: list[Note] = []

    def add_edges(self, parents: Mask, allowed: Mask) -> Mask:
        """Return `parents` with the `allowed` edges that pass. Both are indexed [effect, cause]."""
        layout, parents = self._layout, parents.copy()
        # The edges from lagged variables need the bias correction of the fit.
        is_candidate = ~layout.is_covariate & ~layout.is_lagged
        for levels in group_declared_columns(self._table, "outcome"):
            initial = np.flatnonzero(parents[levels[0]] & ~layout.is_covariate)
            candidates = np.flatnonzero(is_candidate & allowed[levels[0]])
            causes = self._select_causes(levels, candidates, initial.tolist())
            self._note_alternatives(levels, candidates, causes)
            parents[np.ix_(levels, layout.get_columns(layout.node_index[causes]))] = True
        for levels in group_declared_columns(self._table, "covariate"):
            parents[:, levels] |= self.find_direct_effects(levels, parents, allowed[:, levels])
        return parents

    def find_direct_effects(self, levels: Indices, parents: Mask, allowed: Mask) -> Mask:
        """Test one covariate's `levels` on each variable, given that variable's other parents.

        `allowed` and the result have shape (n_variables, n_levels).
        """
        layout = self._layout
        is_tested = allowed & (~layout.is_covariate & ~layout.is_lagged)[:, None]
        # Variables with the same adjustment, such as all those without parents, share one call.
        batches: dict[tuple[bool, tuple[int, ...]], list[int]] = {}
        for target in np.flatnonzero(is_tested.any(axis=1)).tolist():
            given = np.flatnonzero(parents[target] & ~layout.is_covariate)
            batches.setdefault((layout.is_per_subject[target], tuple(given)), []).append(target)
        p_values = np.full(allowed.shape, np.nan)
        for (_, causes), targets in batches.items():
            for index, level in enumerate(levels):
                rows = self._regression.get_rows(level, targets[0])
                p_values[targets, index] = rows.regress_pairs([level], targets, causes).p_values[0]
        for node in layout.get_nodes(layout.node_size[layout.node_index] > 1):
            columns = layout.get_columns([node])
            p_values[columns] = combine_p_values(p_values[columns])
        is_tested &= ~np.isnan(p_values)
        is_direct = np.zeros_like(is_tested)
        if is_tested.any():
            is_direct[is_tested] = compute_q_values(p_values[is_tested]) <= FALSE_EDGE_RATE
        return is_direct

    def _select_causes(self, levels: Indices, candidates: Indices, initial: list[int]) -> list[int]:
        """Extend `initial` stepwise. Of m candidates, k causes each need p ≤ q·k / m.

        This is the Benjamini-Hochberg threshold as a penalty (Benjamini and Gavrilov 2009).
        """
        causes = list(initial)
        for _ in range(_MAX_STEPS):
            remaining = np.setdiff1d(candidates, causes)
            if not remaining.size:
                break
            p_values = self._compute_p_values(levels, remaining, causes)
            if p_values.min() > FALSE_EDGE_RATE * (len(causes) + 1) / len(candidates):
                break
            causes.append(int(remaining[p_values.argmin()]))
            while added := causes[len(initial) :]:
                p_values = np.concatenate(
                    [self._compute_p_values(levels, [k], _remove_item(causes, k)) for k in added]
                )
                if p_values.max() <= FALSE_EDGE_RATE * len(causes) / len(candidates):
                    break
                causes.remove(added[p_values.argmax()])
        return causes

    def _note_alternatives(self, levels: Indices, candidates: Indices, causes: list[int]) -> None:
        """Name the variables that would be selected in place of a cause, and make it redundant."""
        names, outcome = self._table.names, self._table.variables[levels[0]]
        remaining = np.setdiff1d(candidates, causes)
        for cause in np.intersect1d(causes, candidates).tolist() if remaining.size else ():
            others = _remove_item(causes, cause)
            p_values = self._compute_p_values(levels, remaining, others)
            ranking = np.argsort(p_values)
            is_eligible = p_values[ranking] <= FALSE_EDGE_RATE * len(causes) / len(candidates)
            if alternatives := [
                names[k]
                for k in remaining[ranking[is_eligible]]
                if self._compute_p_values(levels, [cause], [*others, k])[0] > MAX_Q_VALUE
            ]:
                text = (
                    f"The data cannot distinguish {names[cause]} from {format_list(alternatives)} "
                    f"as a cause of {outcome.factor or outcome.name}, since they are correlated. "
                    "Its edge may belong to any of them."
                )
                self.notes.append(Note(text, code="indistinguishable-causes"))

    def _compute_p_values(self, levels: Indices, causes: Columns, given: Columns) -> Floats:
        """Test each of `causes` on all `levels` of an outcome. An untestable one gets 1."""
        rows = self._regression.get_rows(*levels)
        p_values = [rows.regress_pairs([k], causes, [*given, *levels]).p_values[0] for k in levels]
        return np.nan_to_num(combine_p_values(np.array(p_values)), nan=1)


def _remove_item(items: list[int], item: int) -> list[int]:
    return [other for other in items if other != item]
