"""Pick the columns of a wide table that set its clusters apart. Names, rules and figures look only at those."""

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array
from julei._backends.threads import split
from julei.analysis.diagnostics._features import MAX_CLUSTERS, sample_groups
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._sample import one_hot
from julei.tables import NOISE, ColumnPlan

N_TELLING = 100  # columns for all clusters together

_N_EACH = 20  # and for each cluster
_N_IN_SERIES = 400  # are all kept, since names give the ends of their runs
_SAMPLE_ROWS = 300  # of each cluster
_FAR = 3  # standard deviations, beyond which a value counts no more
_BLOCK_VALUES = 2**18


def telling_plans(points: TablePoints, labels: Array, seed: int) -> list[ColumnPlan]:
    """Return the plans of the used columns, in order. Of many, only those in which the clusters' means differ most."""
    used = [plan for plan in points.plans if plan.has_profile]
    if len(used) <= (_N_IN_SERIES if all(plan.series is not None for plan in used) else N_TELLING):
        return used
    groups = labels - NOISE
    sizes = np.bincount(groups)
    counts = np.minimum(sizes, _SAMPLE_ROWS)
    rows = np.sort(sample_groups(groups, counts, seed))
    groups = groups[rows]
    means = sparse.csr_array((1 / counts[groups], (groups, np.arange(len(rows)))))
    shares, largest = sizes / sizes.sum(), np.argsort(-sizes[1:], kind="stable")[:MAX_CLUSTERS] + 1
    weights = sizes[groups] / counts[groups] / sizes.sum()
    X, owners = one_hot(points if len(rows) == len(labels) else points.take(rows))
    contrasts = np.empty((len(largest), X.shape[1]))
    for start, stop in split(X.shape[1], 1 + _BLOCK_VALUES // len(X)):
        block = np.subtract(X[:, start:stop], X[0, start:stop], dtype=np.float64)
        block /= np.maximum(np.abs(block).max(axis=0), np.finfo(float).tiny)
        block -= weights @ block
        block /= np.maximum(np.sqrt(weights @ np.square(block)), np.finfo(float).tiny)
        contrasts[:, start:stop] = np.abs(means @ block.clip(-_FAR, _FAR))[largest]
    overall = np.argsort(-np.sqrt(shares[largest]) @ np.square(contrasts), kind="stable")[:N_TELLING]
    own = np.argsort(-contrasts, axis=1, kind="stable")[:, :_N_EACH]
    positions = {points.encoding.encoders[owner].position for owner in owners[np.union1d(overall, own)]}
    return [points.plans[position] for position in sorted(positions) if points.plans[position].has_profile]
