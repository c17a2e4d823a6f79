"""Check the starting prototypes that the user gave, or draw them from the rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.checks import Checked
from julei._backends.threads import Threads
from julei._messages.progress import unreported
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._partition import Partition
from julei.kmeans._scaling import embed
from julei.kmeans._seeding import greedy_kmeans_plus_plus
from julei.lvq._classes import ClassLabels, united

METHODS = ("kmeans", "random")
_LLOYD = Lloyd(max_iter=30, tolerance=0.0, on_sphere=False)  # training will move them anyway


class Prototypes(NamedTuple):
    points: Floats
    labels: ClassLabels


def given_start(points: Any, labels: Any, n_features: int) -> Prototypes:
    """Check `initial_prototypes` and `initial_labels`."""
    try:
        points = np.array(points, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"initial_prototypes must be an array of numbers: {error}.") from None
    if points.ndim != 2 or points.shape[1] != n_features or not len(points):
        raise ValueError(
            f"initial_prototypes has shape {points.shape}; give a row of {n_features} numbers for each "
            f"prototype, or one of {', '.join(map(repr, METHODS))}."
        )
    if not np.isfinite(points).all():
        raise ValueError("initial_prototypes contains NaN or infinity; give finite prototypes.")
    if labels is None:
        raise ValueError("initial_prototypes needs initial_labels: give the class of each prototype.")
    labels = ClassLabels.of(labels, "initial_labels")
    if len(labels.indices) != len(points):
        raise ValueError(
            f"initial_labels has {len(labels.indices)} labels for {len(points)} initial_prototypes; give one each."
        )
    return Prototypes(points, labels)


def covering(start: Prototypes, targets: ClassLabels) -> tuple[Prototypes, Array]:
    """Number prototypes and rows by the same classes. Every row's class must have a prototype."""
    classes = united(targets.classes, start.labels.classes)
    labels, indices = start.labels.among(classes), targets.among(classes).indices
    is_covered = (np.bincount(labels.indices, minlength=len(classes)) > 0)[indices]
    if not is_covered.all():
        row = int(is_covered.argmin())
        raise ValueError(
            f"Row {row} has the class {targets.name(row)}, which initial_labels lacks; give it a prototype."
        )
    return Prototypes(start.points, labels), indices


def topped_up(
    old: Prototypes,
    X: Array,
    targets: ClassLabels,
    count: int,
    method: str,
    random: RandomState,
    threads: Threads,
) -> Prototypes:
    """Draw more prototypes, after the old ones, for the classes that have fewer than `count`.

    None repeats an old prototype of its class, since the second of two equal prototypes would never win a row.
    """
    classes = united(old.labels.classes, targets.classes)
    indices, row_classes = old.labels.among(classes).indices, targets.among(classes).indices
    lacking = min(count, len(indices) + len(X)) - np.bincount(indices, minlength=len(classes))
    rows, known = np.flatnonzero(lacking[row_classes] > 0), _keys(old.points, indices)
    rows = rows[~np.isin(_keys(X[rows], row_classes[rows]), known)]
    new = drawn_start(X[rows], ClassLabels(classes, row_classes[rows]), lacking, method, random, threads)
    # A mean of new rows may equal an old prototype.
    is_new = ~np.isin(_keys(new.points, new.labels.indices), known)
    labels = ClassLabels(classes, np.concatenate([indices, new.labels.indices[is_new]]))
    return Prototypes(np.concatenate([old.points, new.points[is_new]]), labels)


def _keys(points: Array, indices: Array) -> Array:
    """Return one value for each point, equal for equal points of one class."""
    # -0.0 + 0 is 0.0.
    both: Array = np.add(np.column_stack([points, indices]), 0, dtype=np.float64, order="C")
    return both.view(f"V{8 * both.shape[1]}").ravel()


def drawn_start(
    X: Array, targets: ClassLabels, counts: Array, method: str, random: RandomState, threads: Threads
) -> Prototypes:
    """Draw `counts[c]` prototypes from the rows of each class c, or fewer if it has fewer distinct rows."""
    order = np.argsort(targets.indices, kind="stable")
    members = np.split(order, np.bincount(targets.indices, minlength=len(counts)).cumsum()[:-1])
    drawn = []
    for rows, count in zip(members, np.minimum(counts, list(map(len, members))).tolist(), strict=True):
        if count <= 0:
            drawn.append(np.empty((0, X.shape[1])))
        elif method == "random":
            drawn.append(_distinct_rows(X, random.permutation(rows), count))
        else:
            drawn.append(_centers(X[rows].astype(np.float64, copy=False), count, random, threads))
    indices = np.repeat(np.arange(len(drawn), dtype=np.int32), list(map(len, drawn)))
    return Prototypes(np.concatenate(drawn), ClassLabels(targets.classes, indices))


def _distinct_rows(X: Array, order: Array, count: int) -> Floats:
    found: dict[bytes, int] = {}
    for row in order:
        found.setdefault((X[row] + 0).tobytes(), row)  # adding 0 makes -0.0 the same as 0.0
        if len(found) == count:
            break
    return X[list(found.values())].astype(np.float64)


def _centers(X: Floats, k: int, random: RandomState, threads: Threads) -> Floats:
    data, weights = embed(Checked(frozen(X), max(X.max(), -X.min())), "euclidean", None), np.ones(len(X))
    if k == 1:
        centers = data.enter(X[:1])
    else:
        centers = greedy_kmeans_plus_plus(data.rows, weights, k, random, threads, unreported)
    return data.leave(_LLOYD.run(Partition(data.rows, weights, threads), centers, unreported).centers)
