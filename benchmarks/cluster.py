"""How resamples scale on a Dask cluster of worker processes, one thread each, on this machine."""

import joblib
from common import SEED, print_table, time_call
from distributed import LocalCluster

from rootscreen_plugin import RootScreenLiNGAM, analyse, draw_reads, simulate_study

RESAMPLES = 60
MEASUREMENTS = simulate_study(None, 200, 2000, seed=SEED).data
READS = draw_reads(simulate_study(None, 100, 600, seed=SEED).data, seed=SEED)


def run_bootstrap(resamples, client):
    model = RootScreenLiNGAM(random_state=0, n_jobs=1)
    return model.bootstrap(MEASUREMENTS, resamples, client=client).edges()


def run_stable_network(resamples, client):
    return analyse(READS, counts=True, bootstrap=resamples, n_jobs=1, client=client).edges()


JOBS = {"bootstrap, 2,000 × 200": run_bootstrap, "analyse counts, 600 × 100": run_stable_network}


def time_jobs(client, workers):
    """Each job's edges and seconds, once every worker has loaded the kernels."""
    for job in JOBS.values():
        job(4 * workers, client)
    return {name: time_call(job, RESAMPLES, client) for name, job in JOBS.items()}


def main():
    cores = joblib.cpu_count()
    local, rows = time_jobs(None, 1), []
    for workers in sorted({1, 2, min(4, cores), cores}):
        cluster = LocalCluster(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        )
        with cluster, cluster.get_client() as client:
            rows += [
                {
                    "Job": name,
                    "Workers": workers,
                    "Seconds": seconds,
                    "Speed-up on one local thread": local[name][1] / seconds,
                    "Same edges": edges.equals(local[name][0]),
                }
                for name, (edges, seconds) in time_jobs(client, workers).items()
            ]
            if workers == cores:
                growth = {
                    f"{n} resamples": time_call(run_bootstrap, n, client)[1] for n in (20, 200)
                }
    print_table(
        f"{RESAMPLES} resamples, on {cores} cores", sorted(rows, key=lambda row: row["Job"])
    )
    print_table(f"Ten times the resamples, on {cores} workers, in s", [growth])


if __name__ == "__main__":
    main()
