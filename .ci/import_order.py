"""Import some packages in order, use all their thread pools, and use akic's again after a fork."""

import os
import sys
from importlib import import_module

import numpy as np

for name in sys.argv[1:]:
    import_module(name)
akic, torch, cluster = map(import_module, ("akic", "torch", "sklearn.cluster"))
assert "repaired" in akic.__file__

rows = np.random.default_rng(0).random((400, 400), np.float32)


def scores() -> np.ndarray:
    distances = [akic.kernels.pairwise_distances(rows)]
    return (
        akic.fusion.KernelFusionClassifier()
        .fit(distances, np.arange(400) % 3)
        .decision_function(distances)
    )


torch.from_numpy(rows).exp().sum()
cluster.KMeans(3).fit(rows)
expected = scores()
if (child := os.fork()) == 0:
    os._exit(int(not np.array_equal(scores(), expected)))
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
