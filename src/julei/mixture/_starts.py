"""The mixtures that EM starts from."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.dataset import Chunk, Dataset
from julei._messages.progress import unreported
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._points import absolute_tolerance, points_of
from julei.kmeans._refine import refine
from julei.mixture._em import Start, measure
from julei.mixture._model import ComponentStatistics, CovarianceType, Mixture
from julei.mixture._regularization import Regularizer, auto_reg_covar
from julei.mixture._rules import AtRandom, ByLabel
from julei.mixture._sample import Sampling

METHODS = ("kmeans", "k-means++", "random", "random_from_data")

_MAX_ITER, _TOLERANCE = 300, 1e-4  # as in KMeans
_ROUGH_ITER = 3  # of a k-means that only tells the variance within clusters


class Starter(NamedTuple):
    """Draws starts for one sample."""

    sample: Sampling
    data: Dataset
    kind: CovarianceType
    given: dict[str, Floats]  # the fields of a `Mixture` that the caller gave
    random: np.random.RandomState

    def starts(self, method: str, count: int, reg_covar: Floats | None) -> Iterator[Start]:
        """Yield up to `count` starts. They share their regularisation, so that their likelihoods can be compared."""
        given, is_whole = self.given, len(self.given) == len(Mixture._fields)
        if reg_covar is None and (is_whole or method != "kmeans"):
            reg_covar = auto_reg_covar(self._kmeans(_ROUGH_ITER, refines=False), self.kind)
        for number in range(1 if is_whole or (method == "kmeans" and "means" in given) else count):
            if reg_covar is None or not is_whole:
                # Refined starts would be all alike.
                clusters = self._clusters(method, refines=number == 0 and "means" not in given)
                reg_covar = auto_reg_covar(clusters, self.kind) if reg_covar is None else reg_covar
            regularizer = Regularizer(self.kind, reg_covar, self.sample.threads)
            mixture = Mixture(**given) if is_whole else regularizer.mixture(clusters)._replace(**given)
            yield Start(mixture, regularizer)

    def _clusters(self, method: str, *, refines: bool) -> ComponentStatistics:
        sample, random = self.sample, self.random
        if method == "kmeans":
            return self._kmeans(_MAX_ITER, refines=refines)
        if method == "random":
            _, origin = self.data.reduce(_heaviest_row, partial(max, key=itemgetter(0)))
            return measure(sample, AtRandom(random.randint(2**31 - 1)), np.tile(origin, (sample.k, 1)))
        points = points_of(self.data, "euclidean", None, sample.threads)
        if method == "random_from_data":
            seeds = points.random_rows(sample.k, random)
        else:
            seeds = points.spread_rows(sample.k, random, unreported)
        means, shares = points.scaling.leave(seeds), np.full(sample.k, 1 / sample.k)
        labels = points.partition().assign(seeds).labels
        return self._measure(labels, means)._replace(shares=shares, means=means)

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
