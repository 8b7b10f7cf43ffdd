"""Classification of column headings and of row and column labels."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

import numpy as np

from rootscreen_plugin.core.arrays import Mask
from rootscreen_plugin.core.names import SUBJECT_HEADING_PATTERN, normalise_heading

type HeadingType = Literal[
    "sample", "subject", "feature", "analyte", "lineage", "row", "id", "time", "total",
    "annotation", "",
]  # fmt: skip

_ID_SUFFIX = "(s|ids?|names?|no|nr|number|code)?"
_HEADING_PATTERNS: dict[HeadingType, str] = {
    "sample": rf"x?(sample|specimen|biosample){_ID_SUFFIX}|run(id|accession)",
    "subject": rf"(host)?({SUBJECT_HEADING_PATTERN}){_ID_SUFFIX}",
    "feature": rf"x?(z?otu|m?otu|asv|esv|feature|taxa|clade|gene|probe|transcript){_ID_SUFFIX}"
    r"|(genefamily|pathway)(humann\w*)?|genesymbol|(protein|metabolite|compound)(ids?|names?)",
    # These head a column of names as often as a column of amounts.
    "analyte": "protein|metabolite|compound",
    "lineage": "(consensus)?(taxonomy|lineage)|taxon",
    "row": "|ids?|index|name|row(id|names?)|unnamed0",
    "time": "time(point)?|day|week|month|visit",
    "total": "(grand)?totals?(reads|counts?|abundance)?|sum|mean|average",
    "annotation": "(ncbi|clade)?tax(on|onomy)?id|confidence|numotus|size|length|start|end"
    "|chr(om|omosome)?|strand|(gene|effective)length|entrez(gene)?(id)?"
    "|(row|average)?(mz|rt|retentiontime)(med|min|max)?|npeaks"
    "|(calc)?mw|mol(ecular)?weight(kda)?|(exact|neutral|monoisotopic)?mass|charge|[pq]value|fdr",
}
_HEADING = re.compile("|".join(f"(?P<{key}>{value})" for key, value in _HEADING_PATTERNS.items()))
_OTHER_ID_HEADING = re.compile(r".*([\W_](?i:id)|[a-z]ID)")  # cage_id and HostID, but not lipid

LINEAGE = re.compile(
    r"(.*[;|]\s?)?([dkpcofgst]|sk|D_\d+)__[A-Z\[].*"
    r"|[dk][_:][A-Z][a-z]+([;|,(].*)?"
    r"|([A-Z][a-z]{4}[^;|]*[;|] ?){3}.*"
    r"|(Bacteria|Archaea|Eukaryota|Fungi|Viruses|Root|Unassigned|cellular organisms)[;|(].*"
)
SEQUENCE = re.compile("[ACGTN]{40,}")
HASH = re.compile("[0-9a-f]{32}")
TAXON = re.compile(
    rf"(?i:z?otu|asv|esv|sv|taxon|denovo)[-_. ]?\d+.*|{LINEAGE.pattern}|{SEQUENCE.pattern}"
)
MICROBE = re.compile(
    r"\[?[A-Z][a-z]*(aceae|ales|coccus|bacter|bacteri(um|a)|bacillus|ella|monas|oides|spira|vibrio"
    r"|myces|lostridium|etes|utes|ota)(?![a-z]).*"
)
GENE = re.compile(r"(?i:gene|feature|species|genus|ens[a-z]*g)[-_. ]?\d+(\.\d+)?")
GENE_ID = re.compile(r"(ENS[A-Z]*[GT]|FBgn|WBGene|AT[1-5CM]G)\d{5,}([._|].*)?")
"""An accession of Ensembl, FlyBase, WormBase or TAIR."""
BINOMIAL = re.compile(r"(?P<genus>[A-Z][a-z]{3,})[_ ][a-z]{3,}([_ ].*)?")
SAMPLE = re.compile(
    r"(?i:(samp(le)?|subj(ect)?|patient|[sed]rr|gsm)[-_. ]?\d+.*"
    r"|.+\.(bam|sam|cram|cel|mzx?ml|wiff|fastq|fq)(\.gz)?)"
)
SHORT_SAMPLE = re.compile(r"[Ss][-_. ]?\d+.*")
_MAX_SAMPLED_LABELS = 300

# Every match of _SUMMARY contains one of these, and a substring search is much faster.
_SUMMARY_SUBSTRINGS = ("total", "sum", "mean", "average", "avg", "median", "dev", "standard")
_SUMMARY = re.compile(
    r"(grand|column|col)?(totals?|sum|mean|average|avg|median)(reads|counts?|sd|sem?|of\w+)?"
    r"|std?dev|standard(deviation|error)"
)
# These also name people, locations and genes, so they count only next to a match of _SUMMARY.
_AMBIGUOUS_SUMMARY = re.compile(
    r"sd|std|sem?|cv|var(iance)?|min(imum)?|max(imum)?|n|count|range|iqr|q[13]|25|50|75"
)


def classify_heading(heading: str) -> HeadingType:
    """Return what a column with this heading holds, or "" if the heading is not recognised."""
    word = normalise_heading(heading)
    if (word or not heading.strip("# ")) and (match := _HEADING.fullmatch(word)):
        return match.lastgroup  # type: ignore[return-value]
    return "id" if _OTHER_ID_HEADING.fullmatch(heading) else ""


def is_id_heading(heading: str) -> bool:
    """Test whether the cells under `heading` are labels even when they are all digits."""
    return classify_heading(heading) in ("sample", "subject", "feature", "lineage", "row", "id")


def subsample_labels(labels: Sequence[str]) -> Sequence[str]:
    """Return evenly spaced labels, enough to classify them all."""
    return labels[:: len(labels) // _MAX_SAMPLED_LABELS + 1]


def estimate_match_rate(labels: Sequence[str], pattern: re.Pattern[str]) -> float:
    """Estimate the fraction of `labels` that match `pattern`."""
    subsample = subsample_labels(labels)
    return sum(bool(pattern.fullmatch(label)) for label in subsample) / max(1, len(subsample))


def is_mostly(labels: Sequence[str], pattern: re.Pattern[str]) -> bool:
    """Test whether more than half of `labels` match `pattern`."""
    return estimate_match_rate(labels, pattern) > 1 / 2


def has_taxon_names(labels: Sequence[str]) -> bool:
    """Test whether `labels` name taxa. MICROBE matches about half of real genera and species."""
    return is_mostly(labels, TAXON) or estimate_match_rate(labels, MICROBE) > 1 / 3


def find_summary_rows(labels: Sequence[str]) -> Mask:
    """Mask labels such as Total, Mean and SD. A repeated label is a level, not a summary."""
    concatenated = "".join(labels).lower()
    if not any(substring in concatenated for substring in _SUMMARY_SUBSTRINGS):
        return np.zeros(len(labels), bool)
    words = [normalise_heading(label) for label in labels]
    counts = Counter(words)
    is_summary = np.array([counts[word] == 1 and bool(_SUMMARY.fullmatch(word)) for word in words])
    for start in np.flatnonzero(is_summary):
        for neighbours in range(start + 1, len(words)), range(start - 1, -1, -1):
            run = takewhile(lambda k: _AMBIGUOUS_SUMMARY.fullmatch(words[k]), neighbours)
            is_summary[list(run)] = True
    return is_summary
