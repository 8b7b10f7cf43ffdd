"""Every feature through every interface, on small and large inputs, and beside the hosts."""

from pathlib import Path
from tempfile import TemporaryDirectory

import lingam
import numpy as np
from causallearn.graph.AdjacencyConfusion import AdjacencyConfusion
from causallearn.graph.ArrowConfusion import ArrowConfusion
from causallearn.graph.GeneralGraph import GeneralGraph
from causallearn.search.FCMBased import lingam as causal_learn
from common import DATA, SEED, print_table, time_call, time_warm_call

import rootscreen_adapters.causallearn as our_causal_learn
import rootscreen_adapters.lingam as our_lingam
from rootscreen_plugin import (
    Knowledge,
    LogRatioTransformer,
    RootScreenLiNGAM,
    analyse,
    evaluate,
    read_table,
    screen_roots,
    simulate,
)

HOSTS = {"lingam": (lingam, our_lingam), "causal-learn": (causal_learn, our_causal_learn)}


def time_tiny_calls():
    X, rows = simulate("random", 5, 200, seed=SEED).data.to_numpy(), []
    calls = {
        "fit": lambda side, model: side.DirectLiNGAM().fit(X),
        "multi-group fit": lambda side, model: side.MultiGroupDirectLiNGAM().fit(
            [X[:100], X[100:]]
        ),
        "bootstrap of 20": lambda side, model: model.bootstrap(X, 20),
        "total effect": lambda side, model: model.estimate_total_effect(
            X, *model.causal_order_[::4]
        ),
        "independence p-values": lambda side, model: model.get_error_independence_p_values(X),
    }
    for name, call in calls.items():
        row = {"Call": name}
        for host, sides in HOSTS.items():
            for label, side in zip((host, f"{host} adapter"), sides, strict=True):
                row[label] = 1e3 * time_warm_call(call, side, side.DirectLiNGAM().fit(X), repeats=9)
        rows.append(row)
    print_table("p = 5, n = 200, in ms", rows)


def time_adapters():
    X = simulate("random", 200, 5000, seed=SEED).data
    models = {
        "core": RootScreenLiNGAM(),
        **{host: sides[1].DirectLiNGAM() for host, sides in HOSTS.items()},
    }
    times = np.median(
        [[time_call(model.fit, X)[1] for model in models.values()] for _ in range(21)], axis=0
    )
    print_table(
        "A fit at p = 200, relative to the core", [dict(zip(models, times / times[0], strict=True))]
    )


def time_graph_conversion():
    first, second = (
        simulate("random", 500, 5, edge_probability=0.125, seed=SEED + k).adjacency_matrix_
        for k in (0, 1)
    )
    truth, estimate = our_causal_learn.to_graph(first), our_causal_learn.to_graph(second)

    def add_edges():
        graph = GeneralGraph(truth.nodes)
        for effect, cause in np.argwhere(first):
            graph.add_directed_edge(truth.nodes[cause], truth.nodes[effect])

    times = {
        "to_graph": (time_warm_call(our_causal_learn.to_graph, first), time_call(add_edges)[1]),
        "evaluate": (
            time_warm_call(evaluate, truth, estimate),
            sum(time_call(c, truth, estimate)[1] for c in (AdjacencyConfusion, ArrowConfusion)),
        ),
    }
    rows = [
        {"Call": name, "Ours, s": ours, "Host, s": host, "Ratio": host / ours}
        for name, (ours, host) in times.items()
    ]
    print_table(f"500 nodes, {np.count_nonzero(first):,} edges", rows)


def time_features(scratch):
    tables = {
        "Sachs 7,466 × 11": read_table(DATA / "sachs.tsv").data,
        "HMP2 1,527 × 93": LogRatioTransformer().fit_transform(
            read_table(DATA / "hmp2_species.rtable.tsv").data
        ),
        "S&P 1,257 × 452": np.log(read_table(DATA / "sp500_close.csv").data).diff().dropna(),
        "hubs 5,000 × 1,000": simulate("hub-causes", 1000, 5000, errors="mixed", seed=SEED).data,
    }
    rows = {}
    for label, data in tables.items():
        file, names = scratch / "table.csv", list(data.columns)
        data.to_csv(file, index=False)
        model = RootScreenLiNGAM(random_state=0)
        result, seconds = time_call(analyse, data)
        rows.setdefault("analyse", {"Step": "analyse, the stable network"})[label] = seconds
        calls = {
            "read_table": (read_table, file),
            "screen_roots": (screen_roots, data),
            "fit, rootscreen": (model.fit, data),
            "fit with two tiers": (
                RootScreenLiNGAM(prior_knowledge=Knowledge([names[:3], names[3:]])).fit,
                data,
            ),
            "multi-group, two halves": (
                our_lingam.MultiGroupDirectLiNGAM().fit,
                [data[::2], data[1::2]],
            ),
            "discover": (our_causal_learn.discover, data),
            "bootstrap of 4": (model.bootstrap, data, 4),
            "diagnose": (model.diagnose, data),
            "evaluate": (evaluate, result, model),
            "save, with the report": (result.save, scratch / "out"),
        }
        for name, call in calls.items():
            seconds = time_call(*call)[1]
            rows.setdefault(name, {"Step": name})[label] = (
                seconds if seconds > 1 else min(seconds, time_call(*call)[1])
            )
    print_table("Each step, in s", list(rows.values()))


if __name__ == "__main__":
    time_tiny_calls()
    time_adapters()
    time_graph_conversion()
    with TemporaryDirectory() as directory:
        time_features(Path(directory))
