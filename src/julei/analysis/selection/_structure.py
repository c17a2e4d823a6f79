"""Say whether a table's rows form separate groups, overlapping groups or one cloud."""

from collections.abc import Iterable

import numpy as np

from julei._backends.arrays import Array
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._cloud import is_lumpy
from julei.analysis.selection._density import DensityEstimate
from julei.analysis.selection._evidence import Evidence, weigh
from julei.analysis.selection._sample import with_coordinates
from julei.report import Structure

MAX_JUDGED = 300  # clusters; more are not compared, and their borders are not tested

_SEPARATE = 0.5  # the separation at which most of a clustering follows gaps


def judge_structure(
    sample: TablePoints, density: DensityEstimate, labels: Array, others: Iterable[Array], seed: int
) -> Structure:
    """Judge a sample's labels. Other clusterings of it are looked at last, since they may be fitted only then.

    Noise counts as one more cluster. It lies between the others, so without it any rows would seem to have gaps.
    """
    has_groups = (
        (0 < labels.max() < MAX_JUDGED and _shows_gaps(weigh(density, labels), density))
        or is_lumpy(with_coordinates(sample), seed)
        or any(_has_clear_gaps(weigh(density, each)) for each in others)
    )
    if not has_groups:
        return "none"
    return "separate" if are_separate(density, labels) else "overlapping"


def are_separate(density: DensityEstimate, labels: Array) -> bool:
    """Return whether the rows thin out between the clusters, given that they form groups."""
    is_weighed = 0 < labels.max() < MAX_JUDGED
    return _lie_apart(density, labels) or bool(is_weighed and _has_clear_gaps(weigh(density, labels)))


def _lie_apart(density: DensityEstimate, labels: Array) -> bool:
    """Return whether every gap between clusters is wider than any within one. A few rows can show no more."""
    tree = density.tree
    is_inner = labels[tree.i] == labels[tree.j]
    widest = density.blurred(np.square(tree.weights[is_inner]).max(initial=0))
    return bool(not is_inner.all() and tree.weights[~is_inner].min() > widest)


def _has_clear_gaps(evidence: Evidence) -> bool:
    """Return whether gaps are beyond what the best of many clusterings shows by chance."""
    return evidence.shows_structure and evidence.separation >= _SEPARATE


def _shows_gaps(evidence: Evidence, density: DensityEstimate) -> bool:
    """Return whether the evidence shows groups. One column needs more, as a chance hole is a whole border there."""
    return evidence.shows_structure and (density.coordinates.shape[1] > 1 or evidence.separation >= _SEPARATE)
