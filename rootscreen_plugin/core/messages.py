"""Notes and warnings, and the formatting that messages share."""

import logging
import sys
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path

LOGGER = logging.getLogger("rootscreen")
_PACKAGES = ("rootscreen_plugin", "rootscreen_adapters")
_MAX_LISTED_ITEMS = 12


class RootScreenWarning(UserWarning):
    """The computation succeeded, but the data or the configuration limits the result."""


class Note(str):
    """A sentence for the user on what was found or done.

    Attributes
    ----------
    warning : bool
        Whether the finding limits the result.
    code : str
        A stable identifier of the kind of note, such as "excluded-samples". Programs match on it,
        never on the text. It is empty in results of formats 1 and 2.
    """

    warning: bool
    code: str

    def __new__(cls, text: str, warning: bool = False, *, code: str = "") -> "Note":
        note = super().__new__(cls, text)
        note.warning, note.code = warning, code
        return note

    @property
    def is_exclusion(self) -> bool:
        """Whether the note reports samples, variables or cells that were not fitted."""
        return self.code.startswith("excluded-")


def emit_notes(notes: Iterable[Note]) -> None:
    """Issue the notes that are warnings, and log the others."""
    for note in notes:
        if note.warning:
            emit_warning(str(note))
        else:
            LOGGER.info(note)


def emit_warning(message: str) -> None:
    """Issue a RootScreenWarning that points to the user's line."""
    files = [getattr(sys.modules.get(name), "__file__", None) for name in _PACKAGES]
    directories = tuple(str(Path(file).parent) for file in files if file)
    warnings.warn(message, RootScreenWarning, stacklevel=2, skip_file_prefixes=directories)


def format_list(items: Iterable[object]) -> str:
    """Join items for a one-line message, truncated if there are many."""
    texts = [str(item) for item in items]
    n_omitted = len(texts) - _MAX_LISTED_ITEMS
    suffix = f" and {n_omitted} more" if n_omitted > 0 else ""
    return ", ".join(texts[:_MAX_LISTED_ITEMS]) + suffix


def format_count(count: int, noun: str, of: int | None = None) -> str:
    """Format a count as "1 edge", "2,000 edges" or, with the total `of`, "3 of 20 edges"."""
    total = count if of is None else of
    return f"{count:,} of " * (count != total) + f"{total:,} {noun}" + "s" * (total != 1)


def format_percent(fraction: float) -> str:
    """Format a fraction as a whole percentage that never reads 0%."""
    return "under 1%" if fraction < 0.01 else f"{fraction:.0%}"


def check_choice(name: str, value: object, valid: Collection[str]) -> None:
    """Raise ValueError unless the `value` of the parameter `name` is one of `valid`."""
    if not isinstance(value, str) or value not in valid:
        raise ValueError(f"Unknown {name} {value!r}. Valid values: {', '.join(map(repr, valid))}.")


def build_missing_extra_error(*extras: str) -> ImportError:
    """Build the error for a feature that needs one of the optional `extras`."""
    commands = " or ".join(f'pip install ".[{extra}]"' for extra in extras)
    return ImportError(
        f"This needs the extra {' or '.join(f'rootscreen[{extra}]' for extra in extras)}, which is "
        f"not installed. In a clone of rootscreen, run {commands}."
    )
