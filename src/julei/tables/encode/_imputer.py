"""Estimate a row's missing numbers from its other columns.

One constant puts the rows that lack a number between the groups, where they make a cluster of their own. So does the
conditional mean, whenever the other columns leave the group open. Here a row takes the mean of its likeliest group.

The model is a mixture of Gaussians that share one diagonal covariance, fitted by EM with the missing cells left out
(Ghahramani and Jordan, 1994). It grows by splitting every component (Linde, Buzo and Gray, 1980), so it needs no seed.
Far values are compressed for the fit, since a few would otherwise set the shared variances and hide the groups.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats

MIN_ROWS = 3  # of a component, so that a saved model holds no single row

_MIN_CELLS = 1.5  # behind a component's mean of a column: two, less what other components may take of them
_MIN_SPLITS = 3  # that are tried, since groups on a grid may gain nothing from the first
_MAX_COMPONENTS = 64
_MAX_MEANS = 2**15  # components × columns
_N_ITERATIONS = 8  # of EM after each split, and of the power method before it
_MIN_VARIANCE = 1e-4  # of a standardised column within the components
_OVERLAP = 3.0  # components whose means are within so many standard deviations are of one group
_TAIL, _FENCE = 0.1, 3  # Far values lie 3 times as far from the median as the outer tenth begins.
_FAR = 1e50  # standard deviations
_BLOCK_VALUES = 2**17


@dataclass(frozen=True)
class Imputer:
    """A mixture over the columns of an encoded table, as plain data. Saved models hold these fields for good."""

    weights: list[float]
    means: list[list[float]]  # a row for each component
    spreads: list[float]  # each column's standard deviation within the components

    def fill(self, matrix: Array, is_missing: Array) -> None:
        """Replace the missing cells of a matrix by their estimates."""
        weights, means, spreads = map(np.array, (self.weights, self.means, self.spreads))
        origin = means[weights.argmax()] / spreads
        with np.errstate(over="ignore"):
            centers = np.clip(means / spreads - origin, -_FAR, _FAR)
        squares = np.square(centers).sum(axis=1)
        overlaps = 1.0 * (squares[:, None] + squares - 2 * _dots(centers, centers) <= _OVERLAP**2)
        np.fill_diagonal(overlaps, 1)  # whatever the rounding of a far component's squares
        coefficients = np.hstack([centers, -np.square(centers) / 2])
        rows, step = np.flatnonzero(is_missing.any(axis=1)), max(_BLOCK_VALUES // max(means.shape), 1)
        for start in range(0, len(rows), step):
            block, is_hole = matrix[some := rows[start : start + step]], is_missing[some]
            with np.errstate(over="ignore"):
                values = np.where(is_hole, 0, np.clip(block / spreads - origin, -_FAR, _FAR))
            shares = _softmax(_dots(np.hstack([values, ~is_hole]), coefficients) + np.log(weights))[0]
            shares *= overlaps[_dots(shares, overlaps).argmax(axis=1)]
            shares /= shares.sum(axis=1, keepdims=True)
            matrix[some] = np.where(is_hole, _dots(shares, means.T), block)


def _dots(rows: Floats, columns: Floats) -> Floats:
    """Return `rows @ columns.T` without BLAS, whose rounding depends on a row's place and the number of threads."""
    return np.asarray(np.einsum("ij,kj->ik", np.ascontiguousarray(rows), np.ascontiguousarray(columns)))


def _softmax(scores: Floats) -> tuple[Floats, Floats]:
    """Return each row's exponentials as shares, and the logarithm of their sum."""
    tops = scores.max(axis=1, keepdims=True)
    shares = np.exp(np.maximum(scores - tops, -200))  # subnormal numbers are slow
    totals = shares.sum(axis=1, keepdims=True)
    return shares / totals, tops + np.log(totals)


class _StandardRows(NamedTuple):
    values: Floats  # standardised, and 0 where missing
    known: Floats  # 1 or 0
    squares: Floats  # each column's sum of them
    min_variances: Floats


class _TiedMixture(NamedTuple):
    weights: Floats
    means: Floats
    variances: Floats


def fit_imputer(matrix: Floats) -> Imputer:
    """Fit the mixture to some rows, with NaN for missing cells and no empty column."""
    units = np.nanmax(np.abs(matrix), axis=0)  # which keep the sums finite
    units[units == 0] = 1
    values = matrix / units
    compressed, is_far = _compress(values)
    values[np.isnan(compressed)] = 0
    sample, centers, spreads = _standardise(compressed)
    mixture = _best_by_bic(sample)
    # Where most of a component's values are far, it gets their true mean.
    responsibilities = _expect(sample, mixture)[0].T
    counts, n_far, sums = (
        _dots(responsibilities, each.T) for each in (sample.known, sample.known * is_far, values)
    )
    means = centers + spreads * mixture.means
    np.divide(sums, counts, out=means, where=n_far > np.maximum(counts / 2, _MIN_CELLS))
    spreads = np.maximum(spreads * np.sqrt(mixture.variances) * units, np.finfo(float).tiny)
    return Imputer(mixture.weights.tolist(), (means * units).tolist(), spreads.tolist())


def _compress(values: Floats) -> tuple[Floats, Array]:
    """Return the values with the far ones on a bounded logarithmic scale, and a mask of those.

    Far values that are too few for a component of their own would only move another's mean, so they become missing.
    """
    ranked, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    n_outer = (counts * _TAIL).astype(np.intp)
    low, medians, high = np.take_along_axis(ranked, np.array([n_outer, counts // 2, counts - 1 - n_outer]), 0)
    # A column that is nearly all one value, such as a rare category's, has no fences.
    reach = _FENCE * np.maximum(high - medians, medians - low)
    reach[reach == 0] = 2
    gaps = values - medians
    is_far = np.abs(gaps) > reach
    logarithms = np.log(np.fmax(np.abs(gaps), reach)) - np.log(reach)
    lengths = reach * (1 + logarithms / np.maximum(logarithms.max(axis=0), 1))
    lengths[:, is_far.sum(axis=0) < MIN_ROWS] = np.nan
    return np.where(is_far, medians + np.copysign(lengths, gaps), values), is_far


def _best_by_bic(sample: _StandardRows) -> _TiedMixture:
    n_rows, n_columns = sample.values.shape
    mixture = _TiedMixture(np.ones(1), np.zeros((1, n_columns)), np.ones(n_columns))
    max_components = min(_MAX_COMPONENTS, max(_MAX_MEANS // n_columns, 4), n_rows // MIN_ROWS)
    mixtures, scores, penalty = [], [], (n_columns + 1) * np.log(n_rows) / 2
    for n_splits in range(max(max_components, 1).bit_length()):
        if n_splits:
            mixture = _split(sample, mixture)
            for _ in range(_N_ITERATIONS):
                mixture = _maximise(sample, _expect(sample, mixture)[0], mixture)
        mixtures.append(mixture)
        scores.append(_expect(sample, mixture)[1] - penalty * len(mixture.weights))
        if n_splits >= _MIN_SPLITS and np.argmax(scores) < n_splits:
            break
    return mixtures[np.argmax(scores)]


def _standardise(matrix: Floats) -> tuple[_StandardRows, Floats, Floats]:
    """Return the rows to fit, and each column's centre and spread."""
    is_known, centers = ~np.isnan(matrix), np.nanmean(matrix, axis=0)
    spans = np.nanmax(matrix, axis=0) - np.nanmin(matrix, axis=0)
    units = np.where(spans > 0, spans, 1)  # in which the squares don't underflow
    spreads = units * np.where(spans > 0, np.nanstd((matrix - centers) / units, axis=0), 1)
    values = np.where(is_known, (matrix - centers) / spreads, 0)
    # Components would win by shrinking onto the values of a rating or a category, were the variance not held to that of
    # rounding to those values. It is doubled since two categories differ in two columns.
    steps = np.diff(np.sort(matrix, axis=0), axis=0)
    steps = np.where(steps > 0, steps, spans).min(axis=0, initial=2) / spreads
    min_variances = np.maximum(np.square(steps) / 6, _MIN_VARIANCE)
    sample = _StandardRows(values, 1.0 * is_known, np.square(values).sum(axis=0), min_variances)
    return sample, centers, spreads


def _expect(sample: _StandardRows, mixture: _TiedMixture) -> tuple[Floats, float]:
    """Return the responsibilities, and the log-likelihood of the known cells but for a constant."""
    variances = np.maximum(mixture.variances, sample.min_variances)
    slopes = mixture.means / variances
    scores = _dots(sample.values, slopes) - _dots(sample.known, slopes * mixture.means / 2)
    responsibilities, totals = _softmax(scores + np.log(mixture.weights))
    common = sample.squares / variances + sample.known.sum(axis=0) * np.log(variances)
    return responsibilities, float(totals.sum() - common.sum() / 2)


def _maximise(sample: _StandardRows, responsibilities: Floats, last: _TiedMixture) -> _TiedMixture:
    """Return the next mixture. A component with too few rows goes, and a mean of too few cells stays as it was."""
    sizes = responsibilities.sum(axis=0)
    counts, sums = (_dots(responsibilities.T, each.T) for each in (sample.known, sample.values))
    means = np.divide(sums, counts, out=last.means.copy(), where=counts > _MIN_CELLS)
    squares = sample.squares + (means * (counts * means - 2 * sums)).sum(axis=0)
    variances = np.maximum(squares / counts.sum(axis=0), sample.min_variances)
    is_kept = sizes >= min(MIN_ROWS - 0.5, sizes.max())
    return _TiedMixture(sizes[is_kept] / sizes[is_kept].sum(), means[is_kept], variances)


def _split(sample: _StandardRows, mixture: _TiedMixture) -> _TiedMixture:
    """Return the mixture with each component's rows cut in two across their principal axis."""
    labels = _expect(sample, mixture)[0].argmax(axis=1)
    halves = np.zeros((len(labels), len(mixture.weights), 2))
    residuals = (sample.values - mixture.means[labels]) * sample.known / np.sqrt(mixture.variances)
    for label in np.unique(labels):
        own = residuals[rows := np.flatnonzero(labels == label)]
        axis = own[np.square(own).sum(axis=1).argmax()]
        for _ in range(_N_ITERATIONS):
            axis = np.einsum("i,ij->j", np.einsum("ij,j->i", own, axis), own)
            axis /= np.abs(axis).max() or 1
        is_beyond = np.einsum("ij,j->i", own, axis) > 0
        can_split = MIN_ROWS <= is_beyond.sum() <= len(rows) - MIN_ROWS
        halves[rows, label, is_beyond * int(can_split)] = 1
    doubled = mixture._replace(means=np.repeat(mixture.means, 2, axis=0))
    return _maximise(sample, halves.reshape(len(labels), -1), doubled)
