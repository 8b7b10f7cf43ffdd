"""The Sphinx configuration of the manual. The pages are plain Markdown, without directives."""

import re
from importlib import metadata
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

project = "rootscreen"
release = metadata.version(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
smartquotes = False  # It would turn --option into a dash.
myst_heading_anchors = 3
default_role = "literal"  # Docstrings put names in single backticks.
autodoc_member_order = "groupwise"
autodoc_typehints = "none"  # The docstrings give types with their shapes.
napoleon_use_ivar = True  # An attribute is then not indexed twice.

_SOURCE_DIRECTORY = Path(__file__).parent
# Each section lists those of its pages that exist. A page that none names joins the guides.
_SECTIONS = {
    "Start": ["tutorial", "options"],
    "Guides": [
        "files", "counts", "designs", "associations", "effects", "nonlinear", "interventions",
        "stability", "report", "hosts",
    ],
    "Reference": [
        "api", "reference", "outputs", "method", "benchmarks", "experiments", "development",
    ],
}  # fmt: skip
_PROJECT_LINK = re.compile(r"\[([^\]]+)\]\((\.\./[^)#]*)[^)]*\)")


def _format_navigation(pages: set[str]) -> str:
    unlisted = sorted(pages.difference(["index"], *_SECTIONS.values()))
    sections = _SECTIONS | {"Guides": _SECTIONS["Guides"] + unlisted}
    return "".join(
        "\n".join(
            [
                "\n```{toctree}",
                ":hidden:",
                f":caption: {caption}",
                *filter(pages.__contains__, names),
                "```\n",
            ]
        )
        for caption, names in sections.items()
    )


def _convert_project_link(link: re.Match[str]) -> str:
    """Keep a link to a file as a download. A directory or an outside page has no target."""
    path = _SOURCE_DIRECTORY / link[2]
    return link[1] if path.is_dir() or (path.is_file() and path.suffix == ".md") else link[0]


def _prepare_page(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = _PROJECT_LINK.sub(_convert_project_link, source[0])
    if page == "index":
        source[0] += _format_navigation(app.env.found_docs)


def _prepare_docstring(app: Sphinx, kind: str, *arguments: Any) -> None:
    """Keep |x| from being read as a substitution, and an attribute's "a: b" as a type and text."""
    lines = arguments[-1]
    lines[:] = [re.sub(r"\|(\w+)\|", r"\\|\1\\|", line) for line in lines]
    if lines and kind in ("attribute", "property"):
        lines[0] = lines[0].replace(": ", " – ")


def setup(app: Sphinx) -> None:
    """Register the conversion of pages and docstrings."""
    app.connect("source-read", _prepare_page)
    app.connect("autodoc-process-docstring", _prepare_docstring, priority=400)  # Before napoleon.
