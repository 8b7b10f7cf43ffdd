"""Reading prior knowledge in Tetrad's format, extended with roots, sinks and causes."""

import shlex
from collections.abc import Iterator
from itertools import batched, combinations, permutations, product
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from rootscreen_plugin.core.knowledge import Knowledge
from rootscreen_plugin.io.read import files

type Edge = tuple[str, str]

_SECTION_TYPES = {
    "addtemporal": "tiers", "tiers": "tiers", "tierstructure": "tiers",
    "forbiddirect": "forbidden", "forbidden": "forbidden", "forbiddengroup": "forbidden",
    "requiredirect": "required", "required": "required", "requiredgroup": "required",
    "roots": "roots", "sinks": "sinks", "causes": "causes",
}  # fmt: skip


class _Line(NamedTuple):
    number: int
    text: str

    def build_error(self, expected: str) -> ValueError:
        return ValueError(f"line {self.number}, {self.text!r}, should be {expected}.")


def read_knowledge(path: str | PathLike[str]) -> Knowledge:
    """Read a file of prior knowledge.

    The sections are `tiers`, `roots`, `sinks`, `causes`, `required` and `forbidden`, or those of
    Tetrad. A tier is its number and its variables. After the number, `*` forbids edges within the
    tier and `-` forbids edges past the next one. An edge is `cause -> effect` or `cause effect`.
    Names with spaces go in double quotes. A file with one name on each line and no section lists
    the only variables that may be causes.

    Parameters
    ----------
    path : str or path-like
        A text file.

    Returns
    -------
    Knowledge
    """
    with files.name_file_in_errors(Path(path)):
        sections, delimiters = _split_sections(files.decode_text(files.read_bytes(Path(path))))
        tier_lines = [
            line for title, lines in sections if title in ("addtemporal", "tiers") for line in lines
        ]
        tiers, tier_edges = _parse_tiers(tier_lines, delimiters)
        nodes: dict[str, list[str]] = {"roots": [], "sinks": [], "causes": []}
        edges: dict[str, list[Edge]] = {"required": [], "forbidden": tier_edges}
        for title, lines in sections:
            section_type = _SECTION_TYPES[title]
            if section_type in nodes:
                nodes[title] += [n for line in lines for n in _split_names(line.text, delimiters)]
            elif section_type in edges:
                parse = _parse_edge_groups if title.endswith("group") else _parse_edges
                edges[section_type] += parse(lines, delimiters)
            elif title == "tierstructure":
                # Each of these has its own order, so only forbidden edges can express it.
                extra_tiers, tier_edges = _parse_tiers(lines, delimiters)
                edges["forbidden"] += tier_edges + _list_backward_edges(extra_tiers)
    forbidden = edges["forbidden"]
    if any(title in ("requiredirect", "requiredgroup") for title, _ in sections):
        # In Tetrad a required edge overrides every prohibition, including that of the tiers.
        required = set(edges["required"])
        levels = {name: k for k, tier in enumerate(tiers) for name in tier}
        if any(
            levels.get(cause, -1) > levels.get(effect, len(tiers)) for cause, effect in required
        ):
            tiers, forbidden = [], forbidden + _list_backward_edges(tiers)
        forbidden = [edge for edge in forbidden if edge not in required]
    return Knowledge(
        tiers, nodes["roots"], nodes["sinks"], edges["required"], forbidden, nodes["causes"]
    )


def _split_sections(text: str) -> tuple[list[tuple[str, list[_Line]]], str]:
    """Return the title and the lines of each section, and the characters that delimit names."""
    sections: list[tuple[str, list[_Line]]] = []
    delimiters = " \t,"
    untitled: list[_Line] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith(("//", "#")):
            continue
        title, *arguments = line.lower().split("#")[0].split()
        if title == "/knowledge":
            delimiters = "," if "comma" in arguments else " \t,"
        elif title == "tierstructure" or (title.rstrip(":") in _SECTION_TYPES and not arguments):
            sections.append((title.rstrip(":"), []))
        elif sections:
            sections[-1][1].append(_Line(number, line))
        else:
            untitled.append(_Line(number, line))
    if untitled and (sections or any(len(_split_names(x.text, delimiters)) > 1 for x in untitled)):
        raise untitled[0].build_error(f"a section name ({', '.join(_SECTION_TYPES)})")
    return [("causes", untitled)] if untitled else sections, delimiters


def _parse_tiers(lines: list[_Line], delimiters: str) -> tuple[list[list[str]], list[Edge]]:
    """Return the tiers in order, and the edges that their `*` and `-` flags forbid."""
    tiers: dict[int, list[str]] = {}
    prefixes = []
    for line in lines:
        prefix, *names = line.text.split(maxsplit=1)
        if not (digits := prefix.rstrip("*-:,")).isdigit():
            raise line.build_error("a tier's number and its variables")
        tiers.setdefault(int(digits), []).extend(_split_names("".join(names), delimiters))
        prefixes.append((int(digits), prefix))
    forbidden: list[Edge] = []
    for level, prefix in prefixes:
        if "*" in prefix:
            forbidden += permutations(tiers[level], 2)
        if "-" in prefix:
            later = [name for other in tiers if other > level + 1 for name in tiers[other]]
            forbidden += product(tiers[level], later)
    return [tiers[level] for level in sorted(tiers)], forbidden


def _list_backward_edges(tiers: list[list[str]]) -> list[Edge]:
    return [edge for earlier, later in combinations(tiers, 2) for edge in product(later, earlier)]


def _parse_edges(lines: list[_Line], delimiters: str) -> Iterator[Edge]:
    """Parse each line as a cause and an effect."""
    for line in lines:
        names = _split_names(line.text, delimiters)
        if len(names) != 2:
            raise line.build_error("a cause and an effect")
        yield names[0], names[1]


def _parse_edge_groups(lines: list[_Line], delimiters: str) -> Iterator[Edge]:
    """Parse each pair of lines as causes and their effects."""
    if len(lines) % 2:
        raise lines[-1].build_error("followed by a line of effects")
    for causes, effects in batched((_split_names(line.text, delimiters) for line in lines), 2):
        yield from (
            (cause, effect) for cause, effect in product(causes, effects) if cause != effect
        )


def _split_names(text: str, delimiters: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace = delimiters
    lexer.whitespace_split, lexer.quotes, lexer.escape = True, '"', ""
    return [name for token in lexer if (name := token.strip()) not in ("", "->", "-->")]
