"""Starting mixtures."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.dataset import Chunk, Dataset
from julei._messages.progress import unreported
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._points import points_of
from julei.kmeans._refine import refine
from julei.mixture._em import measure
from julei.mixture._model import ComponentStatistics, CovarianceType, Mixture
from julei.mixture._regularization import Regularizer, relative_floors
from julei.mixture._rules import AtRandom, ByLabel
from julei.mixture._sample import Sampling

METHODS = ("kmeans", "k-means++", "random", "random_from_data")

_MAX_ROUNDS, _TOLERANCE = 300, 1e-4  # as in KMeans
_ROUGH_ROUNDS = 3  # of a k-means that only tells the variance within clusters


class Given(NamedTuple):
    """The parts of a start that the caller gave. Covariances come with their factors."""

    weights: Floats | None
    means: Floats | None
    covariances: Floats | None
    factors: Floats | None


class Start(NamedTuple):
    mixture: Mixture
    regularizer: Regularizer
    floors: Floats


class Starter(NamedTuple):
    """Draws starts for one sample."""

    sample: Sampling
    data: Dataset
    kind: CovarianceType
    given: Given
    random: np.random.RandomState

    def starts(self, method: str, count: int, floors: Floats | None) -> Iterator[Start]:
        """Yield up to `count` starts. They share their floors, so that their likelihoods can be compared."""
        given = {name: part for name, part in self.given._asdict().items() if part is not None}
        is_whole = len(given) == len(self.given)
        if floors is None and (is_whole or method != "kmeans"):
            floors = relative_floors(self._kmeans(_ROUGH_ROUNDS, refines=False), self.kind)
        for number in range(1 if is_whole or (method == "kmeans" and "means" in given) else count):
            if floors is None or not is_whole:
                # Refined starts would be all alike.
                clusters = self._clusters(method, refines=number == 0 and "means" not in given)
                floors = relative_floors(clusters, self.kind) if floors is None else floors
            regularizer = Regularizer(self.kind, floors, self.sample.threads)
            mixture = Mixture(**given) if is_whole else regularizer.mixture(clusters)._replace(**given)
            yield Start(mixture, regularizer, floors)

    def _clusters(self, method: str, *, refines: bool) -> ComponentStatistics:
        sample, random = self.sample, self.random
        if method == "kmeans":
            return self._kmeans(_MAX_ROUNDS, refines=refines)
        if method == "random":
            origins = np.tile(
                self.data.reduce(_heaviest_row, partial(max, key=itemgetter(0)))[1], (sample.k, 1)
            )
            return measure(sample, AtRandom(random.randint(2**31 - 1)), origins)
        points = points_of(self.data, "euclidean", None, sample.threads)
        if method == "random_from_data":
            seeds = points.random_rows(sample.k, random)
        else:
            seeds = points.spread_rows(sample.k, random, unreported)
        partition = points.partition()
        partition.assign(seeds)
        means = points.scaling.leave(seeds)
        return self._measure(partition.labels, means)._replace(
            shares=np.full(sample.k, 1 / sample.k), means=means
        )

    def _kmeans(self, max_iter: int, *, refines: bool) -> ComponentStatistics:
        sample, means = self.sample, self.given.means
        points = points_of(self.data, "euclidean", means, sample.threads)
        scaling = points.scaling
        centers = (
            points.spread_rows(sample.k, self.random, unreported) if means is None else scaling.enter(means)
        )
        partition = points.partition()
        lloyd = Lloyd(max_iter, _TOLERANCE * points.total_variance() / centers.shape[1], False)
        centers = lloyd.run(partition, centers, unreported).centers
        if refines and 1 < len(centers) == sample.k:
            centers, _ = refine(partition, centers, lloyd, self.random, unreported)
        return self._measure(partition.labels, scaling.leave(centers))

    def _measure(self, labels: Array, centers: Floats) -> ComponentStatistics:
        """With fewer centres than components, the rest are empty."""
        return measure(self.sample, ByLabel(labels), np.resize(centers, (self.sample.k, centers.shape[1])))


def _heaviest_row(chunk: Chunk) -> tuple[float, Floats]:
    row = chunk.weights.argmax()
    return chunk.weights[row], chunk.X[row].astype(np.float64)
