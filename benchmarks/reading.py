"""Reading: time relative to pandas, memory of long and sparse tables, and oversized files."""

import gzip
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
from scipy import sparse

from rootscreen_plugin import read_table

MEMORY_LIMIT = 4_000_000_000
N_REPEATS = 5
N_ASSAYS = 1000
LONG_TABLE_READERS = (
    "pd.read_csv(sys.argv[1]).pivot(index='SampleID', columns='Assay', values='NPX')",
    "read_table(sys.argv[1])",
)
MEASURING_SCRIPT = """
import resource, sys, time
import pandas as pd
from rootscreen_plugin import read_table
start = time.process_time()
{statement}
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""


def make_sparse_counts(n_samples: int, n_features: int, seed: int) -> sparse.csr_array:
    """Simulate amplicon counts: about 250 features pass the prevalence filter; most are rare."""
    rng = np.random.default_rng(seed)
    prevalence = np.clip(50 / np.arange(1, n_features + 1), 0.01, 0.95)
    rows = [np.flatnonzero(rng.random(n_features) < prevalence) for _ in range(n_samples)]
    columns = np.concatenate(rows)
    reads = np.ceil(rng.lognormal(3, 1.2, len(columns)))
    starts = np.r_[0, np.cumsum([len(row) for row in rows])]
    return sparse.csr_array((reads, columns, starts), (n_samples, n_features))


def measure_cpu_seconds(
    function: Callable[..., object], *arguments: object, **options: object
) -> float:
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def compare_with_pandas(directory: Path) -> pd.DataFrame:
    counts = pd.DataFrame(make_sparse_counts(500, 20_000, 0).toarray().astype(int))
    counts = counts.add_prefix("ASV_").add_prefix("S", axis=0)
    lineage = "k__Bacteria; p__Firmicutes; c__Clostridia; o__Clostridiales; f__; g__"
    measurements = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 1000)).round(5))
    annotations = {"Chr": "1;1", "Start": "10;90", "End": "50;130", "Strand": "+;+", "Length": 82}
    genes = counts.T.set_axis(pd.Index([f"ENSG{k:011}" for k in range(20_000)], name="Geneid"))
    tables = {
        "20,000 ASVs in rows x 500 samples": counts.T.rename_axis("#OTU ID"),
        "the same, with lineages": counts.T.assign(taxonomy=lineage).rename_axis("#OTU ID"),
        "the same, from featureCounts": pd.DataFrame(annotations, genes.index).join(genes),
        "500 samples in rows x 20,000 ASVs": counts.rename_axis("sample"),
        "2,000 samples x 1,000 measurements": measurements.add_prefix("v").rename_axis("sample"),
    }
    rows, path = [], directory / "table.tsv"
    for name, table in tables.items():
        table.to_csv(path, sep="\t")
        times = [
            (
                measure_cpu_seconds(pd.read_csv, path, sep="\t"),
                measure_cpu_seconds(read_table, path),
            )
            for _ in range(N_REPEATS)
        ]
        pandas_seconds, rootscreen_seconds = np.min(times, axis=0)
        rows.append((name, pandas_seconds, rootscreen_seconds, rootscreen_seconds / pandas_seconds))
    return pd.DataFrame(rows, columns=["table", "read_csv (s)", "read_table (s)", "ratio"])


def measure_long_tables(directory: Path) -> pd.DataFrame:
    """Pivot Olink tables. The peak is that of a subprocess which only reads the file."""
    rows, path = [], directory / "long.csv"
    for n_samples in 1000, 2500, 5000, 10_000:
        rng = np.random.default_rng(0)
        with path.open("w") as file:
            file.write("SampleID,Assay,NPX\n")
            for sample in range(n_samples):
                values = enumerate(rng.normal(5, 1, N_ASSAYS).tolist())
                file.writelines(f"S{sample},P{k},{value:.4f}\n" for k, value in values)
        row: list[float] = [n_samples * N_ASSAYS]
        for statement in LONG_TABLE_READERS:
            code = MEASURING_SCRIPT.format(statement=statement)
            row += map(float, subprocess.check_output([sys.executable, "-c", code, path]).split())
        rows.append(row)
    headings = ["rows", "pandas (s)", "pandas peak (GB)", "read_table (s)", "read_table peak (GB)"]
    return pd.DataFrame(rows, columns=headings).astype({"rows": str})


def run_fit(path: Path, memory_limit: int = resource.RLIM_INFINITY) -> tuple[float, float, str]:
    """Run `rootscreen fit` in a subprocess. Return its CPU seconds, peak GB and last line."""
    command = [sys.executable, "-m", "rootscreen_plugin", "fit", path, "--out", path.parent / "out"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (memory_limit, memory_limit)),
    ) as process:
        assert process.stdout is not None
        last_line = process.stdout.read().strip().splitlines()[-1]
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6, last_line[:100]


def measure_sparse_fit(directory: Path) -> pd.DataFrame:
    import biom

    names = [f"ASV_{k}" for k in range(50_000)], [f"S{k}" for k in range(2000)]
    table = biom.Table(sparse.csr_matrix(make_sparse_counts(2000, 50_000, 1).T), *names)
    with biom.util.biom_open(str(directory / "table.biom"), "w") as file:
        table.to_hdf5(file, "rootscreen")
    name = f"50,000 x 2,000, {table.get_table_density():.1%} filled"
    row = (name, *run_fit(directory / "table.biom"))
    return pd.DataFrame([row], columns=["BIOM table", "CPU (s)", "peak (GB)", "result"])


def measure_rejections(directory: Path) -> pd.DataFrame:
    megabyte = b"0,1,2,3,4\n" * 100_000
    for name, size in ("500 MB.csv.gz", 500), ("20 GB.csv.gz", 20_000):
        (directory / name).write_bytes(
            gzip.compress(b"a,b,c,d,e\n") + gzip.compress(megabyte) * size
        )
    archive = ZipFile(directory / "600 MB.xlsx", "w", ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
        for _ in range(600):
            sheet.write(b" " * 1_000_000)
    rows = [(path.name, *run_fit(path, MEMORY_LIMIT)) for path in sorted(directory.glob("* ?B.*"))]
    return pd.DataFrame(rows, columns=["uncompressed size", "CPU (s)", "peak (GB)", "result"])


if __name__ == "__main__":
    # A child's peak starts from its parent's, so the large frames come last.
    benchmarks = {
        benchmark.__name__: benchmark
        for benchmark in (
            measure_rejections,
            measure_long_tables,
            measure_sparse_fit,
            compare_with_pandas,
        )
    }
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as directory:
            print(
                benchmarks[name](Path(directory)).to_markdown(index=False, floatfmt=".2f"),
                end="\n\n",
            )
