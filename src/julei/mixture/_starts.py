"""The mixtures that EM starts from."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.dataset import Chunk, Dataset
from julei._messages.progress import unreported
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._points import absolute_tolerance, points_of
from julei.kmeans._refine import refine
from julei.mixture._em import Start, measure
from julei.mixture._model import ComponentStatistics, CovarianceType, Mixture, diagonals
from julei.mixture._regularization import Regularizer, auto_reg_covar
from julei.mixture._rules import AtRandom, ByLabel
from julei.mixture._sample import Sampling

METHODS = ("kmeans", "k-means++", "random", "random_from_data")

_MAX_ITER, _TOLERANCE = 300, 1e-4  # as in KMeans
_ROUGH_ITER = 3  # of a k-means that only tells the variance within clusters


class Starter(NamedTuple):
    """Draws starts from complete rows."""

    sample: Sampling  # with matrices, if any type of covariance needs them
    data: Dataset
    given: dict[str, Any]  # the fields of a `Mixture` that the caller gave
    random: np.random.RandomState

    def starts(
        self, method: str, count: int, reg_covars: dict[CovarianceType, Floats | None], tolerance: float
    ) -> Iterator[Start]:
        """Yield up to `count` starts for each type of covariance. A `reg_covar` that is None is "auto".

        The types share their clusters, and a type's starts their regularisation, so that they can be compared.
        """
        given, is_whole = self.given, {"weights", "means", "factors"} <= self.given.keys()
        if (is_whole or method != "kmeans") and any(each is None for each in reg_covars.values()):
            rough = self.rough_clusters()
            reg_covars = {kind: auto_reg_covar(rough, kind) for kind in reg_covars}
        for number in range(1 if is_whole or (method == "kmeans" and "means" in given) else count):
            if not is_whole:  # Refined starts would be all alike.
                clusters = self.clusters(method, refines=number == 0 and "means" not in given)
            for kind, reg_covar in reg_covars.items():
                if reg_covar is None:
                    reg_covars[kind] = reg_covar = auto_reg_covar(clusters, kind)
                regularizer = Regularizer(kind, reg_covar, self.sample.threads, tolerance)
                if is_whole:
                    yield Start(Mixture(**given), regularizer)
                else:
                    own = clusters.covariances if kind.has_matrices else diagonals(clusters.covariances)
                    yield Start(
                        regularizer.mixture(clusters._replace(covariances=own))._replace(**given), regularizer
                    )

    def clusters(self, method: str, *, refines: bool) -> ComponentStatistics:
        sample, random = self.sample, self.random
        if method == "kmeans":
            return self._kmeans(_MAX_ITER, refines=refines)
        if method == "random":
            return self.at_random(random.randint(2**31 - 1))
        points = points_of(self.data, "euclidean", None, sample.threads)
        if method == "random_from_data":
            seeds = points.random_rows(sample.k, random)
        else:
            seeds = points.spread_rows(sample.k, random, unreported)
        means, shares = points.scaling.leave(seeds), np.full(sample.k, 1 / sample.k)
        labels = points.partition().assign(seeds).labels
        return self._measure(labels, means)._replace(shares=shares, means=means)

    def at_random(self, seed: int) -> ComponentStatistics:
        """Return the statistics under random responsibilities. With one component, they are those of all rows."""
        _, origin = self.data.reduce(_heaviest_row, partial(max, key=itemgetter(0)))
        return measure(self.sample, AtRandom(seed), np.tile(origin, (self.sample.k, 1)))

    def rough_clusters(self) -> ComponentStatistics:
        return self._kmeans(_ROUGH_ITER, refines=False)

    def _kmeans(self, max_iter: int, *, refines: bool) -> ComponentStatistics:
        sample, means = self.sample, self.given.get("means")
        points = points_of(self.data, "euclidean", means, sample.threads)
        scaling, k = points.scaling, sample.k
        centers = points.spread_rows(k, self.random, unreported) if means is None else scaling.enter(means)
        partition = points.partition()
        lloyd = Lloyd(max_iter, absolute_tolerance(_TOLERANCE, points, centers.shape[1]), False)
        centers = lloyd.run(partition, centers, unreported).centers
        if refines and 1 < len(centers) == k:
            centers, _ = refine(partition, centers, lloyd, self.random, unreported)
        return self._measure(partition.labels, scaling.leave(centers))

    def _measure(self, labels: Array, centers: Floats) -> ComponentStatistics:
        """Return the statistics of labelled rows. With fewer centres than components, the rest are empty."""
        return measure(self.sample, ByLabel(labels), np.resize(centers, (self.sample.k, centers.shape[1])))


def _heaviest_row(chunk: Chunk) -> tuple[float, Floats]:
    row = chunk.weights.argmax()
    return chunk.weights[row], chunk.X[row].astype(np.float64)
