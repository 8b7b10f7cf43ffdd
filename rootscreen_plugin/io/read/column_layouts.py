"""The wide and long tables of particular programs, as data. `wide` and `long` apply them.

Headings are compared by their letters and digits, so R's `Protein.IDs` equals `Protein IDs`.
"""

from typing import NamedTuple

from rootscreen_plugin.io.read.tool_layouts import ContentHint


class RowFilter(NamedTuple):
    """The rows that a program writes beside the data."""

    description: str
    pattern_by_heading: dict[str, str]
    """A row is excluded if any of these columns is present and its cell matches."""


class WideLayout(NamedTuple):
    """A table with a row for each feature, and sample columns among other columns."""

    name: str
    feature: tuple[str, ...]
    """The first of these headings that is present names the features."""
    hint: ContentHint = "measurements"
    required: tuple[str, ...] = ()
    """Further headings that identify the layout. They are not samples."""
    sample_patterns: tuple[str, ...] = ("(.+)",)
    """The first pattern that several headings match selects the samples. Its group is the id."""
    annotations: str = ""
    """A pattern for the normalised headings of other columns that are not samples."""
    last_annotation: tuple[str, ...] = ()
    """The samples are to the right of the first of these headings that is present."""
    has_class_counts: bool = False
    """Columns before the samples, named by the user, count the detections in each class."""
    row_filter: RowFilter | None = None


class LongLayout(NamedTuple):
    """A table with a row for each sample and variable. Of each tuple, the first present is used."""

    name: str
    sample: tuple[str, ...]
    variable: tuple[str, ...]
    value: tuple[str, ...]
    hint: ContentHint = ""
    variable_name: tuple[str, ...] = ()
    """A column with a more readable name for each variable, which need not be unique."""
    row_filter: RowFilter | None = None
    repeats_values: bool = False
    """The rows are finer than the variables, and each repeats its variable's value."""
    is_sorted_by_value: bool = False
    """The order of the rows does not give that of the samples and variables."""


_MAXQUANT = WideLayout(
    "MaxQuant",
    feature=("Protein IDs", "Majority protein IDs", "Gene names"),
    sample_patterns=(
        "LFQ.intensity.(.+)",
        r"Reporter.intensity.corrected.(\d+\D.*)",  # With several experiments.
        r"Reporter.intensity.corrected.(\d+)",
        r"Intensity[ ._](?!.*__\d$)(.+)",  # Site tables split each sample by multiplicity.
        "iBAQ[ ._](?!peptides)(.+)",
    ),
    row_filter=RowFilter(
        "decoys, contaminants or identified only by site",
        {
            "Reverse": r"\+",
            "Decoy": r"\+",
            "Potential contaminant": r"\+",
            "Contaminant": r"\+",
            "Only identified by site": r"\+",
            "Protein IDs": "(REV|CON)__.*",
        },
    ),
)
_FRAGPIPE = WideLayout(
    "FragPipe",
    feature=("Protein ID",),
    sample_patterns=("(.+).Max.?LFQ.Intensity", "(.+).Intensity"),
    annotations=".*(unique|total)intensity",
    row_filter=RowFilter("decoys or contaminants", {"Protein": "(rev|contam)_.*"}),
)
MS_DIAL = WideLayout(
    "MS-DIAL", feature=("Alignment ID",), last_annotation=("MS/MS spectrum", "EI spectrum")
)
# The first match is used, so a specific layout precedes a general one.
WIDE_LAYOUTS = (
    _MAXQUANT._replace(feature=("Sequence",), required=("Leading razor protein",)),  # Peptides.
    _MAXQUANT._replace(feature=("id",), required=("Localization prob",)),  # Modified sites.
    _MAXQUANT,
    _FRAGPIPE._replace(feature=("Modified Sequence", "Peptide Sequence"), required=("Protein ID",)),
    _FRAGPIPE,
    WideLayout(
        "TMT-Integrator",
        feature=("Index",),
        required=("MaxPepProb",),
        last_annotation=("ReferenceIntensity",),
    ),
    WideLayout(
        "Spectronaut",
        feature=("PG.ProteinGroups", "PG.ProteinAccessions", "PG.Genes"),
        sample_patterns=(r"(?:X?\W\d+\W+)?(.+).PG.Quantity",),  # "[1] run.raw.PG.Quantity"
    ),
    WideLayout(
        "Proteome Discoverer",
        feature=("Accession",),
        sample_patterns=(r"Abundances\W+Normalized\W+(F\d.*)", r"Abundance\W+(F\d.*)"),
        row_filter=RowFilter("contaminants", {"Contaminant": "true"}),
    ),
    WideLayout(
        "DIA-NN",
        feature=("Precursor.Id", "Protein.Group"),
        required=("Protein.Names", "Genes"),
        annotations="protein(group|ids)|firstproteindescription|n(proteotypic)?sequences"
        "|proteotypic|(stripped|modified)sequence|precursorcharge",
    ),
    WideLayout("DIA-NN", feature=("Genes",), required=("N.Sequences", "N.Proteotypic.Sequences")),
    MS_DIAL,
    WideLayout(
        "XCMS",
        feature=("name", "feature", "feature id", "Row.names", "", "Unnamed: 0", "mzmed", "mz"),
        required=("mzmin", "mzmax", "rtmin", "rtmax"),
        annotations="mslevel|peakidx|isotopes|adduct|pcgroup|metlin",
        last_annotation=("npeaks",),
        has_class_counts=True,
    ),
    WideLayout(
        "MZmine",
        feature=("row ID", "row m/z"),
        required=("row m/z",),
        sample_patterns=("(.+).Peak.area", "(.+).Peak.height", "(.+)"),
        annotations=r"row(retentiontime|ion.*|ccs|identity.*|comment|number.*)|unnamed\d+"
        "|correlationgroupid|annotationnetworknumber|identifiedbyn|neutralmmass",
    ),
    WideLayout(
        "MZmine",
        feature=("id",),
        sample_patterns=("datafile.(.+).area", "datafile.(.+).height"),
    ),
    WideLayout(
        "featureCounts",
        feature=("Geneid", "", "Unnamed: 0"),
        hint="genes",
        required=("Chr", "Start", "End", "Strand", "Length"),
    ),
    WideLayout(
        "RSEM",
        feature=("", "Unnamed: 0", "gene_id", "transcript_id"),
        hint="genes",
        sample_patterns=(r"(.+)\.(?:genes|isoforms)\.results",),
    ),
)

OLINK_CONTROLS = RowFilter(
    "control samples or control assays",
    {
        "SampleType": ".*control",
        "SampleID": "(control_sample|neg_ctrl|plate_ctrl).*",
        "AssayType": ".*ctrl",
        "Assay": "(inc|amp|ext|det)[a-z]* (control|ctrl).*",
    },
)
LONG_LAYOUTS = (
    LongLayout(
        "Olink",
        sample=("SampleID",),
        variable=("OlinkID", "Assay"),
        value=("NPX", "PCNormalizedNPX", "Quantified_value"),
        hint="measurements",
        variable_name=("Assay",),
        row_filter=OLINK_CONTROLS,
    ),
    LongLayout(
        "DIA-NN",
        sample=("Run", "File.Name"),
        variable=("Protein.Group",),
        value=("PG.MaxLFQ", "PG.Normalised", "PG.Quantity"),
        hint="measurements",
        repeats_values=True,
    ),
    LongLayout(
        "Spectronaut",
        sample=("R.FileName",),
        variable=("PG.ProteinGroups", "PG.ProteinAccessions"),
        value=("PG.Quantity",),
        hint="measurements",
        repeats_values=True,
    ),
    LongLayout("phyloseq", ("Sample",), ("OTU",), ("Abundance",), "taxa", is_sorted_by_value=True),
)
