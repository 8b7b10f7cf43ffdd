"""Thousands of variables, many rows, where the time goes, and the kernel's limit."""

import cProfile
import multiprocessing
import pstats
from pathlib import Path

import numba
import numpy as np
from common import SEED, print_table, run_parts, time_call, time_warm_call
from llvmlite import ir
from numba.extending import intrinsic
from speed import measure_peak_bytes

from rootscreen_plugin import RootScreenLiNGAM, evaluate, simulate, simulate_study
from rootscreen_plugin.numerics.compiler import KernelCompiler
from rootscreen_plugin.numerics.entropy import FLOAT32, compute_negentropy

STAGES = {
    "checks, standardising, correlations": "prepare_dataset",
    "screening a subsample of each window": "extend_screened_order",
    "refining the windows": "refine_order",
    "regressing them out": "project_out",
    "edges": "select_edges_by_ebic",
    "whole fit": "fit",
}
# Vector multiplications for 16 samples: mixing 4, the two exponentials 13, log1p 3.5, the sum 1.
MULTIPLIER_OPERATIONS = 21.5


def time_many_variables():
    model, rows = RootScreenLiNGAM(), []
    for graph in "hub-effects", "hub-causes":
        truth = simulate(graph, 2000, 10_000, seed=SEED)
        X = truth.data.to_numpy()
        ours, qr = time_warm_call(model.fit, X, repeats=1), time_call(np.linalg.qr, X)[1]
        rows.append(
            {
                "Graph": graph,
                "Fit, s": ours,
                "QR, s": qr,
                "Fit / QR": ours / qr,
                "SHD": evaluate(truth, model).shd,
            }
        )
    print_table("p = 2,000, n = 10,000", rows)


def fit_in_process(data):
    model, seconds = time_call(RootScreenLiNGAM().fit, data)
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return model.edges(), seconds, int(peak) * 1024 / 1e9


def time_largest_fit():
    rows = []
    for name, truth in (
        ("study", lambda: simulate_study(None, 10_000, 2000, SEED)),
        ("hub-effects", lambda: simulate("hub-effects", 10_000, 2000, errors="mixed", seed=SEED)),
    ):
        simulation = truth()
        data, true = simulation.data, simulation.graph_.edges()
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            edges, seconds, peak = pool.apply(fit_in_process, [data])
        row = {"Graph": name, "Edges": len(true), "SHD": evaluate(true, edges).shd}
        rows.append(row | {"Fit, s": seconds, "Whole process, GB": peak})
    print_table("p = 10,000, n = 2,000", rows)


def time_many_rows():
    model, rows = RootScreenLiNGAM(), []
    for graph, p in ("random", 100), ("hub-effects", 100), ("hub-effects", 300):
        small, large = (simulate(graph, p, n, seed=SEED).data.to_numpy() for n in (20_000, 200_000))
        short, long = (time_warm_call(model.fit, X) for X in (small, large))
        memory = measure_peak_bytes(model, large) / measure_peak_bytes(model, small)
        rows.append(
            {
                "Graph": graph,
                "p": p,
                "20,000 rows, s": short,
                "200,000 rows, s": long,
                "Time ratio": long / short,
                "Memory ratio": memory,
            }
        )
    print_table("Ten times the rows", rows)


def profile_stages():
    X, model = simulate("random", 500, 10_000, seed=SEED).data, RootScreenLiNGAM(n_jobs=1)
    model.fit(X)
    with cProfile.Profile() as profiler:
        model.fit(X)
    totals = [(name, entry[3]) for (*_, name), entry in pstats.Stats(profiler).stats.items()]
    rows = [
        {"Stage": stage, "ms": 1e3 * max(t for name, t in totals if name == function)}
        for stage, function in STAGES.items()
    ]
    print_table("Profile of the grid at p = 500, on one thread", rows)


@intrinsic
def emit_multiply_adds(_, seed):
    """240 fused multiply-adds on 16 float32 lanes, in 12 independent chains."""

    def generate(context, builder, signature, arguments):
        lanes = ir.VectorType(ir.FloatType(), 16)
        fused = builder.module.declare_intrinsic(
            "llvm.fma.v16f32", (), ir.FunctionType(lanes, [lanes] * 3)
        )
        first = builder.insert_element(lanes(None), arguments[0], ir.IntType(32)(0))
        x = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 16)(None))
        chains = [lanes([float(chain + lane) for lane in range(16)]) for chain in range(12)]
        for _ in range(20):
            chains = [builder.call(fused, [chain, x, x]) for chain in chains]
        slots = builder.alloca(lanes, 12)
        for k, chain in enumerate(chains):
            builder.store(chain, builder.gep(slots, [ir.IntType(32)(k)]))
        # An empty assembly statement that may read the results keeps all of them alive.
        builder.asm(ir.FunctionType(ir.VoidType(), [slots.type]), "", "r,~{memory}", [slots], True)

    return numba.void(numba.float32), generate


@numba.njit(pipeline_class=KernelCompiler)
def run_batch(seed):
    emit_multiply_adds(seed)


@numba.njit(pipeline_class=KernelCompiler)
def run_multiply_adds(repeats):
    for k in range(repeats):
        run_batch(np.float32(1 / (k + 2)))


@numba.njit(pipeline_class=KernelCompiler)
def run_entropies(x, y, repeats):
    return sum([compute_negentropy(x, 0.6 + 1e-9 * k, y, 0.8, FLOAT32) for k in range(repeats)])


def time_kernel():
    x, y = np.random.default_rng(SEED).normal(size=(2, 10_000))
    each = time_warm_call(run_multiply_adds, 10**6) / (240 * 16 * 10**6) * 1e9
    row = {
        "Kernel, ns a sample": time_warm_call(run_entropies, x, y, 10**4) / 10**8 * 1e9,
        "Its multiplications alone at peak rate": MULTIPLIER_OPERATIONS * each,
    }
    print_table("The entropy kernel on one core", [row])


if __name__ == "__main__":
    run_parts(time_kernel, profile_stages, time_many_rows, time_many_variables, time_largest_fit)
