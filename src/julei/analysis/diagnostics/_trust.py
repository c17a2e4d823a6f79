"""Test how far a table's clusters can be trusted, and warn where they can't."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._catalog import METHODS, METRICS, with_role
from julei._messages import Message
from julei.analysis.diagnostics._stability import measure_stability
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection import _families
from julei.analysis.selection._density import CORE, DensityEstimate
from julei.analysis.selection._evidence import Evidence, weigh
from julei.analysis.selection._sample import blocks, density_of, sample_rows, take
from julei.analysis.selection._search import MAX_JUDGED, grid, max_clusters
from julei.report import STABLE
from julei.tables import NOISE

_FEW_ROWS = 50  # with fewer, only wide gaps can be told from chance
_NEARLY_ALL = 0.95
_MAX_LISTED = 8


class Examined(NamedTuple):
    stability: list[float] | None
    warnings: list[Message]


def examine(points: TablePoints, labels: Array, options: Options) -> Examined:
    """Return the stability and warnings of the labels that the options gave: `NOISE`, or from 0 with no gaps."""
    if not METHODS[options.method].finds_groups:
        return Examined(None, [])
    positions = sample_rows(points, options.seed)
    sample = take(points, positions)
    stability = measure_stability(points, labels, options, len(positions))
    messages = [
        *_warnings_about_structure(sample, labels[positions], options),
        *_warnings_about_columns(sample, labels[positions], options.metric),
        *_warnings_about_clusters(np.bincount(labels[labels != NOISE]), stability),
    ]
    return Examined(stability, messages)


def _warnings_about_structure(sample: TablePoints, labels: Array, options: Options) -> Iterator[Message]:
    first, *others = sample.encoding.encoders
    if first.levels is not None and not others:
        text = "The clusters only restate {columns!r}, the one column that is used."
        yield Message("restates_column", text, columns=[first.name])
        return
    if len(labels) < 3:
        return
    density, k = density_of(sample), labels.max() + 1
    # Noise counts as one more cluster. It lies between the others, so without it any rows would seem to have gaps.
    if 1 < k <= MAX_JUDGED and _is_clear(weigh(density, labels), density):
        return
    if (found := _find_structure(sample, density, options)) is None:
        yield _without_gaps(sample)
    elif 1 < k <= max_clusters(len(labels)) and labels.min() != NOISE:
        text = (
            "These clusters mostly meet where the rows are dense, though the rows do have separate groups; "
            "compare {--method:{method}} with {-k:{k}}."
        )
        yield Message("dense_borders", text, method=found.method, k=found.k)


def _is_clear(evidence: Evidence, density: DensityEstimate) -> bool:
    """Return whether the evidence shows groups. One column needs more, as a chance hole is a whole border there."""
    return evidence.shows_structure and (density.coordinates.shape[1] > 1 or evidence.separation >= 0.5)


def _without_gaps(sample: TablePoints) -> Message:
    n_rows, encoders = len(sample.matrix), sample.encoding.encoders
    is_categorical = all(encoder.levels is not None for encoder in encoders)
    if is_categorical and len({row.tobytes() for row in sample.matrix}) <= min(
        _families.EVERY_K, n_rows / CORE
    ):
        text = "The rows repeat a few combinations of categories, so a count of each tells more than clusters do."
        return Message("few_combinations", text)
    if n_rows < _FEW_ROWS:
        text = "The rows show no cluster structure, though {n_rows} are too few to show any but wide gaps."
    elif any(encoder.kind in ("code", "presence") for encoder in encoders):  # which outweigh any number
        text = (
            "The rows show no cluster structure under {--metric:{metric}}, beyond the steps between categories, which "
            "don't count as gaps; compare {--metric:euclidean}."
        )
    else:
        text = (
            "The rows show no cluster structure with clear gaps, so clusters are only slices of one cloud, or groups "
            "that overlap."
        )
    return Message("no_structure", text, n_rows=n_rows, metric=sample.metric)


def _find_structure(sample: TablePoints, density: DensityEstimate, options: Options) -> Options | None:
    """Return the best options that find separate groups, if a short search has any."""
    everyone, found = np.arange(len(sample.matrix)), []
    trees = with_role("tree", options.metric) if _families.has_shapes(sample) else []
    for method in [_families.central_method(options), *trees]:
        plain = Options(method=method, metric=options.metric, seed=options.seed)
        family = _families.family(sample, everyone, plain)
        for trial in map(family, grid(max_clusters(len(everyone)))):
            if _is_clear(evidence := weigh(density, trial.labels), density):
                found.append((evidence.score, trial.options))
    return max(found, key=lambda each: each[0])[1] if found else None


def _warnings_about_columns(sample: TablePoints, labels: Array, metric: str) -> Iterator[Message]:
    """Warn if one column has nearly all the variance between the clusters, and tells nearly all rows of each."""
    clustered = np.flatnonzero(labels != NOISE)
    _, indices, sizes = np.unique(labels[clustered], return_inverse=True, return_counts=True)
    if len(sample.encoding.column_names) < 2 or not 1 < len(sizes) <= max_clusters(len(indices)):
        return
    if METRICS[metric].mixes_columns:
        return
    encoders: dict[str, list[Array]] = {}
    for name, block in blocks(take(sample, clustered)):
        encoders.setdefault(name, []).append(np.subtract(block, block[0], dtype=np.float64))
    columns = {name: np.hstack(each) for name, each in encoders.items()}
    unit = max(np.abs(block).max() for block in columns.values()) or 1
    weights = (indices == np.arange(len(sizes))[:, None]) / sizes[:, None]
    means = {name: weights @ block / unit for name, block in columns.items()}
    between = {
        name: sizes @ np.square(each - sizes @ each / len(indices)).sum(1) for name, each in means.items()
    }
    name = max(between, key=between.__getitem__)
    nearest = (np.square(means[name]).sum(axis=1) - 2 * (columns[name] / unit) @ means[name].T).argmin(axis=1)
    is_dominant = between[name] > _NEARLY_ALL * sum(between.values())
    if is_dominant and np.mean(weights @ (nearest == indices)) >= _NEARLY_ALL:
        text = "The clusters only restate {columns!r}, as the other columns hardly differ between them."
        yield Message("restates_column", text, columns=[name])


def _warnings_about_clusters(sizes: Array, stability: list[float] | None) -> Iterator[Message]:
    if len(sizes) < 2:
        return
    min_size = max(sizes.mean() / 20, min(sizes.mean() / 4, 5))
    if len(tiny := np.flatnonzero(sizes < min_size)):
        rows = f"{'at most ' * (len(tiny) > 1)}{sizes[tiny].max():,} row(s)"
        text = "{clusters} tiny, with {rows}, and may be only outliers."
        yield Message("tiny_clusters", text, clusters=_subject(tiny), rows=rows)
    if len(unstable := np.flatnonzero(np.array(stability or []) < STABLE)):
        text = "{clusters} unstable: resampled rows are often grouped in another way."
        yield Message("unstable_clusters", text, clusters=_subject(unstable))


def _subject(clusters: Array) -> str:
    *others, last = map(str, clusters)
    if len(clusters) > _MAX_LISTED:
        return f"{len(clusters):,} clusters are"
    return f"Clusters {', '.join(others)} and {last} are" if others else f"Cluster {last} is"
