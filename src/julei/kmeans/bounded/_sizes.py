"""Bounds on the clusters' sizes, and the refusal of those that can't be met."""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._messages import InputError, Message, fragment, option

_ROUNDING = 2.0**-42  # A sum of weights may miss a bound by this share, as 0.1 + 0.2 misses 0.3.
_BITS = 42  # of the total of unequal weights, as a whole number


class SizeBounds(NamedTuple):
    """The least and the greatest sum of a cluster's weights. The weights that its methods take are all positive."""

    low: float
    high: float

    @classmethod
    def of(cls, low: float | None, high: float | None) -> "SizeBounds":
        return cls(float(low or 0), math.inf if high is None else float(high))

    def times(self, factor: float) -> "SizeBounds":
        return SizeBounds(self.low * factor, self.high * factor)

    def for_sample(self, weights: Floats, share: float) -> "SizeBounds":
        """Return the bounds for a share of the total weight, widened by its heaviest row so that they can be met."""
        return SizeBounds(max(self.low * share - weights.max(), 0), self.high * share + weights.max())

    def attainable(self, weights: Floats) -> "SizeBounds":
        """Return the same bounds with room for rounding, and without sizes that no cluster of these rows can have."""
        lightest = float(weights.min())
        low = max(self.low, lightest) * (1 - _ROUNDING)
        high = min(self.high, float(weights.sum())) * (1 + _ROUNDING)
        if lightest < weights.max():
            return SizeBounds(low, high)
        n_low, n_high = math.ceil(min(low / lightest, len(weights) + 1)), math.floor(high / lightest)
        return SizeBounds(n_low * lightest * (1 - _ROUNDING), n_high * lightest * (1 + _ROUNDING))

    def counts(self, weights: Floats) -> range:
        """Return the numbers of clusters that have room for the total weight."""
        (low, high), total = self.attainable(weights), float(weights.sum())
        if weights.max() > high:
            return range(0)
        return range(math.ceil(total / high), math.floor(min(total / low, len(weights))) + 1)

    def violations(self, sizes: Array) -> Floats:
        return np.asarray(np.maximum(np.maximum(self.low - sizes, sizes - self.high), 0))

    def are_kept(self, labels: Array, weights: Floats, k: int) -> bool:
        """Return whether k clusters all have rows, and sizes within the bounds. Some weights may be 0."""
        return not self.attainable(weights[weights > 0]).violations(np.bincount(labels, weights, k)).any()

    def check(self, weights: Floats, wanted: range, names: tuple[str, str]) -> range:
        """Return those of some numbers of clusters that have room for the rows, or refuse the bounds by their names."""
        low, high = (option(name, _plain(value)) for name, value in zip(names, self, strict=True))
        if self.low > self.high:
            raise InputError("{low} is above {high}.", low=low, high=high)
        if weights.max() > self.high * (1 + _ROUNDING):
            text = "One row alone weighs {weight}, which is above {high}."
            raise InputError(text, weight=_plain(weights.max()), high=high)
        counts = self.counts(weights)
        if found := range(max(counts.start, wanted.start), min(counts.stop, wanted.stop)):
            return found
        advice: Message = fragment("widen the bounds")
        if counts:
            text = "widen the bounds, or ask for {span} {most:cluster|clusters}"
            advice = fragment(text, span=_span(counts), most=counts[-1])
        is_count = bool((weights == 1).all())
        total = fragment(
            "{total} rows" if is_count else "Rows that weigh {total}", total=_plain(weights.sum())
        )
        text = "{total} can't form {span} {most:cluster|clusters} with [{low} and ]{high}; {advice}."
        *first, last = [low] * (self.low > 0) + [high] * (self.high < math.inf)
        raise InputError(
            text, total=total, span=_span(wanted), most=wanted[-1], low=first, high=last, advice=advice
        )


def whole_amounts(weights: Floats) -> tuple[Array, float]:
    """Return weights as whole numbers, and the weight of 1. Equal weights are all 1, so that no row is split."""
    unit = math.ldexp(1, math.frexp(weights.sum())[1] - _BITS)
    unit = float(weights[0]) if weights.min() == weights.max() else unit
    return np.ceil(weights / unit).astype(np.int64), unit


def _plain(value: float) -> float:
    value = float(f"{value:.12g}")
    return int(value) if value.is_integer() and value < 1e15 else value


def _span(counts: range) -> str:
    return str(counts[0]) if len(counts) == 1 else f"{counts[0]}-{counts[-1]}"
