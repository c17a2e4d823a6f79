"""Fill the kernel cache, by running each method on small tables of the common kinds.

A kernel is compiled for each type of input, and which kernels run depends on the rows' number and width.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from julei import metrics
from julei._engine.arrays import Array
from julei._engine.cache import cache_folder
from julei._engine.progress import progress
from julei.analysis._analyze import analyze
from julei.density import DBSCAN, HDBSCAN
from julei.hierarchy import AgglomerativeClustering, Genie, ThresholdClustering
from julei.kmeans import KMeans
from julei.kmedoids import KMedoids
from julei.lvq import GLVQ, LVQ
from julei.mixture import GaussianMixture
from julei.tables import InputError

_K = 4
_NARROW, _WIDE = (300, 3), (1200, 20)  # wide rows have searches of their own, from a thousand on


def warm_up() -> Path:
    """Compile under a progress bar, and return the cache's folder."""
    folder = _writable_cache()
    steps = list(_steps())
    with progress("Compiling", len(steps), show=True) as advance, warnings.catch_warnings(action="ignore"):
        for step in steps:
            step()
            advance(1)
    return folder


def _writable_cache() -> Path:
    """Elsewhere a cache that can't be written is passed over, but here it would waste the wait."""
    try:
        folder = cache_folder()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError) as error:  # RuntimeError: the user has no home folder
        raise InputError(
            f"Can't keep compiled code ({str(error).removesuffix('.')}); set JULEI_CACHE_DIR to a writable folder."
        ) from error
    return folder


def _steps() -> Iterator[Callable[[], object]]:
    for shape in (_NARROW, _WIDE):
        X, y = _blobs(*shape)
        yield from (partial(_fit, model, X, y) for model in _estimators())
        yield partial(_fit, KMeans(_K, random_state=0), X.astype(np.float32), y)
        for index in (metrics.silhouette_score, metrics.davies_bouldin_score, metrics.dbcv_score):
            yield partial(index, X, y)
    X, y = _blobs(*_NARROW)
    table = {"a": X[:, 0], "b": X[:, 1], "c": np.array(["low", "high"])[y % 2], "truth": y}
    for metric in ("euclidean", "gower"):
        yield partial(analyze, table, truth="truth", metric=metric)


def _estimators() -> list[Any]:
    return [
        KMeans(_K, random_state=0),
        KMedoids(_K, random_state=0),
        *(GaussianMixture(_K, covariance_type=name, random_state=0) for name in ("full", "diag")),
        DBSCAN("auto"),
        HDBSCAN(),
        *(AgglomerativeClustering(_K, linkage=name) for name in ("ward", "average", "complete", "single")),
        Genie(_K),
        ThresholdClustering(5.0),
        LVQ(max_iter=2, random_state=0),
        GLVQ(relevance="matrix", max_iter=2, random_state=0),
    ]


def _fit(model: Any, X: Array, y: Array) -> None:
    model.fit(X, y).predict(X)


def _blobs(n_rows: int, n_columns: int) -> tuple[Array, Array]:
    random, y = np.random.default_rng(0), np.arange(n_rows) % _K
    return 3 * random.normal(size=(_K, n_columns))[y] + random.normal(size=(n_rows, n_columns)), y
