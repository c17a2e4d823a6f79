"""Score a clustering, from any method, by whether the density drops between its clusters.

A partition's entropy is the information in a row's label. Joining two clusters loses some of it, so joining all,
across the least significant border first, shares the entropy out among the borders. A border's bits count for the
partition as far as the rows thin out there, and against it otherwise. So a cluster that is cut in two costs bits,
and two that are left as one forgo them.
"""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.analysis.selection._borders import Borders, find_borders, partition
from julei.analysis.selection._density import DensityEstimate

_CHANCE = 2.3  # standard errors that earn nothing; 3.25 break even
_MIN_SEPARATION = 0.2  # about one uniform or Gaussian table in a hundred has a partition with more
_MIN_BITS = 0.08  # those of one row in a hundred, so that a few outliers are no structure


class Evidence(NamedTuple):
    bits: float  # the partition's entropy
    separation: float  # the share of those bits that count for it

    @property
    def net_bits(self) -> float:
        """The bits that count for the partition less those against it, but at least 0."""
        return max(self.bits * (2 * self.separation - 1), 0)

    @property
    def shows_structure(self) -> bool:
        return self.separation >= _MIN_SEPARATION and self.bits >= _MIN_BITS


def weigh(density: DensityEstimate, labels: Array) -> Evidence:
    """Return the evidence for a clustering, given as any label for each row of the density estimate."""
    clusters = partition(density, labels)
    if len(clusters.sizes) == 1:
        return Evidence(0.0, 0.0)
    shares = clusters.sizes / len(labels)
    bits = sum(map(_bits, shares))
    separation = _backed_bits(shares, find_borders(density, clusters)) / bits
    # The last bits of a matrix product depend on the number of threads.
    return Evidence(*(round(float(value), 6) for value in (bits, separation)))


def _bits(share: float) -> float:
    return -share * math.log2(share)


def _backed_bits(shares: Floats, borders: Borders) -> float:
    groups, backed = np.arange(len(shares)), 0.0
    for border in np.argsort(borders.significances, kind="stable"):
        first, second = groups[borders.pairs[border]]
        if first != second:
            a, b = shares[groups == first].sum(), shares[groups == second].sum()
            credit = 1 - (_CHANCE / max(borders.significances[border], _CHANCE)) ** 2
            backed += credit * (_bits(a) + _bits(b) - _bits(a + b))
            groups[groups == second] = first
    return backed
