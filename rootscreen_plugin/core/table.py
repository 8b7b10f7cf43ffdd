"""The table type that the reader, preprocessing and the fit share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Array, Indices, Mask
from rootscreen_plugin.core.graph import LatentModel
from rootscreen_plugin.core.messages import Note
from rootscreen_plugin.core.sparse import to_dense

Kind = Literal["measurement", "abundance", "binary", "categorical"]
DISCRETE_KINDS = ("binary", "categorical")
Role = Literal["variable", "covariate", "outcome"]


class Variable(NamedTuple):
    """The attributes of one column."""

    name: str
    kind: Kind = "measurement"
    """An abundance is a count or a proportion, comparable only within its library. A
    categorical column marks one level of the `factor`, which has three or more."""
    role: Role = "variable"
    """Nothing causes a covariate, and an outcome causes nothing."""
    lineage: str = ""
    library: str = ""
    """The table that it came from, where several are joined."""
    scale: Literal["linear", "log"] = "linear"
    """Whether its coefficients refer to its own units or to their natural logs."""
    prevalence: float = math.nan
    """The fraction of the samples in which it was detected."""
    limit: float = math.nan
    """The detection limit of a measurement: cells at or below it are only known to be no higher."""
    flags: str = ""
    """Short warnings, such as "mostly zero", separated by semicolons."""
    factor: str = ""
    """The categorical column of which it indicates one level, under the name `factor=level`."""
    per_subject: bool = False
    """It is fixed within each subject, so only a comparison of subjects can test it."""
    lag: int = 0
    """How many visits ago it was measured. The name then ends with `format_lag_suffix`."""
    upper_limit: float = math.nan
    """The saturation limit of a measurement: cells at or above it are only known to be no lower."""
    is_ordinal: bool = False
    """Each of its levels is an interval of a continuous latent variable."""
    low_missingness: float = 0.0
    """From 0 if its missing cells are missing at random to 1 if they are exactly the lowest."""
    excess_zero_rate: float = 0.0
    """The probability of a zero count that is independent of the taxon's abundance."""

    @property
    def is_discrete(self) -> bool:
        """Whether it is binary or categorical."""
        return self.kind in DISCRETE_KINDS


def format_lag_suffix(lag: int) -> str:
    """Return the suffix that marks the name of a lagged variable."""
    return f"[t-{lag}]" if lag else ""


@dataclass(frozen=True)
class Design:
    """The study design. Each name is a column of `Table.samples`."""

    subject: str | None = None
    time: str | None = None
    batches: tuple[str, ...] = ()
    group: str | None = None
    lags: int = 0
    within_subjects: bool = False
    """Each subject's samples are compared with each other. If not, they count as one sample."""
    remove_trend: bool = False
    """A trend over time is removed."""


@dataclass(frozen=True, eq=False)
class Table:
    """A numeric matrix with the attributes of its samples and variables. It is immutable."""

    values: Array
    """Of shape (n_samples, n_variables) and any real type. NaN is missing. Abundances may be
    a scipy sparse array until they are filtered."""
    variables: tuple[Variable, ...]
    samples: pd.DataFrame
    """Indexed by sample id: metadata, and each column of the file that is not a variable."""
    design: Design = field(default_factory=Design)
    sample_weight: Indices | None = None
    """How many times each row counts, as in a bootstrap resample. By default, once."""
    adjustment_dof: int = 0
    """The degrees of freedom that adjustments have taken from every column."""
    notes: tuple[Note, ...] = ()
    """What was read, what was left out, and what was done."""
    source: str = ""
    """The name of the file."""
    has_names: bool = True
    """The variables' names are the user's, not x0, x1, ..."""
    headings: tuple[str, ...] = ()
    """A frame's own columns, to which indices in prior knowledge refer."""
    outlier_rows: tuple[str, ...] = ()
    """The ids of the samples that were excluded as outliers before adjustment."""
    outlier_cell_count: int = 0
    """The number of outlier cells that were imputed before adjustment."""
    resolved_options: Mapping[str, Any] = field(default_factory=dict)
    """The values chosen for options that the user did not set."""
    ambiguous_scales: tuple[str, ...] = ()
    """The names of the measurements that fit about equally well with and without logs."""
    unadjusted_values: Array | None = None
    """The values as they were before the design was adjusted for."""
    subject_means: "Table | None" = None
    """Each subject's means, where adjustment has removed them from the values."""
    latent_model: LatentModel | None = None
    """The model of the last imputation, from which the imputation of a resample starts."""

    @classmethod
    def from_array(
        cls, values: Array, names: Iterable[str], ids: Any = None, has_names: bool = True
    ) -> "Table":
        """Create a table of measurements. Samples without ids are numbered from 0."""
        samples = pd.DataFrame(index=pd.RangeIndex(values.shape[0]) if ids is None else ids)
        return cls(values, tuple(map(Variable, names)), samples, has_names=has_names)

    @cached_property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def n_samples(self) -> int:
        return int(self.values.shape[0])

    @property
    def data(self) -> pd.DataFrame:
        """The values as a dense frame, indexed by sample id."""
        return pd.DataFrame(to_dense(self.values), self.samples.index, self.names)

    @property
    def lineages(self) -> dict[str, str]:
        return {variable.name: variable.lineage for variable in self.variables if variable.lineage}

    def find_variables(self, **attributes: object) -> Indices:
        """Return the indices of the variables with these attributes, such as kind="abundance"."""
        return np.flatnonzero(
            [
                all(getattr(variable, key) == value for key, value in attributes.items())
                for variable in self.variables
            ]
        )

    def select_rows(self, rows: Indices | Mask) -> "Table":
        """Return the table of these rows."""
        weight = None if self.sample_weight is None else self.sample_weight[rows]
        unadjusted = None if self.unadjusted_values is None else self.unadjusted_values[rows]
        values, samples = self.values[rows], self.samples.iloc[rows]
        return replace(
            self, values=values, samples=samples, sample_weight=weight, unadjusted_values=unadjusted
        )

    def select_columns(self, indices: Sequence[int] | Indices) -> "Table":
        """Return the table of these columns."""
        variables = tuple(self.variables[k] for k in indices)
        return replace(self, values=self.values[:, indices], variables=variables)

    def select_declared_variables(self) -> "Table":
        """Return the table of the covariates and the outcomes."""
        return self.select_columns(
            [k for k, v in enumerate(self.variables) if v.role != "variable"]
        )

    def update_variables(self, indices: Sequence[int] | Indices, **attributes: Any) -> "Table":
        """Set attributes of some variables, such as role="outcome"."""
        variables = list(self.variables)
        for k in indices:
            variables[k] = variables[k]._replace(**attributes)
        return replace(self, variables=tuple(variables))

    def add_flag(self, indices: Sequence[int] | Indices, flag: str) -> "Table":
        """Append a short warning to the flags of some variables."""
        variables = list(self.variables)
        for k in indices:
            flags = "; ".join(filter(None, (variables[k].flags, flag)))
            variables[k] = variables[k]._replace(flags=flags)
        return replace(self, variables=tuple(variables))

    def rename_variables(self, names: Sequence[str]) -> "Table":
        """Replace the name of every variable."""
        pairs = zip(self.variables, names, strict=True)
        return replace(self, variables=tuple(old._replace(name=new) for old, new in pairs))

    def assign_lineages(self, lineages: dict[str, str]) -> "Table":
        """Set the lineages of the named variables."""
        variables = (v._replace(lineage=lineages.get(v.name, v.lineage)) for v in self.variables)
        return replace(self, variables=tuple(variables))

    def add_note(self, text: str, warning: bool = False, *, code: str = "") -> "Table":
        """Append a `Note`."""
        return replace(self, notes=(*self.notes, Note(text, warning, code=code)))

    def record_resolved_options(self, **options: Any) -> "Table":
        """Record the values chosen for unset options, such as rank="species"."""
        return replace(self, resolved_options={**self.resolved_options, **options})

    def assign_sample_columns(self, columns: Mapping[str, Any]) -> "Table":
        """Add or replace columns of `samples`."""
        return replace(self, samples=self.samples.assign(**columns))

    def split_groups(self) -> dict[str, "Table"]:
        """Return a table for each group level; without groups, this table under ""."""
        if self.design.group is None:
            return {"": self}
        levels = self.samples[self.design.group].astype(str).to_numpy()
        return {level: self.select_rows(levels == level) for level in sorted(set(levels))}
