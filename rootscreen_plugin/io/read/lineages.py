"""Lineages in the notations of QIIME, SILVA, GTDB, mothur, MetaPhlAn, Kraken and DADA2."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from rootscreen_plugin.core.names import deduplicate_names, normalise_heading
from rootscreen_plugin.core.table import Kind, Variable
from rootscreen_plugin.io.read import cells, labels

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
_RANK_LETTERS = "kpcofgst"
_DEPTH_BY_LETTER = {letter: depth for depth, letter in enumerate(_RANK_LETTERS)} | {"d": 0, "sk": 0}
_DEPTH_BY_HEADING = (
    {rank: depth for depth, rank in enumerate(RANKS)}
    | {f"rank{depth + 1}": depth for depth in range(len(RANKS))}
    | {"domain": 0, "superkingdom": 0}
)
# R turns the separator in a heading into a point, and SINTAX uses commas.
_SEPARATOR = re.compile(r"[;|]|\.+(?=[pcofgst]__)|,(?=[pcofgst]:)")
_TAXON = re.compile(
    r"(D_(?P<depth>\d+)__|(?P<letter>sk|[dkpcofgst])(__|_|:))?(?P<name>.*?)(\([\d.]+\))?", re.DOTALL
)
_BOOTSTRAP_VALUE = re.compile(r"\([\d.]+\)(?=;|$)")
_PLACEHOLDER = re.compile(
    r"[\W_]*|nan?|none|other|.*metagenome|incertae[ _]sedis|ambiguous[ _]taxa|no[ _]rank"
    r"|(un(classified|cultured|identified|assigned|known)).*|.*_(unclassified|ph|cl|or|fa|ge)",
    re.IGNORECASE,
)


class Taxon(NamedTuple):
    """One element of a lineage."""

    depth: int
    """An index into RANKS."""
    name: str

    @property
    def is_named(self) -> bool:
        return not _PLACEHOLDER.fullmatch(self.name)


def split_lineage(lineage: str) -> list[str]:
    """Split a lineage at its separators. The elements keep their rank prefixes."""
    return [part.strip().strip('"') for part in _SEPARATOR.split(lineage.strip(" ;|"))]


def parse_lineage(lineage: str) -> list[Taxon]:
    """Parse a lineage without its bootstrap values. No prefix means one rank below the last."""
    taxa: list[Taxon] = []
    for match in filter(None, map(_TAXON.fullmatch, split_lineage(lineage))):
        name = match["name"].strip(' "')
        if match["depth"] or match["letter"]:
            taxa.append(Taxon(int(match["depth"] or _DEPTH_BY_LETTER[match["letter"]]), name))
        elif name.lower() not in ("root", "cellular organisms"):
            # NCBI and PR2 have more elements than there are ranks, but a suffix marks the family.
            is_family = name.endswith("aceae") and not any(t.name.endswith("aceae") for t in taxa)
            depth = RANKS.index("family") if is_family else taxa[-1].depth + 1 if taxa else 0
            taxa = [taxon for taxon in taxa if taxon.depth < depth] + [Taxon(depth, name)]
    return taxa


def format_lineage(taxa: Iterable[Taxon]) -> str:
    """Format the named ones of `taxa` as in "f__Lachnospiraceae; g__Dorea"."""
    return "; ".join(f"{_RANK_LETTERS[t.depth]}__{t.name}" for t in taxa if t.is_named)


def get_named_taxa(lineage: str, depth: int = len(RANKS) - 1) -> tuple[Taxon, ...]:
    """Return the taxa of `lineage` down to `depth`, without placeholders such as "uncultured"."""
    return tuple(t for t in parse_lineage(lineage) if t.depth <= depth and t.is_named)


def format_taxon_name(taxa: Sequence[Taxon]) -> str:
    """Return the name of the last taxon. A species epithet is prefixed with its genus."""
    if not taxa:
        return "unclassified"
    if len(taxa) > 1 and RANKS[taxa[-1].depth] == "species" and taxa[-1].name[0].islower():
        return f"{taxa[-2].name} {taxa[-1].name}"
    return taxa[-1].name


def find_lineage_column(frame: pd.DataFrame) -> str | None:
    """Find the column whose cells are lineages, whatever its heading."""
    for heading, column in frame.items():
        subsample = map(cells.format_cell, labels.subsample_labels(column.tolist()))
        texts = list(filter(None, subsample))
        if labels.is_mostly(texts, labels.LINEAGE) or (
            labels.classify_heading(str(heading)) == "lineage"
            and 2 * sum(len(split_lineage(text)) > 1 for text in texts) > len(texts)
        ):
            return str(heading)
    return None


def find_rank_columns(frame: pd.DataFrame) -> dict[int, str]:
    """Map the depth of each rank that has a column to its heading, from the kingdom down."""
    headings = {_DEPTH_BY_HEADING.get(normalise_heading(str(name))): name for name in frame}
    return {depth: str(headings[depth]) for depth in range(len(RANKS)) if depth in headings}


def extract_lineages(frame: pd.DataFrame) -> list[str] | None:
    """Return a lineage for each row, from a column of lineages or a column for each rank."""
    rank_columns = find_rank_columns(frame)
    heading = find_lineage_column(frame.drop(columns=list(rank_columns.values())))
    if heading is not None:
        texts = cells.format_cells(frame[heading])
        return [_BOOTSTRAP_VALUE.sub("", text) if "(" in text else text for text in texts]
    if not rank_columns:
        return None
    rows = zip(*(cells.format_cells(frame[name]) for name in rank_columns.values()), strict=True)
    return [format_lineage(map(_parse_rank_cell, rank_columns, row)) for row in rows]


def _parse_rank_cell(depth: int, cell: str) -> Taxon:
    return Taxon(depth, "".join(taxon.name for taxon in parse_lineage(cell)[-1:]))


def build_variables(
    names: Sequence[str], annotations: pd.DataFrame, kind: Kind = "measurement"
) -> tuple[Variable, ...]:
    """Build a variable for each feature, with the lineage in its row of `annotations`, if any."""
    lineages = extract_lineages(annotations) or [""] * len(names)
    pairs = zip(deduplicate_names(names), lineages, strict=True)
    return tuple(Variable(name, kind, lineage=lineage) for name, lineage in pairs)
