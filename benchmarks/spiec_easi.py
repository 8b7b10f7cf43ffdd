"""SPIEC-EASI's default job, from its own parts: R's huge (neighbourhood selection) and pulsar.

It needs `Rscript` on PATH with both packages, which conda-forge has as r-huge and r-pulsar.
"""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

AVAILABLE = shutil.which("Rscript") is not None
# Centred log-ratios of counts + 1; StARS at 0.05, over 20 subsamples and 20 penalties.
_JOB = """
set.seed(0); library(pulsar); library(huge)
counts <- as.matrix(read.csv("counts.csv")); start <- proc.time()[["elapsed"]]
logs <- log(counts + 1); ratios <- logs - rowMeans(logs); top <- getMaxCov(cor(ratios))
penalties <- getLamPath(top, top / 100, 20, log = TRUE)
settings <- list(lambda = penalties, method = "mb", verbose = FALSE)
chosen <- pulsar(ratios, huge, settings, thresh = 0.05, rep.num = 20, ncores = 1)
graph <- as.matrix(refit(chosen)$refit$stars)
cat(proc.time()[["elapsed"]] - start); write(graph, "graph.txt", ncol(graph))
"""


def run_spiec_easi(counts):
    """Return its skeleton, and its seconds on one core without R's start."""
    with TemporaryDirectory() as directory:
        counts.to_csv(Path(directory, "counts.csv"), index=False)
        one_core = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        seconds = subprocess.check_output(["Rscript", "-e", _JOB], cwd=directory, env=one_core)
        graph = np.loadtxt(Path(directory, "graph.txt"))
    return {frozenset(counts.columns[pair]) for pair in np.argwhere(graph)}, float(seconds)
