import numpy as np
import pytest

from helpers.datasets import get_skeleton
from helpers.observations import fit_once, make_frame
from rootscreen_plugin import draw_reads


@pytest.mark.parametrize(("hub", "n_samples", "noise_std"), [("OTU_0", 150, 0.5), ("m0", 300, 1.0)])
def test_sparse_metabolites_get_edges_from_their_direct_cause(hub, n_samples, noise_std):
    rng = np.random.default_rng(0)
    logs = make_frame(rng.laplace(size=(n_samples, 24)), "OTU_")
    levels = make_frame(rng.normal(0, noise_std, (n_samples, 12)), "m")
    levels["m0"] += logs["OTU_0"]
    levels.iloc[:, 1:8] += logs.join(levels)[[hub]].to_numpy()
    metabolites = np.exp(levels + 8).where(levels > levels.quantile(0.8), 0)
    result = fit_once(draw_reads(logs, seed=0), with_tables=[metabolites], bootstrap=20)
    expected = {frozenset((hub, f"m{k}")) for k in range(1, 8)} | {frozenset(("OTU_0", "m0"))}
    assert len(get_skeleton(result.edges()) ^ expected) <= 1
