"""One table of intensities and one of gene counts, as omics programs write them."""

import csv
from typing import NamedTuple

import numpy as np
import pandas as pd

_RNG = np.random.default_rng(0)
SAMPLES = [f"mouse{letter}{k}" for letter in "AB" for k in range(1, 7)]
ARMS = ["control"] * 6 + ["treated"] * 6
PROTEINS = [f"Q9ZZ{k:02}" for k in range(8)]
GENES = ["A1BG", "ACTB", "BRCA1", "CD4", "EGFR", "GAPDH", "IL6", "TP53"]
INTENSITIES = pd.DataFrame(_RNG.lognormal(14, 1, (12, 8)).round(), SAMPLES, PROTEINS)
NPX = np.log2(INTENSITIES / 1e5).round(4).set_axis(GENES, axis=1)
GENE_COUNTS = pd.DataFrame(_RNG.lognormal(6, 1, (12, 8)).astype(int), SAMPLES, GENES)
# Half of the genes share reads with others.
ESTIMATED_COUNTS = GENE_COUNTS + _RNG.uniform(-0.4, 0.4, (12, 8)).round(2) * (np.arange(8) % 2)
NUMBERED = INTENSITIES.set_axis([str(3 * k + 2) for k in range(8)], axis=1)
HTSEQ_COUNTERS = ["__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned"]
STAR_COUNTERS = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]


class ToolFile(NamedTuple):
    text: str
    expected: pd.DataFrame
    kind: str = "measurement"


def make_wide(table, id_heading, annotations, *templates):
    """Lay out features in rows. Only the columns of the last template hold the values."""
    blocks = [
        (table.T if template == templates[-1] else table.T * 2 + 1).rename(columns=template.format)
        for template in templates
    ]
    labels = pd.DataFrame({id_heading: table.columns, **annotations}, table.columns)
    return pd.concat([labels, *blocks], axis=1).reset_index(drop=True)


def make_long(table, sample, variable, value):
    return table.rename_axis(index=sample, columns=variable).stack().rename(value).reset_index()


def append_rows(frame, *changes):
    """Append copies of the first row, each with some cells changed."""
    return pd.concat([frame, *(frame.iloc[:1].assign(**change) for change in changes)])


def format_tsv(frame, **options):
    return frame.to_csv(sep="\t", index=False, **options)


def make_maxquant(id_heading="Protein IDs", templates=("Intensity {}", "LFQ intensity {}")):
    annotations = {"Gene names": GENES, "Score": 32.5, "Intensity": 1e9}
    frame = make_wide(INTENSITIES, id_heading, annotations, "Peptides {}", *templates)
    markers = ["Only identified by site", "Reverse", "Potential contaminant"]
    frame = frame.assign(**dict.fromkeys(markers, ""))
    return append_rows(frame, *({id_heading: name[:4], name: "+"} for name in markers))


def make_maxquant_sites():
    frame = make_maxquant("id", ["Intensity {}___1", "Intensity {}"])
    return frame.assign(**{"Localization prob": 0.9, "Intensity___1": 1e8})


def make_fragpipe():
    annotations = {"Protein": "sp|X", "Entry Name": GENES, "Protein Probability": 0.99}
    templates = "{} Spectral Count", "{} Intensity", "{} MaxLFQ Intensity"
    frame = make_wide(INTENSITIES, "Protein ID", annotations, *templates)
    return append_rows(frame, {"Protein": "contam_sp|P00761", "Protein ID": "P00761"})


def make_dia_nn_report():
    frame = make_long(INTENSITIES, "Run", "Protein.Group", "PG.MaxLFQ")
    frame = pd.concat([frame.assign(**{"Precursor.Id": name}) for name in ("AAK2", "AAK3")])
    return frame.assign(
        **{"File.Name": "D:\\" + frame["Run"], "RT": np.linspace(1, 90, len(frame))}
    )


def make_olink():
    frame = make_long(NPX, "SampleID", "Assay", "NPX")
    frame.insert(1, "OlinkID", [f"OID{GENES.index(name):05}" for name in frame["Assay"]])
    frame = frame.assign(SampleType="SAMPLE", PlateID=np.repeat(ARMS, 8), LOD=0.25)
    control_sample = {"SampleID": "NC", "SampleType": "NEGATIVE_CONTROL"}
    control_assay = {"OlinkID": "OID99999", "Assay": "Extension control 1"}
    return append_rows(frame, control_sample, control_sample, control_assay)


def format_olink_wide():
    rows = [
        ["Project", "Olink NPX Signature 1.5"],
        ["NPX data"],
        ["Panel", *["Inflammation"] * 11],
        ["Assay", *GENES, "Plate ID", "QC Warning", "QC Deviation from median"],
        ["Uniprot ID", *PROTEINS, "", "", "Inc Ctrl"],
        ["OlinkID", *(f"OID{k:05}" for k in range(8))],
        [],
        *([sample, *values, "plate1", "Pass", 0.01] for sample, values in NPX.iterrows()),
        ["CONTROL_SAMPLE_1", *NPX.iloc[0], "plate1", "Pass", 0.02],
        [],
        ["LOD", *[0.25] * 8],
        ["Missing Data freq.", *["3%"] * 8],
        ["Normalization", *["Intensity"] * 8],
    ]
    return "".join(",".join(map(str, row + [""] * (12 - len(row)))) + "\n" for row in rows)


def format_ms_dial():
    annotations = {"Average Rt(min)": 3.25, "Average Mz": 181.07, "Metabolite name": "Unknown"}
    annotations |= {"Fill %": 0.5, "S/N average": 20.5, "MS/MS spectrum": "35.1:9 36.2:7"}
    frame = make_wide(NUMBERED, "Alignment ID", annotations, "{}").assign(blank1=9, control=1.5)
    rows = [
        ["Class", *ARMS, "blank", "NA"],
        ["File type", *["Sample"] * 12, "Blank", "NA"],
        ["Injection order", *range(1, 14), "NA"],
        ["Batch ID", *[1] * 13, "Average"],
    ]
    return "".join("\t" * 6 + "\t".join(map(str, row)) + "\n" for row in rows) + format_tsv(frame)


def make_xcms():
    annotations = dict.fromkeys(["mzmed", "mzmin", "mzmax", "rtmed", "rtmin", "rtmax"], 200.15)
    annotations |= {"npeaks": 14, "KO": 6, "WT": 5, "ms_level": 1}
    return make_wide(INTENSITIES, "", annotations, "{}").assign(isotopes="", pcgroup=400)


def format_mzmine():
    annotations = {"row m/z": 181.07, "row retention time": 2.31, "correlation group ID": 4}
    frame = make_wide(NUMBERED, "row ID", annotations, "{} Peak height", "{} Peak area")
    return frame.to_csv(index=False).replace("\n", ",\n")


def format_metaboanalyst(classes):
    labels = pd.DataFrame([classes], ["Label"], SAMPLES)
    return pd.concat([labels, INTENSITIES.T]).to_csv(index_label="Sample")


def make_counter_table(counters):
    rows = pd.DataFrame(np.arange(48).reshape(4, 12) + 90_000, counters, SAMPLES)
    blocks = [rows, GENE_COUNTS.T] if counters == STAR_COUNTERS else [GENE_COUNTS.T, rows]
    return pd.concat(blocks).rename_axis("gene_id").reset_index()


def format_featurecounts(template="{}"):
    annotations = {"Chr": "1;1", "Start": "10;90", "End": "50;130", "Strand": "+;+", "Length": 82}
    frame = make_wide(GENE_COUNTS, "Geneid", annotations, template)
    return '# Program:featureCounts v2.0.6; Command:"featureCounts" "-a"\n' + format_tsv(frame)


def format_gct_13():
    arms = pd.DataFrame([["arm", "na", "na", *ARMS]])
    frame = make_wide(NPX, "id", {"symbol": GENES, "is_landmark": 1}, "{}")
    return "#1.3\n8\t12\t2\t1\n" + format_tsv(
        pd.concat([arms.set_axis(frame.columns, axis=1), frame])
    )


def format_series_matrix():
    def format_record(label, cells):
        return "\t".join([label, *(f'"{cell}"' for cell in cells)])

    lines = [
        *[format_record("!Series_summary", ["Livers, of mice; two arms"])] * 50,
        "",
        format_record("!Sample_title", SAMPLES),
        format_record("!Sample_characteristics_ch1", [f"arm: {arm}" for arm in ARMS]),
        "!series_matrix_table_begin",
        format_tsv(make_wide(NPX, "ID_REF", {}, "{}"), quoting=csv.QUOTE_NONNUMERIC).strip(),
        "!series_matrix_table_end\n",
    ]
    return "\n".join(lines)


def _describe_wide(id_heading, annotations, *templates):
    frame = make_wide(INTENSITIES, id_heading, annotations, *templates)
    return ToolFile(format_tsv(frame), INTENSITIES)


def _describe_counts(text):
    return ToolFile(text, GENE_COUNTS, "abundance")


_PEPTIDES = make_maxquant("Sequence").assign(**{"Leading razor protein": "P1"})
_SEQUENCE_COUNTS = {"N.Sequences": 5, "N.Proteotypic.Sequences": 4}
_SPECTRONAUT = make_long(INTENSITIES, "R.FileName", "PG.ProteinGroups", "PG.Quantity")
_DISCOVERER_IDS = [f"F{k}: Sample" for k in range(1, 13)]
_DISCOVERER = INTENSITIES.set_axis(_DISCOVERER_IDS)
TOOL_FILES = {
    "maxquant.txt": ToolFile(format_tsv(make_maxquant()), INTENSITIES),
    "maxquant_no_lfq.txt": ToolFile(
        format_tsv(make_maxquant(templates=["iBAQ {}", "Intensity {}"])), INTENSITIES
    ),
    "maxquant_peptides.txt": ToolFile(format_tsv(_PEPTIDES), INTENSITIES),
    "maxquant_sites.txt": ToolFile(format_tsv(make_maxquant_sites()), INTENSITIES),
    "fragpipe.tsv": ToolFile(format_tsv(make_fragpipe()), INTENSITIES),
    "tmt_integrator.tsv": _describe_wide(
        "Index", {"NumberPSM": 7, "MaxPepProb": 0.99, "ReferenceIntensity": 21.5}, "{}"
    ),
    "spectronaut_pivot.tsv": _describe_wide(
        "PG.ProteinGroups", {"PG.Qvalue": 0.001}, "[1] {}.PG.IBAQ", "[1] {}.PG.Quantity"
    ),
    "spectronaut_report.tsv": ToolFile(format_tsv(pd.concat([_SPECTRONAUT] * 2)), INTENSITIES),
    "discoverer.txt": ToolFile(
        format_tsv(
            make_wide(
                _DISCOVERER,
                "Accession",
                {"# PSMs": 9},
                "Abundance: {}",
                "Abundances (Normalized): {}",
            )
        ),
        _DISCOVERER,
    ),
    "dia_nn_proteins.tsv": _describe_wide(
        "Protein.Group", {"Protein.Names": GENES, "Genes": GENES, **_SEQUENCE_COUNTS}, "{}"
    ),
    "dia_nn_genes.tsv": _describe_wide("Genes", _SEQUENCE_COUNTS, "{}"),
    "dia_nn_report.tsv": ToolFile(format_tsv(make_dia_nn_report()), INTENSITIES),
    "olink.csv": ToolFile(make_olink().to_csv(sep=";", index=False), NPX),
    "olink_wide.csv": ToolFile(format_olink_wide(), NPX),
    "ms_dial.txt": ToolFile(format_ms_dial(), NUMBERED),
    "xcms.csv": ToolFile(make_xcms().to_csv(index=False), INTENSITIES),
    "mzmine.csv": ToolFile(format_mzmine(), NUMBERED),
    "mzmine3.tsv": _describe_wide("id", {"mz": 181.07}, "datafile:{}:rt", "datafile:{}:area"),
    "metaboanalyst.csv": ToolFile(format_metaboanalyst(ARMS), INTENSITIES),
    "metaboanalyst_numbered.csv": ToolFile(format_metaboanalyst([0] * 6 + [1] * 6), INTENSITIES),
    "htseq.tsv": _describe_counts(format_tsv(make_counter_table(HTSEQ_COUNTERS))),
    "star.tsv": _describe_counts(format_tsv(make_counter_table(STAR_COUNTERS))),
    "featurecounts.txt": _describe_counts(format_featurecounts()),
    "rsem.tsv": _describe_counts(
        format_tsv(make_wide(ESTIMATED_COUNTS, "", {}, "{}.genes.results"))
    ),
    "salmon.tsv": _describe_counts(
        format_tsv(make_wide(ESTIMATED_COUNTS, "gene_id", {"gene_name": PROTEINS}, "{}"))
    ),
    "counts.gct": _describe_counts(
        "#1.2\n8\t12\n" + format_tsv(make_wide(GENE_COUNTS, "Name", {"Description": "na"}, "{}"))
    ),
    "expression.gct": ToolFile(format_gct_13(), NPX),
    "series_matrix.txt": ToolFile(format_series_matrix(), NPX),
}
