"""Fit a Gaussian mixture to a table, whose columns may have few values, and word its warnings for that table."""

import warnings

import numpy as np
from sklearn.base import clone

from julei._backends.arrays import Array, Floats
from julei._backends.fitting import MaxIterWarning
from julei._messages import InputError, Message, fragment, option, warn
from julei.analysis.fitting._assign import number_by_size
from julei.analysis.fitting._points import TablePoints
from julei.mixture import GaussianMixture
from julei.mixture._checks import MAX_SIZE, MIN_SIZE
from julei.mixture._model import diagonals
from julei.mixture._regularization import CollapseWarning

_FEW_VALUES = 20
_SAMPLED = 2000  # rows that show how far apart a column's values are
_MAX_LISTED = 8
_MAX_COMPARED = 2000  # rows for each component, on which the types of covariance are compared
_MAX_MISSING_WORK = 1e9  # multiplications in one iteration


def fit_mixture(model: GaussianMixture, points: TablePoints) -> None:
    if (is_beyond := beyond_range(points)).any():
        text = (
            "{--method:gmm} can't take the variance of {names!r}, whose values are too large or too small; try "
            "{--scale:standard}."
        )
        raise InputError(text, names=_names(points, is_beyond))
    model.set_params(
        reg_covar=_regularization(points), allow_missing=_affords_missing(points, model.n_components)
    )
    if model.covariance_type == "auto" and len(points.matrix) > _MAX_COMPARED * model.n_components:
        model.set_params(covariance_type=_choose_on_sample(model, points))
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        warnings.simplefilter("ignore", MaxIterWarning)
        model.fit(points.input_for(model), sample_weight=points.sample_weight)
    for warning in caught:
        if not isinstance(warning.message, CollapseWarning):
            warnings.warn(warning.message, stacklevel=2)
        # A component that is no row's cluster has a warning of its own.
        elif len(components := np.intersect1d(warning.message.components, model.labels_)):
            warn([_word_collapse(model, points, components)])
    if not model.converged_:
        text = (
            "The mixture was still changing after {n_iter} iterations; a smaller {-k} or a simpler {--covariance} "
            "may settle."
        )
        warn([Message("not_converged", text, n_iter=model.max_iter)])


def _affords_missing(points: TablePoints, k: int) -> bool:
    """Return whether to integrate the missing numbers out. If not, the mixture takes their estimates."""
    if points.is_estimated is None:
        return True
    n_rows, d = points.matrix.shape
    work = k * d * (n_rows * d + np.square(points.is_estimated.sum(axis=1), dtype=float).sum())
    return bool(work <= _MAX_MISSING_WORK and not points.is_estimated.all(axis=0).any())


def _choose_on_sample(model: GaussianMixture, points: TablePoints) -> str:
    random = np.random.default_rng(model.random_state)
    sample = points.take(random.choice(len(points.matrix), _MAX_COMPARED * model.n_components, replace=False))
    trial = clone(model).set_params(
        verbose=0, allow_missing=model.allow_missing and _affords_missing(sample, 1)
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return str(trial.fit(sample.input_for(trial), sample_weight=sample.sample_weight).covariance_type_)


def beyond_range(points: TablePoints) -> Array:
    """Return a mask of the matrix's columns whose variances could leave float64."""
    sizes = np.maximum(points.matrix.max(axis=0), -points.matrix.min(axis=0), dtype=np.float64)
    return np.asarray((sizes > MAX_SIZE) | ((sizes > 0) & (sizes < MIN_SIZE)))


def _regularization(points: TablePoints) -> Floats | str:
    """Return the variance of rounding to each column's values, if some column has few.

    A component would otherwise shrink onto one category or rating, and that would outweigh all other columns.
    """
    X = points.with_holes
    rows = np.vstack([X[:: 1 + len(X) // _SAMPLED], np.fmin.reduce(X), np.fmax.reduce(X)], dtype=np.float64)
    gaps = [np.diff(np.unique(column[~np.isnan(column)])) for column in rows.T]
    if not any(0 < len(each) < min(_FEW_VALUES, len(X) // 2) for each in gaps):
        return "auto"
    steps = np.array([np.median(each) if len(each) else 0 for each in gaps])
    steps[steps == 0] = steps[steps > 0].min()
    kinds = np.array([encoder.kind for encoder in points.encoding.encoders for _ in encoder.suffixes])
    markers = np.flatnonzero(kinds == "marker")  # each follows a number, in which its rows all have one value
    steps[markers - 1] = np.maximum(steps[markers - 1], steps[markers])
    counts = 1 + (kinds == "one-hot")  # two categories differ in two such columns
    return np.asarray(counts * np.square(steps) / 12)


def _word_collapse(model: GaussianMixture, points: TablePoints, components: Array) -> Message:
    clusters = np.sort(number_by_size(model.labels_, model.n_components, points.weights)[components])
    subject = fragment(
        "clusters {ids}" if len(clusters) > 1 else "cluster {ids}", ids=", ".join(map(str, clusters))
    )
    if len(clusters) > _MAX_LISTED:
        subject = fragment("{n} clusters", n=len(clusters))
    mixture, d = model._mixture(), points.matrix.shape[1]
    variances = np.broadcast_to(diagonals(mixture.covariances), mixture.means.shape)
    overall = mixture.weights @ (variances + np.square(mixture.means - mixture.weights @ mixture.means))
    is_flat = (variances[components] < 2 * model.reg_covar_).any(axis=0) & (overall > 1e3 * model.reg_covar_)
    if is_flat.any() and np.bincount(model.labels_)[components].max() > d:
        text = (
            "In {clusters}, the rows share one value of {columns!r}, which makes the mixture fit them too well; "
            "try {--covariance:tied}, or {--ignore}."
        )
        return Message("collapsed", text, clusters=subject, columns=_names(points, is_flat))
    text = (
        "In {clusters}, the rows are too few or too alike for a covariance, which makes the mixture fit them too "
        "well; try a smaller {-k}[ or {simpler}]."
    )
    simpler = None if "V" not in model._kind().code else option("covariance", "tied")
    return Message("collapsed", text, clusters=subject, simpler=simpler)


def _names(points: TablePoints, is_chosen: Array) -> list[str]:
    """Return the table's columns that some of the matrix's come from."""
    return list(dict.fromkeys(points.encoding.owners[is_chosen]))
