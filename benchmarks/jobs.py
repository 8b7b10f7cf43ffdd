"""Whole commands as users run them: wall time and peak memory, on all cores.

With ROOTSCREEN_BASELINE set to another checkout, each command also runs there, for the ratio.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from common import DATA, SEED, print_table, run_parts, time_call, time_qr
from microbiome import analyse_counts, simulate_reads

from rootscreen_plugin import simulate_study

CHECKOUTS = {"": Path(__file__).parents[1]}
if baseline := os.environ.get("ROOTSCREEN_BASELINE"):
    CHECKOUTS["Baseline, "] = Path(baseline)
COHORTS = DATA / "cohorts"
PUBLIC_JOBS = {
    "Sachs": [DATA / "sachs.tsv"],
    "atlas1006": [DATA / "atlas1006.csv", "--counts"],
    "Kim's genera and metabolites": [
        *(COHORTS / "kim_genera.csv.gz", "--counts"),
        *("--with", COHORTS / "kim_metabolites.csv.gz"),
    ],
    "HMP2 by diagnosis": [
        *(DATA / "hmp2_species.rtable.tsv", "--counts"),
        *("--metadata", COHORTS / "hmp2_metadata.csv.gz", "--subject", "participant_id"),
        *("--time", "week_num", "--group", "diagnosis"),
    ],
}


def measure_python(arguments, checkout=None, **variables):
    """Return the wall seconds and the peak GB of one Python process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": f"{checkout}{os.pathsep}{checkout}/adapters"} | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, arguments)
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def measure_fit(name, arguments, *, is_first_run=False):
    row = {"Job": name}
    for label, checkout in CHECKOUTS.items():
        with TemporaryDirectory() as directory:
            command = ["-m", "rootscreen_plugin", "fit", *arguments, "--out", f"{directory}/out"]
            variables = {"NUMBA_CACHE_DIR": directory} if is_first_run else {}
            if not is_first_run:  # This compiles what the job needs.
                measure_python([*command, "--bootstrap", "0"], checkout)
            row[f"{label}s"], row[f"{label}GB"] = measure_python(command, checkout, **variables)
    return row | ({"Ratio": row["s"] / row["Baseline, s"]} if baseline else {})


def time_first_run():
    with TemporaryDirectory() as directory:
        table = Path(directory, "table.csv")
        simulate_study(None, 20, 300, SEED).data.to_csv(table, index=False)
        row = measure_fit("First run, 300 × 20", [table], is_first_run=True)
    print_table("With an empty cache", [row])


def time_public_jobs():
    print_table("Warm commands", [measure_fit(*job) for job in PUBLIC_JOBS.items()])
    seconds = min(measure_python(["-c", "import lingam"])[0] for _ in range(3))
    print(f"\nimport lingam takes {seconds:.2f} s")


def time_count_jobs():
    analyse_counts(simulate_reads(0.3, SEED, 30, 100)[1])  # loads the compiled code
    rows = []
    for n_taxa in 50, 100, 500:
        reads = simulate_reads(0.3, SEED, n_taxa)[1]
        one, two = (
            min(time_call(analyse_counts, reads, min_depth=0, n_jobs=k)[1] for _ in range(2))
            for k in (1, 2)
        )
        rows.append(
            {"Taxa": n_taxa, "One core, s": one, "QRs": one / time_qr(), "Two cores, s": two}
        )
    print_table("Simulated reads, 600 samples", rows)


if __name__ == "__main__":
    run_parts(time_first_run, *[time_public_jobs] * DATA.is_dir(), time_count_jobs)
