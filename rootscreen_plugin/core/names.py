"""Variable names: normalisation, defaults and lookup."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import takewhile
from numbers import Integral

from rootscreen_plugin.core.messages import format_count, format_list

Column = int | str
"""A variable's name, or its index in the user's table."""

SUBJECT_HEADING_PATTERN = (
    "subject|subj|patient|participant|individual|person|volunteer|donor|mouse|animal"
)
"""Headings of a column of subject ids."""
SHORT_ID_LENGTH = 6
"""The number of characters of a hash or a sequence that a short name keeps."""
_SEPARATORS = re.compile(r"[\W_]")


def normalise_heading(heading: str) -> str:
    """Reduce a heading to its letters and digits, in lower case."""
    return _SEPARATORS.sub("", heading.lower())


def make_default_names(n_variables: int) -> list[str]:
    """Return x0, x1, ..., the names of an array's columns."""
    return [f"x{k}" for k in range(n_variables)]


def deduplicate_names(labels: Iterable[object]) -> list[str]:
    """Convert labels to unique strings. A repeat of `a` becomes `a.1`, as in pandas."""
    names = [str(label) for label in labels]
    used_names = set(names)
    repeat_counts: dict[str, int] = {}
    for index, name in enumerate(names):
        if name not in repeat_counts:
            repeat_counts[name] = 0
            continue
        while names[index] in used_names:
            repeat_counts[name] += 1
            names[index] = f"{name}.{repeat_counts[name]}"
        used_names.add(names[index])
    return names


def describe_absent_names(names: Sequence[str]) -> str:
    """Return the note on names in prior knowledge that are not in the table."""
    return (
        f"Ignored {format_count(len(names), 'name')} in the prior knowledge that the table lacks: "
        f"{format_list(names)}."
    )


def get_variable_index(variable: Column, names: Sequence[str]) -> int:
    """Return the column index of a variable given by name or index."""
    if isinstance(variable, Integral) and 0 <= variable < len(names):
        return int(variable)
    if variable in names:
        return names.index(variable)
    nearest = get_close_matches(str(variable), names)
    advice = (
        f"The nearest are {format_list(nearest)}"
        if nearest
        else f"The variables are {format_list(names)}"
    )
    raise ValueError(f"There is no variable {variable!r}. {advice}.")


def find_common_prefix(names: Sequence[str]) -> str:
    """Return the longest text with which all `names` start."""
    shared = takewhile(lambda characters: len(set(characters)) == 1, zip(*names, strict=False))
    return "".join(characters[0] for characters in shared)
