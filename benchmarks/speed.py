"""The speed table: a whole warm fit beside lingam's projected time, in one run.

lingam needs hours at these sizes, so its cost for one ordered pair is timed and multiplied by
(p³ - p)/3. With --check, that projection is compared with one full run (about two minutes).
"""

import sys
import tracemalloc

import lingam
import numpy as np
from common import DATA, SEED, print_table, time_call, time_qr, time_warm_call

from rootscreen_plugin import RootScreenLiNGAM, evaluate, read_table, simulate, simulate_study

METHODS = ["rootscreen", "rootscreen-once", "directlingam"]
CASES = [
    ("grid", {"graph": "random"}, 100, 10_000, "rootscreen"),
    ("grid", {"graph": "random"}, 500, 10_000, "rootscreen"),
    ("hubs as effects", {"graph": "hub-effects"}, 500, 2_000, "rootscreen"),
    ("grid, standardised", {"standardise": True}, 300, 10_000, "directlingam"),
]


def project_lingam_seconds(X):
    """lingam's ordering alone, on the same array that a full run would work on."""
    p, subset = X.shape[1], np.arange(30)
    step = time_warm_call(lingam.DirectLiNGAM()._search_causal_order, np.copy(X), subset, repeats=3)
    return step / (len(subset) * (len(subset) - 1)) * (p**3 - p) / 3


def measure_peak_bytes(model, X):
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure_case(name, design, p, n, method):
    model, times, errors = RootScreenLiNGAM(method), [], []
    for seed in range(SEED, SEED + 5):
        truth = simulate(n_features=p, n_samples=n, seed=seed, **design)
        X = truth.data.to_numpy()
        times.append(time_warm_call(model.fit, X, repeats=3))
        errors.append(evaluate(truth, model).shd)
    peer_result = project_lingam_seconds(X)
    return {
        "Input": f"{name}, p = {p}, n = {n:,}",
        "Method": method,
        "Ours, s": np.median(times),
        "lingam, projected s": peer_result,
        "Ratio": peer_result / np.median(times),
        "QRs": np.median(times) / time_qr(),
        "Mean SHD": np.mean(errors),
        "Peak memory / input": measure_peak_bytes(model, X) / X.nbytes,
    }


def time_other_fits():
    prices = read_table(DATA / "sp500_close.csv").data
    tied = simulate("hub-causes", 1000, 5000, errors="mixed", seed=SEED).data
    cases = [
        ("S&P 500 returns, 1,257 × 452", np.log(prices).diff().dropna(), "rootscreen"),
        *(("hubs as causes, 5,000 × 1,000", tied, method) for method in METHODS),
    ]
    rows = []
    for name, data, method in cases:
        model = RootScreenLiNGAM(method).fit(data.iloc[:500, :200])
        seconds = (
            time_warm_call(model.fit, data)
            if method == METHODS[0]
            else time_call(model.fit, data)[1]
        )
        rows.append(
            {"Input": name, "Method": method, "Seconds": seconds, "QRs": seconds / time_qr()}
        )
    print_table("Dense real data, and hundreds of tied roots", rows)


def time_resamples():
    tables = {
        "grid": simulate("random", 100, 1000, seed=SEED),
        "hubs as effects": simulate("hub-effects", 100, 1000, seed=SEED),
        "study": simulate_study(None, 100, 1000, SEED),
    }
    model, row = RootScreenLiNGAM(n_jobs=1, random_state=0), {}
    for name, truth in tables.items():
        each = time_warm_call(model.bootstrap, truth.data, 50, repeats=3) / 50
        row[name] = each / time_warm_call(model.fit, truth.data, repeats=9)
    print_table("One resample of a 1,000 × 100 table, in fits, on one core", [row])


if __name__ == "__main__":
    print_table("Speed", [measure_case(*case) for case in CASES])
    time_resamples()
    if DATA.is_dir():
        time_other_fits()
    if "--check" in sys.argv:
        X = simulate("random", 100, 10_000, seed=SEED).data.to_numpy()
        full = time_call(lingam.DirectLiNGAM().fit, X)[1]
        print_table(
            "The projection on the grid at p = 100",
            [{"Projected, s": project_lingam_seconds(X), "Full run, s": full}],
        )
