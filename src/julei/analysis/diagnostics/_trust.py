"""Test how far a table's clusters can be trusted, and warn where they can't."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._catalog import METHODS, METRICS, with_role
from julei._messages import Message, fragment
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._counts import grid, max_clusters
from julei.analysis.selection._density import CORE
from julei.analysis.selection._families import central_method, family, has_shapes
from julei.analysis.selection._sample import count_distinct, density_of, one_hot, sample_rows, take
from julei.analysis.selection._stability import Resampling
from julei.analysis.selection._structure import judge_structure
from julei.report import STABLE, Structure
from julei.tables import NOISE

_FEW_ROWS = 50  # with fewer, only wide gaps can be told from chance
_FEW_COMBINATIONS = 10
_NEARLY_ALL = 0.95
_MAX_LISTED = 8


class Examined(NamedTuple):
    stability: list[float] | None
    structure: Structure | None
    warnings: list[Message]


def examine(
    points: TablePoints,
    labels: Array,
    options: Options,
    known: tuple[list[float] | None, Structure] | None = None,
) -> Examined:
    """Examine the labels that the options gave: `NOISE`, or from 0 with no gaps.

    `known` has their stability and the verdict, if the search has found those.
    """
    if not METHODS[options.method].finds_groups:
        return Examined(None, None, [])
    positions = sample_rows(points, options.seed)
    sample = take(points, positions)
    structure: Structure | None
    if known is None:
        stability = Resampling(points, labels, options, len(positions)).stability()
        structure = _judge(sample, labels[positions], options)
    else:
        stability, structure = known
    messages = []
    first, *others = sample.encoding.encoders
    if first.levels is not None and not others:
        text = "The clusters only restate {columns!r}, the one column that is used."
        structure, messages = None, [Message("restates_column", text, columns=[first.name])]
    elif structure != "separate" and _has_few_combinations(sample):
        text = "The rows repeat a few combinations of values, so a count of each tells more than clusters do."
        structure, messages = None, [Message("few_combinations", text)]
    elif structure == "none" and len(labels) >= 3:
        messages = [_one_cloud(sample)]
    noun = "segment" if structure == "none" else "cluster"
    messages += _warnings_about_columns(sample, labels[positions], options.metric)
    messages += _warnings_about_clusters(np.bincount(labels[labels != NOISE]), stability, noun)
    return Examined(stability, structure, messages)


def _judge(sample: TablePoints, labels: Array, options: Options) -> Structure:
    """Return the verdict on the clusters of a named method."""
    if len(labels) < 3:
        return "none"
    density = density_of(sample, options.seed)
    return judge_structure(sample, density, labels, _other_clusterings(sample, options), options.seed)


def _other_clusterings(sample: TablePoints, options: Options) -> Iterator[Array]:
    """Yield the labels of a short search, since other clusters may have gaps where the user's have none."""
    trees = with_role("tree", options.metric) if has_shapes(sample) else []
    for method in [central_method(options), *trees]:
        trials = family(sample, Options(method=method, metric=options.metric, seed=options.seed))
        yield from (trials(k).labels for k in grid(range(2, max_clusters(len(sample.rows)) + 1)))


def _has_few_combinations(sample: TablePoints) -> bool:
    return count_distinct(sample) <= min(_FEW_COMBINATIONS, len(sample.rows) / CORE)


def _one_cloud(sample: TablePoints) -> Message:
    n_rows, encoders = len(sample.matrix), sample.encoding.encoders
    if n_rows < _FEW_ROWS:
        text = "The rows show no cluster structure, though {n_rows} are too few to show any but wide gaps."
    elif any(encoder.kind in ("code", "presence") for encoder in encoders):  # which outweigh any number
        text = (
            "The rows show no cluster structure under {--metric:{metric}}, beyond the steps between categories, which "
            "don't count as gaps; compare {--metric:euclidean}."
        )
    else:
        text = "The rows show no cluster structure: they form one cloud."
        return Message("no_structure", text)
    return Message("no_structure", text, n_rows=n_rows, metric=sample.metric)


def _warnings_about_columns(sample: TablePoints, labels: Array, metric: str) -> Iterator[Message]:
    """Warn if one column has nearly all the variance between the clusters, and tells nearly all rows of each."""
    clustered = np.flatnonzero(labels != NOISE)
    _, indices, sizes = np.unique(labels[clustered], return_inverse=True, return_counts=True)
    if len(sample.encoding.column_names) < 2 or not 1 < len(sizes) <= max_clusters(len(indices)):
        return
    if METRICS[metric].mixes_columns:
        return
    X, owners = one_hot(take(sample, clustered))
    X = np.subtract(X, X[0], dtype=np.float64)
    X /= max(X.max(), -X.min()) or 1
    weights = (indices == np.arange(len(sizes))[:, None]) / sizes[:, None]
    means = weights @ X
    positions = np.array([encoder.position for encoder in sample.encoding.encoders])[owners]
    between = np.bincount(positions, sizes @ np.square(means - sizes @ means / len(indices)))
    is_own = positions == between.argmax()
    name, means = sample.encoding.encoders[owners[is_own.argmax()]].name, means[:, is_own]
    nearest = (np.square(means).sum(axis=1) - 2 * X[:, is_own] @ means.T).argmin(axis=1)
    is_dominant = between.max() > _NEARLY_ALL * between.sum()
    if is_dominant and np.mean(weights @ (nearest == indices)) >= _NEARLY_ALL:
        text = "The clusters only restate {columns!r}, as the other columns hardly differ between them."
        yield Message("restates_column", text, columns=[name])


def _warnings_about_clusters(sizes: Array, stability: list[float] | None, noun: str) -> Iterator[Message]:
    if len(sizes) < 2:
        return
    min_size = max(sizes.mean() / 20, min(sizes.mean() / 4, 5))
    if len(tiny := np.flatnonzero(sizes < min_size)):
        rows = fragment(
            "at most {n} {n:row|rows}" if len(tiny) > 1 else "{n} {n:row|rows}", n=int(sizes[tiny].max())
        )
        text = "{clusters} tiny, with {rows}, and may be only outliers."
        yield Message("tiny_clusters", text, clusters=_subject(tiny, noun), rows=rows)
    if len(unstable := np.flatnonzero(np.array(stability or []) < STABLE)):
        text = "{clusters} unstable: resampled rows are often grouped in another way."
        yield Message("unstable_clusters", text, clusters=_subject(unstable, noun))


def _subject(clusters: Array, noun: str) -> Message:
    *others, last = map(str, clusters)
    if len(clusters) > _MAX_LISTED:
        return fragment("{n} segments are" if noun == "segment" else "{n} clusters are", n=len(clusters))
    if not others:
        return fragment("Segment {last} is" if noun == "segment" else "Cluster {last} is", last=last)
    text = "Segments {others} and {last} are" if noun == "segment" else "Clusters {others} and {last} are"
    return fragment(text, others=", ".join(others), last=last)
