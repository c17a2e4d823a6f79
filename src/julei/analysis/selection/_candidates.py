"""Try every family of methods on a sample, and rank the clusterings."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from julei._backends.threads import Threads
from julei._catalog import with_role
from julei._messages import InputError
from julei._messages.progress import Advance
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._projection import Projection
from julei.analysis.fitting._prototypes import MIN_ROWS
from julei.analysis.selection import _families
from julei.analysis.selection._counts import EVERY_K, grid, max_clusters, scan, while_gaining
from julei.analysis.selection._density import estimate_density
from julei.analysis.selection._families import Trial, family
from julei.analysis.selection._learn import learn_projection, plain_projection
from julei.analysis.selection._ranking import NEARLY, CandidateRanking
from julei.analysis.selection._sample import as_points, density_of, dithered
from julei.analysis.selection._score import RULE, Scorer
from julei.analysis.selection._stability import FEW_RESAMPLES

_SHAPE_RULE = (
    "A clustering scores well if its rows are much nearer to their own cluster than to the next, and nearly always in "
    "their neighbours' cluster. In a few columns, clear gaps between the clusters add to the score. "
    "If the best has an unstable cluster, a stable one within a tenth of its score comes first."
)
_LATENT_RULE = (
    "The score is how much better the classes explain the cells than one class does (by ICL, for each row), times "
    "the square of their mean stability. "
    "If the best has an unstable cluster, a stable one within a tenth of its score comes first."
)
_MIN_CATEGORIES = 0.1  # the share of a table's columns from which latent classes suit it
_MAX_MIXTURE_AXES = 16


@dataclass
class CandidateSearch:
    """A sample, as the methods and the score see it."""

    sample: TablePoints
    options: Options
    advance: Advance
    projection: Projection | None  # None where the metric measures the encoded rows as they are
    plain: Projection | None  # the same, with nothing learnt from neighbours
    scorer: Scorer

    @classmethod
    def of(
        cls, points: TablePoints, sample: TablePoints, options: Options, advance: Advance
    ) -> "CandidateSearch":
        """Learn the coordinates, unless the user has chosen a metric or a scale."""
        is_learnt = (options.metric, options.scale) == (Options.metric, Options.scale)
        if not is_learnt and not points.spec.whitens:
            return cls(
                sample,
                options,
                advance,
                None,
                None,
                Scorer(density_of(sample, options.seed), sample.sample_weight),
            )
        X, steps = dithered(sample, options.seed)
        plain = plain_projection(sample) if is_learnt else _mahalanobis(points)
        projection = learn_projection(sample, plain, X) if is_learnt else plain
        density = estimate_density(projection.apply(X), Threads(None), steps[:, None] * projection.axes)
        return cls(sample, options, advance, projection, plain, Scorer(density, sample.sample_weight))

    @cached_property
    def has_categories(self) -> bool:
        """Whether the table is one for latent classes."""
        is_free = self.projection is not None and not self.sample.spec.whitens
        is_free = is_free and not self.sample.encoding.has_vectors
        return is_free and len(self.sample.categorical) >= _MIN_CATEGORIES * len(
            self.sample.encoding.encoders
        )

    def rank(self, counts: range) -> CandidateRanking:
        """Rank the clusterings that have one of these numbers of clusters, and no cluster of a row or two."""
        if not self.has_categories:
            return self._by_shape(counts)
        shapes = self._by_shape(counts) if self.scorer.has_few_axes and self._is_mostly_numbers else None
        if shapes and shapes.entries and shapes.entries[0].gains_by_gaps:
            return shapes
        classes = self._by_likelihood(counts)
        return classes if classes.entries else shapes or self._by_shape(counts)

    def segments(self, counts: range) -> CandidateRanking:
        """Rank ways to cut one cloud. Nothing can be learnt from its neighbours, so every column counts alike."""
        if self.has_categories and (classes := self._by_likelihood(counts, must_gain=False)).entries:
            return classes
        points = (
            self.sample
            if self.plain is None
            else as_points(self.plain.apply(self.sample.matrix), self.sample.weights)
        )
        ranking = CandidateRanking(RULE, self.advance)
        scorer = (
            self.scorer
            if self.plain is self.projection
            else Scorer(estimate_density(points.matrix, Threads(None)), points.sample_weight)
        )
        trials = family(points, self._options_for("central", points)[0])
        for k in grid(counts):
            self._enter(ranking, counts, scorer, trials(k))
        return ranking

    @property
    def _is_mostly_numbers(self) -> bool:
        return 2 * len(self.sample.categorical) <= len(self.sample.encoding.encoders) - 1

    def _by_shape(self, counts: range) -> CandidateRanking:
        ranking, scorer = CandidateRanking(_SHAPE_RULE, self.advance), self.scorer
        enter = partial(self._enter, ranking, counts, scorer)
        points = linked = self.sample
        if self.projection is not None:
            points, linked = as_points(scorer.density.coordinates, points.weights), as_points(scorer.linked)
        n_rows, width = points.matrix.shape
        tried = self._grid(counts)

        def search(options: Options) -> None:
            trials = family(points, options)
            scan(lambda k: enter(trials(k)), tried)

        search(self._options_for("central", points)[0])
        if not _families.has_shapes(points):
            return ranking
        if width <= _MAX_MIXTURE_AXES:
            # A mixture is slow, and starts from k-means. So of the large counts it tries only the best of those.
            best = [entry.candidate.n_clusters for entry in ranking.entries[:1]]
            for options in self._options_for("mixture", points):
                mixtures = family(points, replace(options, settings={"covariance": "full"}))
                for k in sorted({*best, *(k for k in tried if k <= EVERY_K)}):
                    if 3 * k * width <= n_rows:
                        with suppress(InputError):  # values whose variance is out of range
                            enter(mixtures(k))
        for options in self._options_for("tree", points):
            search(options)
        general = replace(self.options, metric=points.metric)
        for trial in [
            *_families.dense_trials(points, general),
            *_families.graph_trials(linked, general, counts),
        ]:
            enter(trial)
        return ranking

    def _by_likelihood(self, counts: range, *, must_gain: bool = True) -> CandidateRanking:
        """Rank latent classes. ICL alone keeps adding classes that only mend the model, and those are unstable."""
        ranking, sample, tried = CandidateRanking(_LATENT_RULE, self.advance), self.sample, self._grid(counts)

        def gain(k: int) -> float:
            return (self._classes(1)[1] - self._classes(k)[1]) / (2 * len(sample.rows))

        if must_gain:
            tried = while_gaining(gain, tried, min_k=0, patience=2)
            tried = [k for k in tried if k <= max(tried, key=gain)]
        for k in sorted(tried, key=gain, reverse=True):
            trial, best = self._classes(k)[0], max((each.merit for each in ranking.entries), default=0)
            if np.bincount(trial.labels, minlength=k).min() < MIN_ROWS:
                continue
            if gain(k) <= max(NEARLY * best, 0):  # so that it can't win, however stable it is
                ranking.add(trial, gain(k), {"gain": gain(k)})
                continue
            stability = float(np.mean(trial.resampling.stability(FEW_RESAMPLES) or [1]))
            ranking.add(trial, gain(k) * stability**2, {"gain": gain(k), "stability": stability})
        return ranking

    @cached_property
    def _classes(self) -> Callable[[int], tuple[Trial, float]]:
        """A function of k that fits latent classes once, and returns them with their ICL."""
        trials = family(self.sample, self._options_for("latent", self.sample)[0])
        return cache(
            lambda k: (
                trial := trials(k),
                float(trial.model.icl(self.sample.cells, self.sample.sample_weight)),
            )
        )

    def _grid(self, counts: range) -> list[int]:
        """Return the counts to fit. A graph finds more clusters than these at no cost."""
        highest = max(max_clusters(len(self.sample.rows)), (self.options.k_range or (0, counts.start))[1])
        return grid(range(counts.start, min(counts.stop, highest + 1)))

    def _options_for(self, role: str, points: TablePoints) -> list[Options]:
        metric = points.metric
        return [replace(self.options, method=name, metric=metric) for name in with_role(role, metric)]

    @staticmethod
    def _enter(ranking: CandidateRanking, counts: range, scorer: Scorer, trial: Trial) -> float:
        """Score a trial, unless it can't be an answer. A cluster of a row or two is no group, and gives them away."""
        sizes = np.bincount(trial.labels)
        if len(sizes) not in counts or sizes.min() < MIN_ROWS:
            return -math.inf
        return ranking.judge(trial, scorer)


def _mahalanobis(points: TablePoints) -> Projection:
    from julei.distances._whitening import whitening

    found, bound = whitening(points.matrix, None, None), np.full(points.matrix.shape[1], np.inf)
    return Projection(-bound, bound, np.zeros(len(bound)), found.origin, found.axes.T)
