"""Figures, the HTML report and the output directory."""
