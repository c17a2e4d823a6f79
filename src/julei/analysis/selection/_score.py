"""One score for a clustering from any method, by which candidates are compared."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.analysis.selection._density import DensityEstimate
from julei.analysis.selection._evidence import Evidence, weigh
from julei.distances._open import open_data
from julei.graph._adjacency import rank_weights
from julei.neighbors._graph import neighbor_graph

RULE = (
    "A clustering scores well if its rows are much nearer to their own cluster than to the next, and nearly always in "
    "their neighbours' cluster. In a few columns, clear gaps between the clusters add to the score."
)

FEW_AXES = 3  # in which density can be estimated well enough to follow any shape

_NEARLY_ALL = 0.9  # of the variance
_BIT = 0.5  # what a bit of clear gaps is worth: about the distinctness that cutting up any long shape gives
_N_LINKED, _N_AVERAGED = 15, 10  # neighbours
_N_SCORED = 1000  # rows whose silhouettes are averaged


class Score(NamedTuple):
    silhouette: float
    cohesion: float  # the share of the links between neighbours that stay within clusters, beyond chance
    modularity: float
    evidence: Evidence | None  # only in a few axes

    @property
    def distinctness(self) -> float:
        """From 0 to 1. Alone, the silhouette favours round clusters and scraps, and the modularity many clusters."""
        return max(self.silhouette, 0) * max(self.cohesion, 0) ** 2 * float(np.sqrt(max(self.modularity, 0)))

    @property
    def gap_bits(self) -> float:
        return 0.0 if self.evidence is None else self.evidence.net_bits

    @property
    def value(self) -> float:
        return self.distinctness + _BIT * self.gap_bits


class Scorer:
    """What is measured once on two rows or more, to score any partition of them.

    Weights count in the silhouette and in the links. Gaps are tested on the rows as they were observed.
    """

    def __init__(self, density: DensityEstimate, weights: Floats | None = None) -> None:
        self.density, X = density, density.coordinates
        self._weights = np.ones(len(X)) if weights is None else weights
        variances = np.linalg.eigvalsh(X.T @ X)
        is_flat = variances[-FEW_AXES:].sum() >= _NEARLY_ALL * variances.sum()
        self.has_few_axes = bool(is_flat or X.shape[1] <= FEW_AXES + 2)  # two of which may be noise
        self.linked = X if X.shape[1] <= FEW_AXES else _on_sphere(X)  # the rows, as their graph sees them

    def score(self, labels: Array) -> Score:
        _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        evidence = weigh(self.density, labels) if self.has_few_axes else None
        if len(sizes) == 1:
            return Score(0.0, 0.0, 0.0, evidence)
        links = self._links
        inside = links.data[labels[links.row] == labels[links.col]].sum()
        chance = np.square(np.bincount(labels[links.row], links.data)).sum()
        values = self._silhouette(labels, sizes), (inside - chance) / (1 - chance), inside - chance
        # The last bits of a matrix product depend on the number of threads.
        silhouette, cohesion, modularity = (round(float(value), 6) for value in values)
        return Score(silhouette, cohesion, modularity, evidence)

    @cached_property
    def _neighbors(self) -> Array:
        return neighbors_of(self.linked, _N_LINKED)

    @cached_property
    def _links(self) -> sparse.coo_array:
        links = sparse.coo_array(rank_weights(self._neighbors), dtype=np.float64)
        links.data *= (self._weights[links.row] + self._weights[links.col]) / 2
        return links / links.sum()

    @cached_property
    def _distances(self) -> tuple[Array, Floats]:
        """Some rows, and their distances from all. Each row is first averaged with its neighbours, against noise."""
        nearest = self._neighbors[:, :_N_AVERAGED]
        X = (self.linked + sum(self.linked[rank] for rank in nearest.T)) / (1 + nearest.shape[1])
        X = X if len(X) > 4 * _N_AVERAGED else self.linked  # or else the neighbours span the clusters
        scored = np.random.default_rng(0).permutation(len(X))[:_N_SCORED]
        norms = np.square(X).sum(axis=1)
        squares = X @ (-2 * X[scored].T)
        squares += norms[:, None]
        squares += norms[scored]
        return scored, np.sqrt(squares.clip(min=0, out=squares), out=squares)

    def _silhouette(self, labels: Array, sizes: Array) -> float:
        scored, distances = self._distances
        weights, totals = self._weights, np.bincount(labels, self._weights)
        means = sparse.csr_array((weights / totals[labels], (labels, np.arange(len(labels))))) @ distances
        own = labels[scored], np.arange(len(scored))
        total, others = totals[own[0]], totals[own[0]] - weights[scored]
        inner = means[own] * (total / np.where(others > 0, others, 1))
        means[own] = np.inf
        outer = means.min(axis=0)
        larger = np.maximum(np.maximum(inner, outer), np.finfo(float).tiny)
        return float(np.average((outer - inner) / larger * (sizes > 1)[own[0]], weights=weights[scored]))


def neighbors_of(X: Floats, count: int) -> Array:
    """Return each row's nearest others, or all of them."""
    threads = Threads(None)
    data = open_data(X, "euclidean", None, threads)
    return neighbor_graph(data, min(count, len(X) - 1), threads, exact=True).indices


def _on_sphere(X: Floats) -> Floats:
    """Bend centred rows onto half a sphere, so that far rows differ by direction, and near ones as they did."""
    radius = np.sqrt(np.median(np.square(X).sum(axis=1))) or 1
    lifted = np.column_stack([X, np.full(len(X), radius)])
    return np.asarray(lifted / np.linalg.norm(lifted, axis=1, keepdims=True))
