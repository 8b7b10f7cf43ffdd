"""Each job's peak memory, beside the estimate by which work that is too large is refused."""

import tracemalloc
from unittest.mock import patch

from common import SEED, print_table

from rootscreen_plugin import RootScreenLiNGAM, analyse, draw_reads, simulate_study
from rootscreen_plugin.core import memory
from rootscreen_plugin.corrections import latent_factors

TALL, WIDE, SQUARE = (50, 60_000), (1200, 200), (300, 1000)


def make_fit_job(method="rootscreen"):
    return lambda data: RootScreenLiNGAM(method).fit(data)


def make_analysis_job(**options):
    return lambda data: analyse(data, bootstrap=3, n_jobs=1, **options)


JOBS = [
    *(
        (f"fit, {kind}", kind, shape, make_fit_job())
        for kind in ("clean", "hidden")
        for shape in (TALL, WIDE)
    ),
    ("fit, wild-cells", "wild-cells", TALL, make_fit_job()),
    ("fit, directlingam", "clean", SQUARE, make_fit_job("directlingam")),
    *(("analyse", "clean", shape, make_analysis_job()) for shape in (TALL, WIDE)),
    ("analyse, hidden", "hidden", WIDE, make_analysis_job()),
    ("analyse, batches", "batches", TALL, make_analysis_job(batches="batch")),
    ("analyse, one lag", "subjects", SQUARE, make_analysis_job(lags=1)),
    *(
        ("analyse, counts", "reads", shape, make_analysis_job(counts=True))
        for shape in (TALL, (600, 200))
    ),
]


def measure_peak_and_estimate(job, data):
    """Of NumPy's arrays, which are nearly all of the memory.

    The search for hidden factors asks for its part on top, once it begins.
    """
    with (
        patch.object(memory, "require_memory", wraps=memory.require_memory) as memory_checks,
        patch.object(latent_factors, "require_fit_memory") as factor_checks,
    ):
        tracemalloc.start()
        job(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    factor_bytes = [
        memory.LATENT_FACTOR_FOOTPRINT.compute_bytes(*call.args[:2])
        for call in factor_checks.call_args_list
    ]
    return peak, max(call.args[0] for call in memory_checks.call_args_list) + max(
        factor_bytes, default=0
    )


def main():
    rows = []
    for name, kind, (p, n), job in JOBS:
        study = simulate_study(None if kind in ("clean", "reads") else kind, p, n, SEED)
        data = draw_reads(study.data, seed=SEED) if kind == "reads" else study.data
        data = data.join(study.samples)
        job(data.iloc[:200, -30:])  # loads the compiled code
        peak, estimate = measure_peak_and_estimate(job, data)
        rows.append(
            {
                "Job": name,
                "Table": f"{n:,} × {p:,}",
                "Peak, MB": peak / 1e6,
                "Estimate, MB": estimate / 1e6,
                "Ratio": peak / estimate,
            }
        )
    print_table("Memory beyond the table itself", rows)


if __name__ == "__main__":
    main()
