"""Measurement, truncation and wrapping of labels. Lengths are in layout pixels."""

import unicodedata
from functools import cache
from itertools import accumulate

FONT_SIZE, LINE_HEIGHT = 12.0, 13.0
_WRAP_WIDTH = 84.0  # A wider label is wrapped, since boxes that are nearer to square pack closer.
_MAX_LINE_WIDTH = 150.0
_ELLIPSIS = "…"

# Advance widths in ems, rounded up from Helvetica's, which Arial and Liberation Sans share.
_ADVANCE_WIDTHS = {
    character: width
    for characters, width in {
        "ijl'|": 0.24,
        "ftI.,:;!/[] ": 0.28,
        "r()-": 0.34,
        "cksvxyzJ": 0.5,
        "ABEFKLPSTVXYZ&": 0.67,
        "CDGHNOQRUw": 0.75,
        "mM%": 0.86,
        f"W@{_ELLIPSIS}": 1.0,
    }.items()
    for character in characters
}


@cache
def _get_advance_width(character: str) -> float:
    is_full_width = unicodedata.east_asian_width(character) in "WF"
    return _ADVANCE_WIDTHS.get(character, 1.0 if is_full_width else 0.57)


def measure_width(text: str) -> float:
    """Return the width of one line of `text` at `FONT_SIZE`."""
    return FONT_SIZE * sum(map(_get_advance_width, text))


def _replace_unprintable(text: str) -> str:
    """Replace control characters with spaces: they have no glyph, and XML forbids them."""
    return "".join(character if character.isprintable() else " " for character in text)


def _count_fitting_characters(text: str, max_width: float) -> int:
    return sum(FONT_SIZE * ems <= max_width for ems in accumulate(map(_get_advance_width, text)))


def truncate_text(text: str, max_width: float = _MAX_LINE_WIDTH) -> str:
    """Make `text` printable and at most `max_width` wide.

    The middle is elided, because long names tend to differ at their ends.
    """
    text = _replace_unprintable(text)
    if measure_width(text) <= max_width:
        return text
    available_width = max_width - measure_width(_ELLIPSIS)
    prefix_length = _count_fitting_characters(text, 0.6 * available_width)
    suffix_length = _count_fitting_characters(text[::-1], 0.4 * available_width)
    return text[:prefix_length] + _ELLIPSIS + text[len(text) - suffix_length :]


def truncate_label(label: str) -> str:
    """Return as much of `label` as two lines can hold."""
    return truncate_text(label, 1.8 * _MAX_LINE_WIDTH)


def wrap_label(label: str) -> list[str]:
    """Return `label` as one line, or as the two lines of most similar width."""
    text = truncate_label(label)
    breaks = [k + 1 for k, character in enumerate(text[:-3]) if character in " _-/,|=" and k > 1]
    if measure_width(text) <= (_WRAP_WIDTH if breaks else _MAX_LINE_WIDTH):
        return [text]
    index = min(
        breaks or [len(text) // 2],
        key=lambda k: max(measure_width(text[:k]), measure_width(text[k:])),
    )
    return [truncate_text(text[:index].rstrip()), truncate_text(text[index:])]


def measure_label(lines: list[str]) -> complex:
    """Return the size of a wrapped label, as width + i height."""
    return complex(max(map(measure_width, lines)), LINE_HEIGHT * len(lines))
