"""The M step for ordered categories.

Under the adjacent-category logit model, a class's probability of the level of rank r is proportional to
exp(a[r] + b × r). All classes share a, and each has its own shift b. The likeliest such probabilities are those that
give each class its observed mean rank, and each level its observed total.
"""

import math

from julei._backends.arrays import Array, Floats
from julei._compile.jit import inline, kernel
from julei._simd.padded import item

_MAX_SWEEPS = 200
_TOLERANCE = 1e-7  # on the logarithm of any probability


@kernel
def fit_ordered(
    counts: Floats, bounds: Array, is_ordered: Array, probabilities: Floats, masses: Floats
) -> None:
    """Improve `probabilities[level, class]`, which obey the model, by iterative proportional fitting.

    Shifting a class and scaling a level both keep to the model, so a and b are never needed. `masses` is scratch.
    """
    for column in range(len(is_ordered)):
        start, stop = bounds[column], bounds[column + 1]
        for _ in range(_MAX_SWEEPS if is_ordered[column] else 0):
            change = _scale_levels(counts, start, stop, probabilities, masses)
            for j in range(len(masses)):
                change = max(change, _shift_class(counts, start, stop, probabilities, j))
            if change < _TOLERANCE:
                break


@inline
def _scale_levels(counts: Floats, start: int, stop: int, probabilities: Floats, masses: Floats) -> float:
    for j in range(len(masses)):
        masses[j] = 0.0
        for level in range(start, stop):
            masses[j] += item(counts, (level, j))
    change = 0.0
    for level in range(start, stop):
        observed = expected = 0.0
        for j in range(len(masses)):
            observed += item(counts, (level, j))
            expected += item(masses, j) * item(probabilities, (level, j))
        if expected > 0:
            change = max(change, abs(observed / expected - 1))
            for j in range(len(masses)):
                probabilities[level, j] *= observed / expected
    return change


@inline
def _shift_class(counts: Floats, start: int, stop: int, probabilities: Floats, j: int) -> float:
    """Take a Newton step in a class's shift, damped so that it can't overshoot, and normalise its probabilities."""
    mass = observed = total = first = second = 0.0
    for level in range(start, stop):
        rank, count, share = level - start, item(counts, (level, j)), item(probabilities, (level, j))
        mass, observed = mass + count, observed + count * rank
        total, first, second = total + share, first + share * rank, second + share * rank * rank
    if total == 0:
        return 0.0
    mean, span = first / total, stop - start - 1
    variance, step = second / total - mean * mean, 0.0
    if mass > 0 and variance > _TOLERANCE**2:
        gap = observed / mass - mean
        step = math.copysign(math.log1p(span * abs(gap) / variance), gap) / span
    ratio, factor, total = math.exp(step), 1.0, 0.0
    for level in range(start, stop):
        probabilities[level, j] *= factor
        total += item(probabilities, (level, j))
        factor *= ratio
    for level in range(start, stop):
        probabilities[level, j] /= total
    return abs(step) * span
