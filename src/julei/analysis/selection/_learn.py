"""Learn from a table the coordinates in which its clusters show best."""

from dataclasses import replace

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._projection import Projection
from julei.analysis.selection._density import MAX_AXES, principal_axes
from julei.analysis.selection._score import FEW_AXES, neighbors_of

_TAIL = 100  # one row in so many, at each end of a column, may be far
_SIMILAR_RANGES = 5  # the ratio within which the columns of a wide table seem to share a unit
_MAX_SPREAD = 4  # of one of those columns, in the typical column's spread
_N_NEIGHBORS = 10
_MIN_SHRINKAGE = 0.1
_ROUNDS = 2
_N_FOLDS = 6  # groups of columns that are left out together, to see how well the rest foretell them
_MIN_WEIGHT = 0.25  # of a number that nothing foretells, since its own values may lie in groups


def near_bounds(X: Array) -> Floats:
    """Return two rows: the low and the high bound of each column, beyond which a value is far."""
    tail = min(max(len(X) // _TAIL, 1), (len(X) - 1) // 2)
    low, high = np.partition(X, [tail, -1 - tail], axis=0)[[tail, -1 - tail]].astype(np.float64)
    slack = (high - low) / 2
    # Where nearly all rows have one value, the others are no accident.
    return np.where(slack == 0, [X.min(axis=0), X.max(axis=0)], [low - slack, high + slack])


def plain_projection(points: TablePoints) -> Projection:
    """Return the projection that only holds far values back, and scales the numbers again without them.

    A wide table of one unit, such as pixels or an embedding, keeps that unit: standardising would raise its quiet
    columns, which are noise. Any wide table is reduced to its principal axes.
    """
    X, is_number = points.matrix, _is_number(points)
    low, high = np.where(is_number, near_bounds(X), [X.min(axis=0), X.max(axis=0)])
    exponents, units = _shared_unit(points) or (np.zeros(X.shape[1]), None)
    bounds = Projection(low, high, exponents, np.empty(0), np.empty((0, 0)))
    X = bounds.bounded(X)
    X -= (origin := X.mean(axis=0))
    spreads = np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))
    if units is not None:
        spreads = np.maximum(spreads / _MAX_SPREAD, np.median(spreads * units) / units)
    for members in _series(points):
        spreads[members] = np.sqrt(np.square(spreads[members]).mean())
    scales = 1 / np.where(is_number & (spreads > 0), spreads, 1)
    X *= scales
    axes = scales[:, None] * principal_axes(X) if X.shape[1] > MAX_AXES else np.diag(scales)
    return replace(bounds, origin=origin, axes=axes)


def learn_projection(points: TablePoints, plain: Projection, dithered: Floats) -> Projection:
    """Return the plain projection, followed by a whitening by neighbours and by a weight for each axis.

    Neighbours are mostly of one cluster, so their differences show the spread within clusters, as the classes do in
    discriminant analysis. An axis is then weighted by how much of its variance neighbours share, which is little for
    noise. Rows of a few numbers are left as they are: their shapes would bend. So are texts and vectors, whose
    coordinates were learnt already.
    """
    is_number, X, axes = _is_number(points), plain.centered(dithered), plain.axes
    if len(X) <= 2 * _N_NEIGHBORS or points.encoding.has_vectors:
        return plain
    encoders = points.encoding.encoders
    owners = np.repeat(np.arange(len(encoders)), [len(encoder.suffixes) for encoder in encoders])
    is_measured = is_number & ~np.isin(owners, points.ordinal)
    if 2 * is_measured.sum() < len(encoders) or (is_number.all() and len(encoders) > MAX_AXES):
        is_measured = is_number  # Ratings are then the table's measurements.
    if is_numeric := 2 * is_measured.sum() >= len(encoders):
        axes = _whiten_columns(X, axes, is_measured)
        if not is_measured.all():
            axes = np.hstack([axes, _weigh_others(X, X @ axes, np.where(is_measured, -1, owners), is_number)])
    if is_measured.sum() > FEW_AXES or not is_numeric:
        axes = axes @ np.linalg.eigh(np.cov((X @ axes).T).reshape(axes.shape[1], -1))[1]
        weights = _shared_variance(Z := X @ axes, neighbors_of(Z, _N_NEIGHBORS))
        axes = axes * weights if weights.any() else axes
    return replace(plain, axes=axes)


def _whiten_columns(X: Floats, axes: Floats, is_chosen: Array) -> Floats:
    """Return axes that span some of the columns, and that whiten them if they are more than a few."""
    if not is_chosen.all():
        axes = axes * is_chosen[:, None]
        axes = axes @ np.linalg.svd((Z := X @ axes).T @ Z)[0][:, : is_chosen.sum()]
    return axes @ _whitening(X @ axes) if is_chosen.sum() > FEW_AXES else axes


def _weigh_others(X: Floats, measured: Floats, owners: Array, is_number: Array) -> Floats:
    """Return axes for the columns of few values, each weighted by how well the rest of a row foretells it.

    They aren't whitened: neighbours nearly always agree on them, so they would outweigh all else. `owners` has the
    table's column that each encoded one comes from, or -1 for those that `measured` stands for.
    """
    spreads = X.std(axis=0)
    scales = (owners >= 0) / np.where(is_number & (spreads > 0), spreads, 1)
    X, names, weights = X * scales, np.unique(owners[owners >= 0]), np.zeros(len(owners))
    for fold in np.array_split(names, min(len(names), _N_FOLDS)):
        rest = (owners >= 0) & ~np.isin(owners, fold)
        neighbors = neighbors_of(np.hstack([measured, X[:, rest]]), _N_NEIGHBORS)
        for block in (owners == name for name in fold):
            variances = X[:, block].var(axis=0)
            weights[block] = variances @ _shared_variance(X[:, block], neighbors) / (variances.sum() or 1)
    weights[is_number] = weights[is_number].clip(min=_MIN_WEIGHT)
    axes = np.diag(weights * scales)[:, owners >= 0]
    return axes @ principal_axes((X * weights)[:, owners >= 0]) if axes.shape[1] > MAX_AXES else axes


def _whitening(X: Floats) -> Floats:
    """Return the map under which neighbours' differences are round, and the rows' variance is as it was."""
    n_rows, width = X.shape
    axes, shrinkage = np.eye(width), min(max(width / n_rows, _MIN_SHRINKAGE), 1)
    for _ in range(_ROUNDS):
        differences = (X - X[rank] for rank in neighbors_of(X @ axes, _N_NEIGHBORS).T)
        variances, directions = np.linalg.eigh(sum(each.T @ each for each in differences))
        if variances[-1] <= 0:
            break
        axes = directions / np.sqrt((1 - shrinkage) * variances + shrinkage * variances.mean())
    return np.asarray(axes * np.sqrt(X.var(axis=0).sum() / ((X @ axes).var(axis=0).sum() or 1)))


def _shared_variance(X: Floats, neighbors: Array) -> Floats:
    """Return the share of each column's variance that a row has in common with its neighbours."""
    within = np.mean([np.square(X - X[rank]).mean(axis=0) for rank in neighbors.T], axis=0) / 2
    variances = X.var(axis=0)
    return np.asarray(np.maximum(variances - within, 0) / np.where(variances > 0, variances, 1))


def _is_number(points: TablePoints) -> Array:
    return np.array([each.scaling is not None for each in points.encoding.encoders for _ in each.suffixes])


def _series(points: TablePoints) -> list[Array]:
    """Return a mask of the encoded columns for each series that is scaled as one."""
    series = [each.series for each in points.encoding.encoders for _ in each.suffixes]
    return [np.array([each == number for each in series]) for number in set(series) - {None}]


def _shared_unit(points: TablePoints) -> tuple[Floats, Floats] | None:
    """For a wide table of one unit, return the exponents that undo its logarithms, and then each column's unit."""
    if _series(points):  # which has its unit already
        return None
    scalings = [each.scaling for each in points.encoding.encoders for _ in each.suffixes]
    ranges = [each.maximum - each.minimum for each in scalings if each is not None]
    if len(ranges) < MAX_AXES or np.quantile(ranges, 0.8) > _SIMILAR_RANGES * np.quantile(ranges, 0.2):
        return None
    exponents, units = np.zeros(len(scalings)), np.full(len(scalings), np.median(ranges))
    for column, each in enumerate(scalings):
        if each is not None and each.offset is not None:
            exponents[column], units[column] = each.spread, np.exp(each.center)
        elif each is not None:
            units[column] = each.spread
    return exponents, units
