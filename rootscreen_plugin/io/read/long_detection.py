"""Rejecting a long table of unknown layout, whose rows must not be fitted as samples."""

import re
from collections.abc import Set
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.core.names import normalise_heading
from rootscreen_plugin.io.read import labels
from rootscreen_plugin.io.read.sheet import Sheet

_VARIABLE_HEADING = re.compile(
    r"(variable|analyte|assay|(bio)?marker|cytokine|parameter|measure(ment)?|lipid|peptide|target"
    r"|(pg)?proteingroups?|proteins|peptides|genes|metabolites|compounds)(ids?|names?)?"
)
_SAMPLE_HEADING = re.compile("run|(r|raw)?file(name)?|id")
_VALUE_HEADING = re.compile(
    r"values?|abundance|intensity|counts?|reads|conc(entration)?|expression|area|result"
    "|.*(quantity|maxlfq)|(normali[sz]ed|peak)(area|height|intensity)|npx|[tc]pm|[fr]pkm|c[qt]"
)
_MAX_KEY_COLUMNS = 12
_MAX_STATISTIC_COLUMNS = 3  # Such as a value, its error and its detection limit.
_MAX_NUMERIC_COLUMNS = 30  # With more, only the headings can show that a table is long.


def check_not_long(sheet: Sheet, named_columns: Set[str]) -> None:
    """Raise if two label columns are crossed, and their headings or the numbers show a long table.

    Subjects and visits are crossed in a wide table too, but several columns then vary within both.
    """
    candidates: dict[str, Any] = {str(name): sheet.text[name] for name in sheet.text}
    if len(candidates) == 1 and len(sheet.numeric_headings) == 2:  # Either key may be numbered.
        candidates[sheet.numeric_headings[0]] = sheet.values[:, 0]
    if len(candidates) < 2:
        return
    codes = {name: pd.factorize(column.astype(str))[0] + 1 for name, column in candidates.items()}
    n_levels = {name: np.count_nonzero(np.bincount(column)) for name, column in codes.items()}
    n_rows = len(sheet.text)
    if any(
        labels.classify_heading(name) == "sample" and count == n_rows
        for name, count in n_levels.items()
    ):
        return
    keys = [
        name
        for name, count in n_levels.items()
        if 1 < count <= n_rows * 2 / 3 and labels.classify_heading(name) != "time"
    ]
    # Pairs also repeat in a melted table with a third key, such as the visit.
    words = list(map(normalise_heading, sheet.numeric_headings))
    is_melted = "value" in words and len(words) <= _MAX_STATISTIC_COLUMNS
    keys.sort(key=lambda name: (not _is_sample_heading(name), not _is_variable_heading(name)))
    for sample, variable in permutations(keys[:_MAX_KEY_COLUMNS], 2):
        if variable in named_columns:  # An option declares that it describes the samples.
            continue
        is_named = _is_sample_heading(sample) and _is_variable_heading(variable)
        if not is_named and len(sheet.numeric_headings) > _MAX_NUMERIC_COLUMNS:
            continue
        n_pairs = len(pd.unique(codes[sample] * (n_rows + 1) + codes[variable]))
        is_crossed = n_pairs >= 1.5 * max(n_levels[sample], n_levels[variable])
        if not is_crossed or not (is_named or is_melted or 2 * n_pairs > n_rows):
            continue
        varying = _find_varying_columns(sheet, codes[sample], codes[variable])
        if _has_long_values(variable, varying, is_named=is_named):
            value = next(filter(_is_value_heading, varying), varying[-1] if varying else "VALUE")
            arguments = (f'"{name}"' if " " in name else name for name in (sample, variable, value))
            raise ValueError(
                f"the table is long: it has a row for each {sample} and {variable}. Name its "
                f"sample, variable and value columns, as in --long-format {' '.join(arguments)} "
                "(long_format= in Python). If each row is a sample, add a column sample_id."
            )


def _has_long_values(variable: str, varying: list[str], *, is_named: bool) -> bool:
    """Test whether the `varying` columns are statistics of the key `variable`, not variables.

    In a wide table, a heading such as "assay" or "compound" may label visits or treatments.
    """
    if len(varying) == 1 or "value" in map(normalise_heading, varying):
        return True
    has_statistics = len(varying) <= _MAX_STATISTIC_COLUMNS or any(map(_is_value_heading, varying))
    return (is_named or bool(varying)) and has_statistics and _is_variable_heading(variable)


def _is_value_heading(heading: str) -> bool:
    return bool(_VALUE_HEADING.fullmatch(normalise_heading(heading)))


def _is_sample_heading(heading: str) -> bool:
    return labels.classify_heading(heading) in ("sample", "subject") or bool(
        _SAMPLE_HEADING.fullmatch(normalise_heading(heading))
    )


def _is_variable_heading(heading: str) -> bool:
    return labels.classify_heading(heading) in ("feature", "analyte", "lineage") or bool(
        _VARIABLE_HEADING.fullmatch(normalise_heading(heading))
    )


def _find_varying_columns(sheet: Sheet, *keys: Indices) -> list[str]:
    """Find the numeric columns that vary within each of `keys`, except a row counter."""
    frame = pd.DataFrame(sheet.values, columns=sheet.numeric_headings, dtype=float)
    is_varying = ~(frame.diff().iloc[1:] == 1).all()
    for codes in keys:
        groups = frame.groupby(codes)
        is_varying &= (groups.max() > groups.min()).any()
    return list(frame.columns[is_varying])
