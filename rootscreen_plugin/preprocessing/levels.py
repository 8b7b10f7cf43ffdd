"""Detection and encoding of categorical and binary columns."""

import re
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander
from scipy.special import fdtrc

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.visits import get_subject_indices
from rootscreen_plugin.numerics.glm import regress_out
from rootscreen_plugin.preprocessing.libraries import approximate_log_values

MAX_LEVELS = 12  # Each level is a column of the graph; a column with more is treated as a batch.
_MIN_ROWS_PER_LEVEL = 4  # With fewer, the column is an integer-valued measurement.
_LEVELS_PER_DEGREE, _MAX_DEGREE = 4, 4  # A measurement such as age may have a nonlinear effect.
_SIGNIFICANCE_LEVEL = 1e-3  # family-wise, over all variables
_WINSORISED_FRACTION = 0.05  # of each tail, so that outliers do not shift the mean of a level
_N_SCREENING_ROWS = 64  # Nearly every continuous column has a third value among this many.
_CONTROL_LABEL = re.compile(
    r"((healthy|normal|negative|vehicle|untreated) ?)?(controls?|ctrl|ctr|ctl)( group)?"
    r"|healthy( \w+)?|hc|non ?ibd"
)
# These yield to an explicit control, as in "control", "placebo" and "drug".
_BASELINE_LABEL = re.compile(
    r"normal|placebo|vehicle|sham|mock|dmso|untreated|unexposed|uninfected|unaffected|naive"
    r"|wild ?type|wt|baseline|reference|before|pre( ?treatment)?|none|never"
)


def normalise_labels(column: "pd.Series[str]") -> "pd.Series[str]":
    """Convert to text, and merge labels that differ only in case, spaces or Unicode form."""
    codes, distinct = pd.factorize(column)
    texts = pd.Series([_format_label(value) for value in distinct], dtype=object)
    merged = texts.groupby(texts.map(_fold_label)).transform("min").astype(str)
    return merged.take(codes).set_axis(column.index)


def _format_label(value: object) -> str:
    text = f"{value:.15g}" if isinstance(value, float) else str(value).strip()
    return unicodedata.normalize("NFC", text)


def _fold_label(label: str) -> str:
    """Return the key under which labels are equal, such as µg with a micro sign and with a mu."""
    return unicodedata.normalize("NFKC", label).strip().casefold()


def find_control_level(levels: list[str]) -> str | None:
    """Return the level whose name says that it is the control, if exactly one does."""
    words = [re.sub(r"[\W_]+", " ", _fold_label(level)).strip() for level in levels]
    negated = [re.sub(r"^(no[nt]?|un|without) ?", "", word) for word in words]
    for is_control in (
        [bool(_CONTROL_LABEL.fullmatch(word)) for word in words],
        [bool(_BASELINE_LABEL.fullmatch(word)) for word in words],
        # "non-smoker" beside "smoker"
        [stem != word and stem in words for word, stem in zip(words, negated, strict=True)],
    ):
        if sum(is_control) == 1:
            return levels[is_control.index(True)]
    return None


def resolve_references(options: Options, columns: dict[str, "pd.Series[str]"]) -> dict[str, str]:
    """Map column names to the levels in `options.reference`.

    An entry is `name=level`, or a level alone, which applies to each column that has it.
    """
    references: dict[str, str] = {}
    for entry in map(str, options.reference):
        named = [name for name in columns if entry.startswith(f"{name}=")]
        requested = _fold_label(entry.removeprefix(f"{named[-1]}=") if named else entry)
        levels = {n: sorted(set(normalise_labels(columns[n]))) for n in named[-1:] or columns}
        matches = {
            n: level for n in levels for level in levels[n] if _fold_label(level) == requested
        }
        if not matches:
            available = "; ".join(f"{name} has {format_list(levels[name])}" for name in levels)
            raise ValueError(
                f"The reference {entry!r} is not a level of a covariate, an outcome or an included "
                f"column. {available or 'None is named'}."
            )
        references |= matches
    return references


def sort_levels(column: "pd.Series[str]") -> list[str]:
    """List the levels: numbers ascending, categories in their order, and text alphabetically."""
    labels = normalise_labels(column)
    is_ordered = column.dtype.kind in "fiub" or isinstance(column.dtype, pd.CategoricalDtype)
    return list(dict.fromkeys(labels.iloc[(column if is_ordered else labels).argsort().to_numpy()]))


def is_categorical_code(codes: Floats, table: Table) -> bool:
    """Test whether some variable's means at the integer `codes` deviate from a polynomial.

    This is the F test for lack of fit, with a Bonferroni correction. With subjects, it has one row
    for each subject and code.
    """
    n_levels = len(np.unique(codes))
    if (codes % 1).any() or not 2 < n_levels <= len(codes) / _MIN_ROWS_PER_LEVEL:
        return False
    frame = pd.DataFrame(approximate_log_values(table))
    if table.design.subject is not None:
        frame = frame.groupby([get_subject_indices(table), codes]).mean()
        codes = frame.index.get_level_values(1).to_numpy()
    degree = min(max(1, n_levels // _LEVELS_PER_DEGREE), _MAX_DEGREE)
    basis = legvander(np.interp(codes, [codes.min(), codes.max()], [-1, 1]), degree)
    residuals = pd.DataFrame(regress_out((frame - frame.mean()).to_numpy(), basis.astype(float)))
    residuals = residuals.clip(
        residuals.quantile(_WINSORISED_FRACTION),
        residuals.quantile(1 - _WINSORISED_FRACTION),
        axis=1,
    )
    pure_error = ((residuals - residuals.groupby(codes).transform("mean")) ** 2).sum()
    lack_of_fit = residuals.var(ddof=0) * len(frame) - pure_error
    fit_dof, error_dof = n_levels - degree - 1, len(frame) - n_levels
    f_statistics = (lack_of_fit / fit_dof / (pure_error / error_dof))[pure_error > 0]
    p_value = fdtrc(fit_dof, error_dof, f_statistics.max()) * len(f_statistics)
    return bool(len(frame) >= _MIN_ROWS_PER_LEVEL * n_levels and p_value < _SIGNIFICANCE_LEVEL)


def detect_binary_variables(table: Table) -> Table:
    """Set the kind of the measurements with exactly two values to "binary"."""
    candidates = table.find_variables(kind="measurement")
    for subset in table.select_rows(np.arange(min(_N_SCREENING_ROWS, table.n_samples))), table:
        values = subset.select_columns(candidates).data.to_numpy(float)
        low, high = values.min(axis=0, initial=np.inf), values.max(axis=0, initial=-np.inf)
        has_extremes_only = ((values == low) | (values == high)).all(axis=0)
        candidates, varies = candidates[has_extremes_only], (low < high)[has_extremes_only]
    return table.update_variables(candidates[varies], kind="binary")


def encode_binary_variables(table: Table) -> Table:
    """Recode the binary variables that get a logistic equation to 0 and 1."""
    columns = np.setdiff1d(
        table.find_variables(kind="binary"), table.find_variables(role="covariate")
    )
    low, high = table.values[:, columns].min(axis=0), table.values[:, columns].max(axis=0)
    contrasts = [
        f"{table.names[index]} ({higher:g} against {lower:g})"
        for index, lower, higher in zip(columns, low, high, strict=True)
        if (lower, higher) != (0, 1)
    ]
    if not contrasts:
        return table
    values = table.values.astype(float)
    values[:, columns] = values[:, columns] == high
    return replace(table, values=values).add_note(
        f"Weights are for the higher value against the lower, in {format_list(contrasts)}.",
        code="binary-recoded",
    )
