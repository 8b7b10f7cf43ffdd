"""Short display names for variables. Files and arguments keep the full names."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from rootscreen_plugin.core.names import SHORT_ID_LENGTH, deduplicate_names
from rootscreen_plugin.io.read.labels import HASH, LINEAGE, SEQUENCE
from rootscreen_plugin.io.read.lineages import (
    RANKS,
    format_taxon_name,
    get_named_taxa,
    parse_lineage,
    split_lineage,
)

UNCLASSIFIED_PREFIX = "unclassified "
_RANK_PREFIX = r"(?:[a-z]|sk|D_\d+)__"
# In a sentence the end of a last taxon with spaces is ambiguous, so only its first word matches.
_LINEAGE_IN_TEXT = re.compile(
    rf"\b(?:(?:{_RANK_PREFIX}[^;|,]{{0,80}}[;|] ?)+(?={_RANK_PREFIX}|__)"
    r"|(?:Bacteria|Archaea)(?=[;|]\w))[^,\s]*(?<![.:;'\"])"
)
_DOUBLE_FULL_STOP = re.compile(r"(?<=\w)\.\.(?= |$)")  # A sentence may end in "Dorea sp.".
_BINOMIAL_NAME = re.compile(r"[A-Z][a-z]{3,}_(?:[a-z]{2,}|SGB\d+)(?:_\w+)?")
_WORD_SEPARATOR = re.compile(r"_(?![A-Z](?:[ _]|$))")  # GTDB's Blautia_A keeps its underscore.


def _normalise_taxon(taxon: str) -> str:
    return _WORD_SEPARATOR.sub(" ", re.sub(r"[\[\]]", "", taxon))


@lru_cache(maxsize=4096)  # Many features share a lineage.
def _list_taxa(lineage: str) -> list[str]:
    """Return the named taxa from the domain down. A species epithet is prefixed with its genus."""
    taxa = get_named_taxa(lineage)
    return [_normalise_taxon(format_taxon_name(taxa[: last + 1])) for last in range(len(taxa))]


def _is_lineage(name: str) -> bool:
    """Test for a lineage. A function stratified by taxon, such as "PWY-1|g__Dorea", is not one."""
    first_taxon = split_lineage(name.removeprefix("Root;"))[0]
    return bool(LINEAGE.fullmatch(name)) and ("__" in first_taxon or "__" not in name)


def parse_ranks(lineage: str) -> dict[str, str]:
    """Map each named rank of `lineage` to its taxon."""
    return {RANKS[taxon.depth]: _normalise_taxon(taxon.name) for taxon in get_named_taxa(lineage)}


def resolve_lineage(name: str, lineage: str = "") -> str:
    """Return `lineage` if it is given, else `name` if that is a lineage, else ""."""
    return lineage or (name if _is_lineage(name) else "")


def shorten_name(name: str, lineage: str = "") -> str:
    """Reduce a lineage to its lowest named rank, and prefix a feature id with its taxon.

    A lineage that ends in an unnamed rank is the unclassified remainder of that taxon.
    """
    if _is_lineage(name):
        if not (taxa := _list_taxa(name)):
            return name
        return UNCLASSIFIED_PREFIX * (not parse_lineage(name)[-1].is_named) + taxa[-1]
    taxa = _list_taxa(lineage)
    first_words = [word for taxon in taxa for word in taxon.split()[:1]]
    if _BINOMIAL_NAME.fullmatch(name) or any(
        word in _normalise_taxon(name) for word in first_words
    ):
        return re.sub(r"^\S+", lambda match: _normalise_taxon(match[0]), name)
    if not taxa:
        return name
    if taxa[-1].endswith(f" {name}"):
        return taxa[-1]
    is_opaque_id = HASH.fullmatch(name) or SEQUENCE.fullmatch(name)
    return f"{taxa[-1]} ({name[:SHORT_ID_LENGTH] if is_opaque_id else name})"


def _find_remainders(names: Sequence[str]) -> list[bool]:
    """Mark the lineages that stop above the rank of their table, as unclassified reads do."""
    paths = [tuple(parse_lineage(name)) if _is_lineage(name) else () for name in names]
    ancestors = {path[:length] for path in paths for length in range(1, len(path))}
    depths = {path[-1].depth for path in paths if path}
    # Two ranks may be two tables, each at its own rank.
    max_depth = max(depths) if len(depths) > 2 else 0
    return [
        bool(path) and path[-1].is_named and (path in ancestors or path[-1].depth < max_depth)
        for path in paths
    ]


def shorten_names(names: Sequence[str], lineages: Sequence[str]) -> list[str]:
    """Return unique short names. Duplicates are disambiguated by their parent taxon."""
    labels = [shorten_name(name, lineage) for name, lineage in zip(names, lineages, strict=True)]
    labels = [
        UNCLASSIFIED_PREFIX + label.removeprefix(UNCLASSIFIED_PREFIX) if is_remainder else label
        for label, is_remainder in zip(labels, _find_remainders(names), strict=True)
    ]
    label_counts = Counter(labels)
    for index, label in enumerate(labels):
        if label_counts[label] > 1:
            taxa = _list_taxa(resolve_lineage(names[index], lineages[index]))
            own_taxon = label.removeprefix(UNCLASSIFIED_PREFIX)
            ancestors = [taxon for taxon in taxa if not own_taxon.startswith(taxon)]
            labels[index] = f"{label} ({ancestors[-1]})" if ancestors else names[index]
    return deduplicate_names(labels)


def shorten_lineages(text: str) -> str:
    """Reduce each lineage in `text` to its lowest named rank."""
    text = _LINEAGE_IN_TEXT.sub(lambda match: shorten_name(match[0]), text)
    return _DOUBLE_FULL_STOP.sub(".", text)
