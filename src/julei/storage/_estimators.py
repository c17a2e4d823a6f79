"""The estimators' stored attributes and states. Sizes are d columns, k clusters, n fitted rows and m kept ones."""

from typing import Any

import numpy as np

from julei._backends.arrays import Array
from julei._backends.threads import Threads
from julei.density import DBSCAN, HDBSCAN
from julei.density._graph import CoreColumns
from julei.density._hierarchy import ClusteredRows
from julei.density._searches import CoreRows
from julei.distances._data import MetricData
from julei.distances._numbered import MatrixData
from julei.hierarchy import AgglomerativeClustering, Genie, ThresholdClustering
from julei.hierarchy._base import _Fitted
from julei.hierarchy._cut import _check_linkage
from julei.kmeans import KMeans
from julei.kmedoids import KMedoids
from julei.lvq import GLVQ, LVQ
from julei.mixture import GaussianMixture
from julei.neighbors import build_index
from julei.storage._estimator import NO_STATE, State, estimator_kind
from julei.storage._kind import Fields
from julei.storage._records import typed
from julei.storage._shapes import (
    COLUMNS,
    Absentable,
    Sizes,
    anything,
    array,
    count,
    floats,
    indices,
    number,
    one_of,
    or_none,
    require,
)
from julei.storage._spaces import kept_rows, split_data, split_matrix
from julei.tables import NOISE

_CLUSTERS = {**COLUMNS, "n_clusters_": count("k"), "labels_": indices("n", below="k", least=NOISE)}
_DASK_CLUSTERS = {**_CLUSTERS, "labels_": Absentable(indices("n", below="k", least=NOISE))}
_PROTOTYPES = {
    **COLUMNS,
    "prototypes_": floats("kd"),
    "prototype_labels_": array("k"),
    "classes_": array("c"),
    "n_iter_": count(),
}


def _linkage(value: Any, sizes: Sizes) -> Array:
    return _check_linkage(floats("zw", finite=False)(value, {"z": sizes["n"] - 1}))


def _per_column_or_pair(value: Any, sizes: Sizes) -> Any:
    return floats("d" if np.ndim(value) == 1 else "dd")(value, sizes)


def _get_cores(model: DBSCAN) -> Fields:
    cores = model._cores
    if isinstance(cores, CoreRows):
        return {"kept": split_data(cores.data), "labels": cores.labels, "ranks": cores.ranks}
    assert isinstance(cores, CoreColumns)
    rows = np.flatnonzero(cores.labels != NOISE)
    return {"kept": split_matrix(rows), "labels": cores.labels[rows], "ranks": cores.ranks}


def _set_cores(model: DBSCAN, kept: MetricData, labels: Array, ranks: Array | None) -> None:
    eps, ranks = float(model.eps_), None if ranks is None else ranks.astype(np.int64)
    if isinstance(kept, MatrixData):
        by_column = np.full(kept.width, NOISE, np.int32)
        by_column[kept.rows[:, 0].astype(np.intp)] = labels
        model._cores = CoreColumns(by_column, eps, ranks)
    else:
        model._cores = CoreRows(kept, labels.astype(np.int32), eps, ranks)


def _get_members(model: HDBSCAN) -> Fields:
    members = model._members
    fields = {name: getattr(members, name) for name in ("labels", "reaches", "min_samples", "alpha")}
    return {"kept": split_data(members.index.data), **fields}


def _set_members(
    model: HDBSCAN, kept: MetricData, labels: Array, reaches: Array | None, min_samples: int, alpha: float
) -> None:
    require(len(kept) >= (1 if reaches is None else min_samples), "more rows")
    model._members = ClusteredRows(build_index(kept, Threads(None)), labels, reaches, min_samples, alpha)


_ALL_ROWS = State(
    {"kept": kept_rows("n"), "reach": number(0)},
    lambda model: {"kept": split_data(model._fitted.data), "reach": model._fitted.reach},
    lambda model, kept, reach: setattr(model, "_fitted", _Fitted(kept, reach)),
)

ESTIMATORS = [
    estimator_kind(
        "KMeans",
        KMeans,
        {**_DASK_CLUSTERS, "cluster_centers_": floats("kd"), "inertia_": number(), "n_iter_": count()},
        State(
            {"metric": one_of("euclidean", "cosine")},
            lambda model: {"metric": getattr(model, "_fitted_metric", model.metric)},
            lambda model, metric: setattr(model, "_fitted_metric", metric),
        ),
    ),
    estimator_kind(
        "KMedoids",
        KMedoids,
        {
            **_CLUSTERS,
            "medoid_indices_": indices("k", below="n"),
            "cluster_centers_": anything,  # for users to read
            "inertia_": number(),
            "n_iter_": count(),
        },
        State(
            {"kept": kept_rows("k")},
            lambda model: {"kept": split_data(model._medoids)},
            lambda model, kept: setattr(model, "_medoids", kept),
        ),
    ),
    estimator_kind(
        "DBSCAN",
        DBSCAN,
        {
            **_CLUSTERS,
            "eps_": number(0),
            "core_sample_indices_": indices("m", below="n"),
            "components_": anything,  # likewise
        },
        State(
            {
                "kept": kept_rows("m", may_be_none=True),
                "labels": indices("m", below="k"),
                "ranks": or_none(indices("k", below="k")),
            },
            _get_cores,
            _set_cores,
            DBSCAN._gathered,
        ),
    ),
    estimator_kind(
        "HDBSCAN",
        HDBSCAN,
        {
            **_CLUSTERS,
            "probabilities_": floats("n"),
            "outlier_scores_": floats("n"),
            "linkage_matrix_": _linkage,
            "centroids_": Absentable(floats("kd", finite=False)),
            "medoids_": Absentable(floats("kd")),
        },
        State(
            {
                "kept": kept_rows("m"),
                "labels": indices("m", below="k", least=NOISE),
                "reaches": or_none(floats("k", finite=False)),
                "min_samples": count(least=1),
                "alpha": number(5e-324),
            },
            _get_members,
            _set_members,
        ),
    ),
    estimator_kind(
        "AgglomerativeClustering",
        AgglomerativeClustering,
        {
            **_CLUSTERS,
            "linkage_matrix_": _linkage,
            "children_": array("zw"),
            "distances_": floats("z", finite=False),
            "n_leaves_": count("n"),
            "n_connected_components_": count(),
        },
        _ALL_ROWS,
    ),
    estimator_kind("Genie", Genie, {**_CLUSTERS, "linkage_matrix_": _linkage}, _ALL_ROWS),
    estimator_kind("ThresholdClustering", ThresholdClustering, _CLUSTERS, _ALL_ROWS),
    estimator_kind(
        "GaussianMixture",
        GaussianMixture,
        {
            **_DASK_CLUSTERS,
            "weights_": floats("k"),
            "means_": floats("kd"),
            **dict.fromkeys(("covariances_", "precisions_", "precisions_cholesky_"), typed(np.ndarray)),
            "reg_covar_": floats("d"),
            "converged_": typed(bool),
            "n_iter_": count(),
            "lower_bounds_": typed(list[float]),
            "lower_bound_": typed(float),
        },
        NO_STATE._replace(set=GaussianMixture._mixture),  # which checks the shapes that depend on the type
    ),
    estimator_kind("LVQ", LVQ, {**_PROTOTYPES, "learning_rates_": floats("k")}),
    estimator_kind(
        "GLVQ",
        GLVQ,
        {
            **_PROTOTYPES,
            "relevance_": or_none(_per_column_or_pair),
            "projection_": or_none(_per_column_or_pair),
            "cost_": number(),
        },
    ),
]
