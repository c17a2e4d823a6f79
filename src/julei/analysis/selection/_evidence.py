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
from julei.analysis.selection._borders import BorderPartition, Borders, find_borders, partition
from julei.analysis.selection._density import DensityEstimate

RULE = (
    "The score is the bits of information in the borders where the rows thin out, less those in the other borders "
    "(but at least 0), plus a tenth of the separation and of the compactness."
)

_CHANCE = 2.3  # standard errors that earn nothing; 3.25 break even
_TIE_BREAK = 0.1
_MIN_SEPARATION = 0.2  # about one uniform or Gaussian table in a hundred has a partition with more
_MIN_BITS = 0.02  # so a few outliers are no structure


class Evidence(NamedTuple):
    bits: float  # the partition's entropy
    separation: float  # the share of those bits that count for it
    compactness: float  # a silhouette, lowered where the clusters are many or their sizes uneven

    @property
    def score(self) -> float:
        net_bits = max(self.bits * (2 * self.separation - 1), 0)
        return net_bits + _TIE_BREAK * (self.separation + self.compactness)

    @property
    def shows_structure(self) -> bool:
        return self.separation >= _MIN_SEPARATION and self.bits >= _MIN_BITS


def weigh(density: DensityEstimate, labels: Array) -> Evidence:
    """Return the evidence for a clustering, given as any label for each row of the density estimate."""
    clusters = partition(density, labels)
    if len(clusters.sizes) == 1:
        return Evidence(0.0, 0.0, 0.0)
    shares = clusters.sizes / len(labels)
    bits = sum(map(_bits, shares))
    separation = _backed_bits(shares, find_borders(density, clusters)) / bits
    compactness = _silhouette(density, clusters) * bits / math.log2(len(shares)) ** 1.25
    # The last bits of a matrix product depend on the number of threads.
    return Evidence(*(round(float(value), 6) for value in (bits, separation, compactness)))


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


def _silhouette(density: DensityEstimate, clusters: BorderPartition) -> float:
    """Return the silhouette under root mean square distances, which the clusters' means and variances give."""
    X, (labels, sizes, _, means) = density.coordinates, clusters
    own = np.square(X - means[labels]).sum(axis=1)
    variances = np.bincount(labels, own) / sizes
    squares = np.square(X).sum(axis=1) - 2 * means @ X.T + (np.square(means).sum(axis=1) + variances)[:, None]
    squares[labels, np.arange(len(X))] = np.inf
    inside = density.blurred((own + variances[labels]) * (sizes / np.maximum(sizes - 1, 1))[labels])
    outside = density.blurred(squares.min(axis=0))
    return float(np.mean((outside - inside) / np.maximum(inside, outside) * (sizes > 1)[labels]))
