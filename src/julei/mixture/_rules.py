"""The rules by which rows are shared among components. They are plain data, which can go where the rows are."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei._messages import InputError
from julei.mixture._gaussians import Gaussians
from julei.mixture._model import Mixture
from julei.mixture._moments import Moments
from julei.mixture._posteriors import Posteriors, expect, expect_filtered
from julei.mixture._prefilter import ComponentFilter, fill_margins
from julei.mixture.missing._kernels import GaussiansByLane, expect_incomplete

# The prefilter repays its own cost only within these sizes. Work is rows × entries of the covariances.
_FILTERED_FEATURES = range(16, 2**11)  # with more, its sums could overflow
_MIN_ROWS, _MIN_WORK = 4096, 1e8


class ByLabel(NamedTuple):
    labels: Array


class AtRandom(NamedTuple):
    seed: int


Rule = Mixture | ByLabel | AtRandom


class Span(NamedTuple):
    """Rows that are still in the cache when the M step follows the E step."""

    rows: slice
    X: Floats
    weights: Floats


# A function that fills in a span's odds and confidences, and returns the span's log-likelihood.
Share = Callable[[Span, Posteriors], float]


def sharing(rule: Rule, cutoffs: Floats, n_rows: int) -> Share:
    """Return the rule for a pass over `n_rows` rows. It may give 0 for odds below a component's cutoff."""
    if isinstance(rule, ByLabel):
        return partial(_by_label, rule.labels)
    if isinstance(rule, AtRandom):
        return partial(_at_random, rule.seed)
    gaussians = Gaussians.of(rule)
    if cutoffs.any() and _is_worth_filtering(gaussians, n_rows):
        prefilter = ComponentFilter.of(rule, gaussians.peaks, cutoffs)
        if _open_share(prefilter, rule.means) <= 0.7 - 5 / rule.means.shape[1]:  # as measured
            return partial(_by_filter, gaussians, prefilter)
    return partial(_by_density, gaussians, False)


def labelling(mixture: Mixture) -> Share:
    """Return the rule that fills in all posteriors, with labels."""
    return partial(_by_density, Gaussians.of(mixture), True)


def by_present_cells(
    gaussians: GaussiansByLane, span: Span, out: Posteriors, moments: Moments | None = None
) -> float:
    """Fill in all posteriors of rows that have missing cells, and add the rows to any moments."""
    return _checked(expect_incomplete(span.X, span.weights, gaussians, out, moments), span, out)


def _is_worth_filtering(gaussians: Gaussians, n_rows: int) -> bool:
    k, height, _ = gaussians.factors.shape
    is_large = n_rows >= _MIN_ROWS and n_rows * k * height**2 >= _MIN_WORK
    return is_large and k > 1 and height in _FILTERED_FEATURES


def _open_share(prefilter: ComponentFilter, means: Floats) -> float:
    """Return the share of pairs that the prefilter leaves open, with some means standing for the rows."""
    rows = frozen(means[:: 1 + len(means) // 64])
    found = Posteriors.empty(len(rows), *means.shape)
    fill_margins(rows, prefilter, found)
    return float((found.odds[:, : len(rows)] > 0).mean())


def _by_density(gaussians: Gaussians, wants_labels: bool, span: Span, out: Posteriors) -> float:
    return _checked(expect(span.X, span.weights, gaussians, out, wants_labels), span, out)


def _by_filter(gaussians: Gaussians, prefilter: ComponentFilter, span: Span, out: Posteriors) -> float:
    fill_margins(span.X, prefilter, out)
    return _checked(expect_filtered(span.X, span.weights, gaussians, out), span, out)


def _checked(likelihood: float, span: Span, out: Posteriors) -> float:
    if likelihood == -np.inf:
        row = span.rows.start + np.where(span.weights > 0, out.scores[: len(span.X)], 0).argmin()
        text = (
            "Row {row:d} of X is so far from every component, for its scale, that its squared distances "
            "overflow. Drop the row, or take logarithms."
        )
        raise InputError(text, row=int(row))
    return likelihood


def _by_label(labels: Array, span: Span, out: Posteriors) -> float:
    out.odds.fill(0)
    out.odds[labels[span.rows], np.arange(len(span.X))] = 1
    out.confidences.fill(1)
    return 0


def _at_random(seed: int, span: Span, out: Posteriors) -> float:
    odds = np.random.default_rng([seed, span.rows.start]).random((len(out.odds), len(span.X)))
    out.odds.fill(0)
    out.odds[:, : len(span.X)] = odds / odds.sum(axis=0)
    out.confidences.fill(1)
    return 0
