"""The association tests: each covariate and outcome against each variable, and between tables."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.messages import Note, format_list
from rootscreen_plugin.core.table import Table, Variable
from rootscreen_plugin.inference.associations.correlation import combine_p_values
from rootscreen_plugin.inference.associations.observations import Observations, append_variables
from rootscreen_plugin.inference.associations.regression import (
    AdjustedRows,
    Columns,
    StudyRegression,
)
from rootscreen_plugin.numerics.glm import compute_q_values

MAX_Q_VALUE = 0.05
"""The false discovery rate of the associations."""
_MAX_PAIRS = 500_000  # rows kept for two tables; more would make result.json too large to open
_BLOCK_PAIRS = 250_000  # tested at once, which bounds the memory of the intermediate arrays
_MIN_CONFOUNDING_CORRELATION = 0.5  # Below it, one covariate adds under a third to a variance.
_DTYPES = {
    "source": int,
    "target": int,
    "effect": float,
    "std_error": float,
    "p_value": float,
    "q_value": float,
    "detection_effect": float,
}


def has_association_tests(table: Table) -> bool:
    """Return whether `table` has a covariate, an outcome, a group or several tables."""
    is_declared = any(variable.role != "variable" for variable in table.variables)
    libraries = {variable.library for variable in table.variables} - {""}
    return is_declared or table.design.group is not None or len(libraries) > 1


def group_declared_columns(table: Table, role: str) -> list[Indices]:
    """Return the columns of each covariate or outcome: one, or one for each level."""
    columns: dict[str, list[int]] = {}
    for index in table.find_variables(role=role, lag=0).tolist():
        variable = table.variables[index]
        columns.setdefault(variable.factor or variable.name, []).append(index)
    return [np.array(indices) for indices in columns.values()]


def create_empty_tests() -> pd.DataFrame:
    """Return a frame with the columns of `screen_associations` and no rows."""
    return pd.DataFrame(columns=list(_DTYPES)).astype(_DTYPES)


def screen_associations(observations: Observations) -> tuple[pd.DataFrame, list[Note]]:
    """Test all associations, with q-values for each declared column and each pair of tables.

    Returns
    -------
    tests : DataFrame
        One row for each pair that can be tested, by q-value. `source` and `target` are column
        indices of `observations.table`.
    notes : list of Note
    """
    screen, families, notes = _Screen(observations), [create_empty_tests()], []
    for blocks in screen.compute_families():
        family = pd.concat(blocks)
        family["q_value"] = _compute_adaptive_q_values(family["p_value"].to_numpy())
        if len(family) > _MAX_PAIRS:
            text = (
                f"Of {len(family):,} tested pairs, the associations list the {_MAX_PAIRS:,} with "
                "the smallest p-values. Their q-values allow for all tests."
            )
            notes.append(Note(text, code="associations-truncated"))
            family = family.nsmallest(_MAX_PAIRS, "p_value")
        families.append(family)
    tests = pd.concat(families).sort_values(["q_value", "p_value"], ignore_index=True)
    return tests, [*notes, *screen.find_confounded_covariates(tests)]


def _compute_adaptive_q_values(p_values: Floats) -> Floats:
    """Scale the Benjamini-Hochberg q-values by the fraction of the tests that they do not reject.

    This is the two-stage procedure of Benjamini, Krieger and Yekutieli (2006). It gains power where
    many associations are real, and changes nothing where the first stage finds none.
    """
    q_values = compute_q_values(p_values)
    null_fraction = np.count_nonzero(q_values > MAX_Q_VALUE) / max(len(q_values), 1)
    return np.maximum(null_fraction * q_values, p_values)


class _Screen:
    """Tests of pairs of columns, on their values and on whether they were detected."""

    def __init__(self, observations: Observations) -> None:
        self._table = table = observations.table
        censored = np.flatnonzero(observations.is_censored)
        values = table.values[:, censored]
        is_detected = np.where(np.isnan(values), np.nan, values > np.fmin.reduce(values, axis=0))
        indicators = [Variable(table.names[k]) for k in censored]
        self._regression = StudyRegression(
            append_variables(table, is_detected, indicators), observations.depth_columns
        )
        self._detection_column = np.full(len(table.names), -1)
        self._detection_column[censored] = len(table.names) + np.arange(len(censored))

    def compute_families(self) -> Iterator[list[pd.DataFrame]]:
        """Yield the tests of each family, in blocks."""
        table = self._table
        variables, outcomes = (table.find_variables(role=role) for role in ("variable", "outcome"))
        if not variables.size:
            return
        for levels in group_declared_columns(table, "covariate"):
            target_sets = [variables, *outcomes[:, None]]
            yield [self._regress_on_level(k, levels, t) for k, t in product(levels, target_sets)]
        for levels in group_declared_columns(table, "outcome"):
            if table.variables[levels[0]].is_discrete:
                # The effect is then the variable's difference between levels, as for a covariate.
                blocks = [self._regress_on_level(k, levels, variables) for k in levels]
                yield [b.assign(source=b["target"], target=b["source"]) for b in blocks]
            else:
                yield [self._regress_block(self._regression.get_rows(*levels), variables, levels)]
        libraries = dict.fromkeys(v.library for v in table.variables if v.library)
        tables = [table.find_variables(role="variable", library=name) for name in libraries]
        for sources, targets in combinations(filter(len, tables), 2):
            n_blocks = min(1 + len(sources) * len(targets) // _BLOCK_PAIRS, len(sources))
            rows = self._regression.get_rows()
            yield [self._regress_block(rows, s, targets) for s in np.array_split(sources, n_blocks)]

    def find_confounded_covariates(self, tests: pd.DataFrame) -> Iterator[Note]:
        """Name the variables that follow each of two covariates only without the other."""
        table = self._table
        variables, covariates = (table.find_variables(role=r) for r in ("variable", "covariate"))
        discoveries = tests[tests["q_value"] <= MAX_Q_VALUE]
        correlations = table.select_columns(covariates).data.corr().abs().to_numpy()
        for pair in covariates[
            np.argwhere(np.triu(correlations >= _MIN_CONFOUNDING_CORRELATION, 1))
        ]:
            first, second = (table.variables[k] for k in pair)
            if not variables.size or (first.factor and first.factor == second.factor):
                continue
            is_shared = ~np.isin(
                variables, discoveries.loc[discoveries["source"].isin(pair), "target"]
            )
            for k in pair:
                alone = self._regression.get_rows(k).regress_pairs([k], variables, omitted=pair)
                is_shared &= (
                    compute_q_values(np.nan_to_num(alone.p_values[0], nan=1)) <= MAX_Q_VALUE
                )
            if is_shared.any():
                yield Note(
                    f"The data cannot distinguish {first.name} from {second.name} as a cause of "
                    f"{format_list(table.names[k] for k in variables[is_shared])}, since they are "
                    "correlated. Each is significant only without the other.",
                    code="indistinguishable-causes",
                )

    def _regress_on_level(self, level: int, levels: Indices, targets: Indices) -> pd.DataFrame:
        rows = self._regression.get_rows(level, targets[0])
        return self._regress_block(rows, np.array([level]), targets, given=levels)

    def _regress_block(
        self, rows: AdjustedRows, sources: Indices, targets: Indices, given: Columns = ()
    ) -> pd.DataFrame:
        """Test each pair in up to four ways: the value or the detection of either end."""
        predictors, source_parts = self._add_detection_columns(sources)
        responses, target_parts = self._add_detection_columns(targets)
        # The padding is the NaN that index -1 selects for a column without a detection test.
        slopes, std_errors, p_values = (
            np.pad(field, (0, 1), constant_values=np.nan)
            for field in rows.regress_pairs(predictors, responses, given)
        )
        parts = [np.ix_(*part) for part in product(source_parts, target_parts)]
        values, target_detection = parts[:2]
        frame = pd.DataFrame(
            {
                "source": np.repeat(sources, len(targets)),
                "target": np.tile(targets, len(sources)),
                "effect": slopes[values].ravel(),
                "std_error": std_errors[values].ravel(),
                "p_value": combine_p_values(np.array([p_values[part] for part in parts])).ravel(),
                "detection_effect": slopes[target_detection].ravel(),
            }
        )
        return frame.dropna(subset="effect")

    def _add_detection_columns(self, columns: Indices) -> tuple[Indices, tuple[Indices, Indices]]:
        """Return `columns` with their indicators, and the positions of both in that array."""
        indicators = self._detection_column[columns]
        has_indicator = indicators >= 0
        positions = np.where(has_indicator, len(columns) + has_indicator.cumsum() - 1, -1)
        return np.append(columns, indicators[has_indicator]), (np.arange(len(columns)), positions)
