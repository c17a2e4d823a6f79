"""How good the clusters are. The indices are imported when they run, so that mistakes are reported at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METRICS
from julei._messages import Message
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.report import INTERNAL, Estimates, Statistics
from julei.report._indices import EXTERNAL
from julei.tables import NOISE, Column

MAX_EXACT_ROWS = 50_000  # in clusters
SAMPLE_SIZE = 2_000
MAX_CLUSTERS = 50_000  # Davies–Bouldin compares every two, and has no estimate

_MAX_EXACT_IN_LEVEL = 5_000  # rows, in a coarser or finer answer beside the chosen one
_SAMPLE_WORK = 8 * 10**9  # sampled rows × rows × columns
_MIN_SAMPLE_SIZE = 250  # for which a mean silhouette has a standard error of about 0.01


class Scores(NamedTuple):
    statistics: Statistics | None
    indices: dict[str, float]
    omitted: dict[str, Message]
    estimated: Estimates | None


def score(points: TablePoints, labels: NDArray[np.intp], options: Options) -> Scores:
    """Return the clusters' statistics and internal indices, which leave noise out."""
    from julei.analysis.diagnostics._widths import measure_widths
    from julei.metrics._scorecard import internal_indices

    n_rows, k = int(np.count_nonzero(labels != NOISE)), int(labels.max()) + 1
    indices: dict[str, float] = {}
    if not k:
        all_noise = Message("all_noise", "Every row is noise, so there are none.")
        return Scores(None, indices, dict.fromkeys(INTERNAL, all_noise), None)
    size = _sample_size(n_rows, points.matrix.shape[1], options)
    widths = measure_widths(points.matrix, labels, points.measure, size, options.seed)
    estimated = ["medoid_rows", "diameters", "average_distances"] * (not widths.is_exact)
    silhouettes: list[float | None] = [None] * k
    if (reason := _why_unscorable(k, n_rows, options.exact)) is None:
        card = internal_indices(
            points.matrix, labels, metric=points.measure, sample_size=size, random_state=options.seed
        )
        indices = {key: card.indices[key] for key in INTERNAL if key in card.indices}
        estimated = [*card.estimated, *estimated, *["silhouettes"] * ("silhouette" in card.estimated)]
        sums, counts = (np.bincount(labels[card.rows], each, k) for each in (card.silhouettes, None))
        silhouettes = [float(total / n) if n else None for total, n in zip(sums, counts, strict=True)]
        reason = _why_no_mean(points.metric)
    statistics = Statistics(
        medoid_rows=(points.rows[widths.medoids] + 1).tolist(),
        diameters=(widths.diameters * points.spec.scale).tolist(),
        average_distances=(widths.average_distances * points.spec.scale).tolist(),
        silhouettes=silhouettes,
    )
    omitted = {key: reason for key in INTERNAL if key not in indices}
    return Scores(statistics, indices, omitted, Estimates(size, estimated) if size and estimated else None)


def _sample_size(n_rows: int, width: int, options: Options) -> int | None:
    """Return how many rows are measured against all, or None for every pair. A large table gets fewer."""
    if options.exact or n_rows <= (_MAX_EXACT_IN_LEVEL if options.is_other_level else MAX_EXACT_ROWS):
        return None
    return min(max(_SAMPLE_WORK // (n_rows * width), _MIN_SAMPLE_SIZE), SAMPLE_SIZE)


def _why_unscorable(k: int, n_rows: int, exact: bool) -> Message | None:
    if k == 1:
        return Message("one_cluster", "They compare clusters, and there is only one.")
    if k == n_rows:
        return Message("no_pairs", "They need a cluster of two rows or more, and each of these has one.")
    if k > MAX_CLUSTERS and not exact:
        text = "They take long for over {n} clusters; set {--exact} to compute them."
        return Message("slow", text, n=MAX_CLUSTERS)
    return None


def _why_no_mean(metric: str) -> Message:
    if not METRICS[metric].has_mean:
        text = "They need the clusters' means, and the {name} metric has none."
        return Message("no_mean", text, name=metric)
    text = "They need means, and some rows' directions cancel out under the {name} metric."
    return Message("no_direction", text, name=metric)


def external_indices(truth: Column, labels: NDArray[np.intp]) -> dict[str, float]:
    """Return every external index, over the rows whose truth is known. Noise is one more cluster."""
    known = ~truth.missing
    return agreement(truth.as_text().codes[known], labels[known])


def agreement(classes: NDArray[np.integer], clusters: NDArray[np.intp]) -> dict[str, float]:
    from julei import metrics

    if not len(classes):
        return {}
    return {name: float(getattr(metrics, f"{name}_score")(classes, clusters)) for name in EXTERNAL}
