"""Wrapping of labels."""

from hypothesis import given
from hypothesis import strategies as st

from rootscreen_plugin.report.drawing.text import measure_width, wrap_label


@given(st.text("iW 血_\x00\n\ud800", max_size=200))
def test_wrap_label_returns_at_most_two_printable_lines(label):
    lines = wrap_label(label)
    assert 1 <= len(lines) <= 2
    assert all(line.isprintable() and measure_width(line) <= 150.001 for line in lines)
