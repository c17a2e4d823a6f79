"""Fit a small model of each family here and in another Python, and compare their bits: `make test-arm`.

The arguments are the command that starts the other Python. Without any, this prints its own results.
"""

import json
import platform
import subprocess
import sys

import numpy as np

import julei
from julei.distances import pairwise
from julei.metrics import silhouette_samples

# These go through NumPy's `log` or `einsum`, whose last bits depend on the processor. All are of the order of 1.
TO_ROUNDING = {"GaussianMixture.means_", "GaussianMixture.covariances_", "silhouette_samples"}


def _rows(n_rows, n_columns):
    """Three groups that overlap. Uniform numbers and their sums are the same on every processor."""
    random = np.random.default_rng(0)
    groups = np.arange(n_rows) % 3
    return random.random((3, n_columns))[groups] + random.random((n_rows, n_columns)), groups


def _results():
    (narrow, _), (wide, groups) = _rows(300, 3), _rows(300, 21)
    fits = [
        (julei.KMeans(3, random_state=0), wide, "cluster_centers_", "inertia_"),
        (julei.KMedoids(3, random_state=0), wide, "medoid_indices_", "inertia_"),
        (julei.GaussianMixture(3, random_state=0), narrow, "means_", "covariances_"),
        (julei.DBSCAN(0.2), narrow, "core_sample_indices_"),
        (julei.HDBSCAN(5), narrow, "probabilities_"),
        (julei.AgglomerativeClustering(3), wide, "linkage_matrix_"),
    ]
    for model, X, *names in fits:
        model.fit(X)
        for name in ("labels_", *names):
            yield f"{type(model).__name__}.{name}", getattr(model, name)
    yield "LVQ.prototypes_", julei.LVQ(2, random_state=0).fit(wide, groups).prototypes_
    yield "pairwise", pairwise(wide)
    yield "silhouette_samples", silhouette_samples(wide, groups)


def _verdict(name, here, there):
    """JSON keeps every bit of a float."""
    if json.dumps(here) == json.dumps(there):
        return "same bits"
    return "rounding" if name in TO_ROUNDING and np.allclose(here, there, rtol=0, atol=1e-14) else "DIFFERENT"


def main(python):
    here = {name: np.asarray(value).tolist() for name, value in _results()}
    if not python:
        print(json.dumps([platform.machine(), here]))
        return 0
    printed = subprocess.run([*python, "-m", "tests.arm"], stdout=subprocess.PIPE, check=True).stdout
    machine, there = json.loads(printed)
    verdicts = {name: _verdict(name, here[name], there[name]) for name in here}
    print(f"{platform.machine()} against {machine}:")
    for name, verdict in verdicts.items():
        print(f"  {verdict:<10} {name}")
    return int("DIFFERENT" in verdicts.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
