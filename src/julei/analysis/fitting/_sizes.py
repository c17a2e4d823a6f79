"""Carry --min-size and --max-size, which are about a whole table, to the choice of k and to each fit."""

import numpy as np

from julei._backends.arrays import Floats
from julei._catalog._settings import SIZES
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints


def possible_counts(points: TablePoints, options: Options) -> range:
    """Return those of the options' numbers of clusters that the bounds allow, or refuse the bounds."""
    from julei.kmeans.bounded._sizes import SizeBounds

    low, high = options.k_range or (options.k or 1, options.k or len(points.rows))
    names = SIZES[0].name, SIZES[1].name
    return SizeBounds.of(*options.sizes).check(_weights(points), range(low, high + 1), names)


def size_arguments(points: TablePoints, options: Options, is_trial: bool) -> dict[str, float | None]:
    """Return the estimator's bounds, in the unit of `sample_weight`. A trial may have only some of the rows."""
    from julei.kmeans.bounded._sizes import SizeBounds

    weights, bounds = _weights(points), SizeBounds.of(*options.sizes)
    if is_trial:
        bounds = bounds.for_sample(weights, points.share)
    scaled = zip(SIZES, options.sizes, bounds.times(1 / float(weights.mean())), strict=True)
    return {setting.argument: None if given is None else bound for setting, given, bound in scaled}


def _weights(points: TablePoints) -> Floats:
    return np.ones(len(points.rows)) if points.weights is None else points.weights
