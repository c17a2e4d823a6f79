"""The rules by which rows are shared among components. They are plain data, which can go where the rows are."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats
from julei.mixture._gaussians import Gaussians
from julei.mixture._model import Mixture
from julei.mixture._posteriors import Posteriors, expect


class ByLabel(NamedTuple):
    labels: Array


class AtRandom(NamedTuple):
    seed: int


Rule = Mixture | ByLabel | AtRandom


class Span(NamedTuple):
    """Rows that are still in the cache when the M step follows the E step."""

    place: slice
    X: Floats
    weights: Floats


def sharing(rule: Rule, *, wants_labels: bool = False) -> Callable[[Span, Posteriors], float]:
    """Return a function that fills in a span's odds and confidences, and gives its part of the log-likelihood."""
    if isinstance(rule, Mixture):
        return partial(_by_density, Gaussians.of(rule), wants_labels)
    return partial(_by_label, rule.labels) if isinstance(rule, ByLabel) else partial(_at_random, rule.seed)


def _by_density(gaussians: Gaussians, wants_labels: bool, span: Span, out: Posteriors) -> float:
    likelihood = expect(span.X, span.weights, gaussians, out, wants_labels)
    if likelihood == -np.inf:
        row = span.place.start + np.where(span.weights > 0, out.scores[: len(span.X)], 0).argmin()
        raise ValueError(
            f"Row {row} of X is so far from every component, for its scale, that its squared distances "
            "overflow. Drop the row, or take logarithms."
        )
    return likelihood


def _by_label(labels: Array, span: Span, out: Posteriors) -> float:
    out.odds.fill(0)
    out.odds[labels[span.place], np.arange(len(span.X))] = 1
    out.confidences.fill(1)
    return 0


def _at_random(seed: int, span: Span, out: Posteriors) -> float:
    odds = np.random.default_rng([seed, span.place.start]).random((len(out.odds), len(span.X)))
    out.odds.fill(0)
    out.odds[:, : len(span.X)] = odds / odds.sum(axis=0)
    out.confidences.fill(1)
    return 0
