"""The parts of the HTML report: its data, text, templates, style sheet and scripts."""
