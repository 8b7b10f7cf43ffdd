"""The causal queries of an analysis: total effects, paths and interventions."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.messages import emit_warning, format_list
from rootscreen_plugin.core.names import Column, get_variable_index
from rootscreen_plugin.core.table import DISCRETE_KINDS
from rootscreen_plugin.inference.causal_paths import list_paths
from rootscreen_plugin.inference.structural_model import StructuralModel
from rootscreen_plugin.inference.total_effects import EffectEstimator, Effects
from rootscreen_plugin.report.names import shorten_names
from rootscreen_plugin.results.analysis import AnalysisRecord
from rootscreen_plugin.results.display import strip_lags
from rootscreen_plugin.results.total_effect import TotalEffect


class CausalQueries(AnalysisRecord):
    """The queries of `Analysis`; see docs/effects.md.

    A variable is given by its name, its short name in the report, or its index in `graph_.names`.
    If there are groups, `group` must name one level.
    """

    def estimate_total_effect(
        self, cause: Column, effect: Column, *, lag: int | None = None, group: str | None = None
    ) -> TotalEffect:
        """Estimate the mean change in `effect` per unit of `cause`, along all paths.

        The change in a discrete variable is one of probability. If the effect is not identified,
        this warns, and the interval covers every possibility.

        Parameters
        ----------
        cause, effect : str or int
        lag : int, optional
            The number of visits from `cause` to `effect`, also written as in "a[t-1]". By default,
            the smallest at which a path joins them.
        group : str, optional

        Returns
        -------
        TotalEffect
            With estimate, ci_low, ci_high, identified, range_low, range_high, lag and unit.
        """
        source, target, lags = self._resolve_pair(cause, effect, lag)
        estimator = EffectEstimator(self.get_network(group), self.annotations)
        effects = estimator.estimate_effects(np.array([source]))
        lag = next((k for k in lags if effects.has_path[k, target, 0]), lags[0])
        numbers = {
            name: getattr(effects, name)[lag, target, 0].item()
            for name in ("estimate", "ci_low", "ci_high", "range_low", "range_high")
        }
        if math.isnan(numbers["estimate"]):
            estimator.model.network.get_data()  # Raises: log odds need the data to be converted.
        unit = f"{self._get_unit(target, 'probability')} per {self._get_unit(source, 'unit')}"
        result = TotalEffect(
            self.graph_.names[source], self.graph_.names[target], lag=lag, unit=unit, **numbers
        )
        if not result.identified:
            emit_warning(str(result))
        return result

    def estimate_total_effects(self, cause: Column, *, group: str | None = None) -> pd.DataFrame:
        """Estimate the total effect of `cause` on every other variable, strongest first.

        Returns
        -------
        DataFrame
            `variable` and `effect`, and the other columns of `predict_intervention`.
        """
        (column,), _ = self._resolve_shifts({cause: 1})
        frame = self._tabulate_changes(np.array([column]), None, group)
        frame = frame.drop(self.graph_.names[column]).rename(columns={"change": "effect"})
        return frame.sort_values("effect", key=abs, ascending=False, kind="stable").reset_index()

    def get_paths(
        self,
        cause: Column,
        effect: Column,
        *,
        lag: int | None = None,
        group: str | None = None,
        max_paths: int = 1000,
    ) -> pd.DataFrame:
        """List the paths of the reported graph from `cause` to `effect`, strongest first.

        Parameters
        ----------
        cause, effect : str or int
        lag : int, optional
            Only the paths that span this many visits.
        group : str, optional
        max_paths : int
            At each lag. If there are more, this warns.

        Returns
        -------
        DataFrame
            `path` is a tuple of names, and `effect` its term of the total effect. `presence` is the
            fraction of resamples that have all its edges, and `directed` is false if one of them
            is undirected. With lags there is also `lag`.
        """
        if not isinstance(max_paths, Integral) or max_paths < 1:
            raise ValueError(f"max_paths must be a positive integer, got {max_paths!r}.")
        source, target, lags = self._resolve_pair(cause, effect, lag)
        model = StructuralModel(self.get_network(group), self.annotations)
        return list_paths(model, source, target, lags, int(max_paths))

    def predict_intervention(
        self, shifts: Mapping[str, float], *, group: str | None = None
    ) -> pd.DataFrame:
        """Predict the change in the mean of every variable if `shifts` are added to some.

        A shifted variable still responds to its causes, including other shifted ones.

        Parameters
        ----------
        shifts : mapping of str to float
            On the fitted scale: for a log abundance, log(2) doubles it.
        group : str, optional

        Returns
        -------
        DataFrame
            Indexed by variable, with change, ci_low, ci_high, identified, range_low and range_high.
            With lags, rows such as "b[t+1]" hold the changes at the following visits.
        """
        columns, amounts = self._resolve_shifts(shifts)
        return self._tabulate_changes(columns, np.array(amounts), group)

    def _tabulate_changes(
        self, columns: Indices, shifts: Floats | None, group: str | None
    ) -> pd.DataFrame:
        estimator = EffectEstimator(self.get_network(group), self.annotations)
        model, effects = estimator.model, estimator.estimate_effects(columns, shifts)
        is_listed = np.tile((model.lags == 0) & ~model.is_static, (model.max_lag + 1, 1))
        is_listed[0] |= model.is_static
        rows = Effects._make(field[is_listed, 0] for field in effects)
        if np.isnan(rows.estimate).any():
            emit_warning(
                "This result was saved in format 1 or 2, without the data that convert log odds, "
                "so changes at or beyond a discrete variable are NaN. To get them, refit the table."
            )
        names = [
            self.graph_.names[column] + f"[t+{lag}]" * bool(lag)
            for lag, column in np.argwhere(is_listed).tolist()
        ]
        fields = {
            "change": rows.estimate,
            "ci_low": rows.ci_low,
            "ci_high": rows.ci_high,
            "identified": rows.range_low == rows.range_high,
            "range_low": rows.range_low,
            "range_high": rows.range_high,
        }
        return pd.DataFrame(fields, pd.Index(names, name="variable"))

    def _find_column(self, variable: Column) -> int:
        """Return the index in `graph_.names` of a name, a short name or a two-level factor."""
        names = self.graph_.names
        if not isinstance(variable, str) or variable in names:
            return get_variable_index(variable, names)
        is_present = self.annotations["lag"].to_numpy() == 0
        levels = np.flatnonzero((self.annotations["factor"] == variable) & is_present)
        if len(levels) > 1:
            raise ValueError(
                f"{variable!r} is categorical. Name one of its levels: "
                f"{format_list(names[level] for level in levels)}."
            )
        if len(levels):
            return int(levels[0])
        aliases = names + shorten_names(names, self.annotations["lineage"].tolist())
        columns = {alias: index % len(names) for index, alias in enumerate(aliases)}
        return list(columns.values())[get_variable_index(variable, list(columns))]

    def _resolve_pair(
        self, cause: Column, effect: Column, lag: int | None
    ) -> tuple[int, int, list[int]]:
        """Return the columns of both variables at lag 0, and the lags that the query allows."""
        names, lags = self.graph_.names, self.annotations["lag"].tolist()
        source, target = self._find_column(cause), self._find_column(effect)
        if lags[target]:
            raise ValueError(f"effect must not be lagged, got {effect!r}. Lag the cause instead.")
        if lags[source]:
            if lag not in (None, lags[source]):
                raise ValueError(f"lag={lag!r} contradicts cause={cause!r}. Omit one of the lags.")
            lag, source = (
                lags[source],
                names.index(strip_lags(names, self.annotations).iloc[source]),
            )
        has_lags = names[source] in set(strip_lags(names, self.annotations)[np.array(lags) > 0])
        allowed = list(range(max(lags) + 1 if has_lags else 1))
        if lag is not None:
            if not isinstance(lag, Integral) or lag not in allowed:
                raise ValueError(
                    f"lag must be one of {format_list(allowed)} for {cause!r}, got {lag!r}."
                )
            allowed = [int(lag)]
        if source == target and not (allowed := [k for k in allowed if k]):
            raise ValueError(f"cause and effect must differ, got {cause!r} for both.")
        return source, target, allowed

    def _resolve_shifts(self, shifts: Mapping[Any, float]) -> tuple[Indices, list[float]]:
        if not hasattr(shifts, "items") or not len(shifts):
            raise ValueError(
                f'shifts must map names to numbers, as in {{"a": 1.0}}, got {shifts!r}.'
            )
        amounts: dict[int, float] = {}
        for name, amount in shifts.items():
            column = self._find_column(name)
            if not isinstance(amount, Real) or not math.isfinite(amount):
                raise ValueError(f"The shift of {name!r} must be a finite number, got {amount!r}.")
            if self.annotations["lag"].iloc[column]:
                raise ValueError(
                    f"The lagged variable {name!r} cannot be shifted. Name the variable itself, "
                    "and read the rows of the later visits."
                )
            if self.annotations["kind"].iloc[column] in DISCRETE_KINDS and abs(float(amount)) > 1:
                raise ValueError(
                    f"The shift of the discrete variable {name!r} is a change in probability, and "
                    f"must be in [-1, 1], got {amount!r}."
                )
            if column in amounts:
                raise ValueError(f"shifts names {self.graph_.names[column]!r} twice.")
            amounts[column] = float(amount)
        return np.array(list(amounts)), list(amounts.values())

    def _get_unit(self, column: int, discrete_unit: str) -> str:
        if self.annotations["kind"].iloc[column] in DISCRETE_KINDS:
            return discrete_unit
        return "log" if self.annotations["scale"].iloc[column] == "log" else "unit"
