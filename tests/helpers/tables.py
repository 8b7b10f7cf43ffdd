"""Small tables, and functions that write and read them."""

from zipfile import ZipFile

import numpy as np
import pytest

from helpers.datasets import make_chain, sequence_reads
from rootscreen_plugin import read_table, simulate
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.io.read.study import read_study

TAXA = [f"Genus{letter}_species" for letter in "abcdefghijkl"]
COUNTS = sequence_reads(simulate("chain", 12, 80, standardise=True, seed=0).data).set_axis(
    TAXA, axis=1
)
COUNTS.index = [f"{k:03}.10" for k in range(80)]
OTUS = COUNTS.set_axis([f"OTU_{k}" for k in range(12)], axis=1).set_axis(
    [f"S{k}" for k in range(80)]
)
MEASUREMENTS = make_chain(12).round(4)
HIGHER_TAXA = ["Bacteria", "Firmicutes", "Clostridia", "Eubacteriales", "Lachnospiraceae"]
GENERA = ["Blautia"] * 4 + ["Dorea"] * 4 + [None] * 4
GENUS_SUMS = OTUS.T.groupby(np.arange(12) // 4).sum().T
GENUS_SUMS.columns = ["Blautia", "Dorea", "unclassified Lachnospiraceae"]
NOTATIONS = {
    "greengenes": lambda names: "; ".join(
        f"{r}__{n or ''}" for r, n in zip("kpcofg", names, strict=True)
    ),
    "silva 132": lambda names: ";".join(f"D_{k}__{n or 'uncultured'}" for k, n in enumerate(names)),
    "bars": lambda names: "|".join(f"{r}__{n}" for r, n in zip("dpcofg", names, strict=True) if n),
    "kraken": lambda names: "|".join(f"{r}_{n}" for r, n in zip("dpcofg", names, strict=True) if n),
    "sintax": lambda names: ",".join(f"{r}:{n}" for r, n in zip("dpcofg", names, strict=True) if n),
    "unprefixed": lambda names: ";".join(filter(None, names)),
    "rooted": lambda names: ";".join(filter(None, ["Root", *names])),
    "mothur": lambda names: "".join(f"{n or 'Lachnospiraceae_unclassified'}(97);" for n in names),
}


def make_lineages(notation):
    return [NOTATIONS[notation]([*HIGHER_TAXA, genus]) for genus in GENERA]


def write_file(directory, text, name="table.csv"):
    (directory / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return directory / name


def read_content(directory, text, **options):
    return read_table(write_file(directory, text), **options)


def load_study(source, **options):
    return read_study(source, Options(**options))


def assert_table_equal(table, expected):
    assert table.names == list(expected.columns)
    np.testing.assert_array_equal(table.data, expected)


def make_biom_table():
    lineages = [{"taxonomy": ["k__Bacteria", "g__X"]}] * 12
    return pytest.importorskip("biom", reason="needs the biom extra").Table(
        COUNTS.T.to_numpy(), TAXA, list(COUNTS.index), lineages
    )


def write_biom(path, *, hdf5):
    table = make_biom_table()
    if not hdf5:
        path.write_text(table.to_json("test"))
        return
    with pytest.importorskip("h5py", reason="needs the biom extra").File(path, "w") as file:
        table.to_hdf5(file, "test")


def write_artifact(path, semantic_type, name, content):
    with ZipFile(path, "w") as archive:
        archive.writestr("0a1b/provenance/artifacts/2c3d/metadata.yaml", "type: Sequences\n")
        archive.writestr("0a1b/metadata.yaml", f"uuid: 0a1b\ntype: {semantic_type}\n")
        archive.writestr(f"0a1b/data/{name}", content)
    return path
