"""Describe the clusters of a table of which only a sample and some totals are at hand."""

from dataclasses import astuple, dataclass, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METHODS
from julei._messages import Message
from julei.analysis._cluster import Clustering, examined, in_order
from julei.analysis.diagnostics._naming import unnamed
from julei.analysis.diagnostics._summarize import summarize
from julei.analysis.fitting._assign import Assigner
from julei.analysis.fitting._methods import Fit
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._warnings import warnings_about_fit
from julei.report import AnalysisSummary, Estimates, Figures, NumberProfile, Profile, Statistics
from julei.tables import NOISE, Table

if TYPE_CHECKING:
    from julei.analysis.selection._automatic import Answer


class Totals(NamedTuple):
    """What is known of all rows."""

    n_rows: int
    n_encoded: int
    sizes: list[int]
    profile: dict[str, Profile]
    external: dict[str, float]
    warnings: list[Message]


@dataclass(frozen=True, eq=False)
class SampledClustering(Clustering):
    """A clustering whose points are only a sample, and which holds no labels for the table's rows.

    Its `model_labels` are indices among the clusters that the sample has, or `NOISE`.
    """

    of_sample: AnalysisSummary  # whose clusters are those, under their ids in the table

    @property
    def labels(self) -> NDArray[np.intp]:
        return np.empty(0, np.intp)

    def figures(self, earlier: Figures | None = None) -> Figures:
        from julei.analysis.diagnostics._figures import gather_figures

        # Without a method, there is no curve of DBSCAN's radii, which in a sample would be too long.
        figures = gather_figures(
            self.points,
            self.model_labels.astype(np.intp),
            replace(self.of_sample, method=None),
            model=self.assigner.model,
        )
        return replace(figures, named=[int(self.of_sample.cluster_ids[label]) for label in figures.named])


def describe_by_sample(
    sample: Table,
    points: TablePoints,
    labels: NDArray[np.intp],
    totals: Totals,
    found: Fit,
    assigner: Assigner,
    options: Options,
    answer: "Answer | None",
) -> SampledClustering:
    """Summarise the table. The labels are those of the sample's points, numbered as the table's clusters are."""
    present, k = np.unique(labels[labels != NOISE]), len(totals.sizes)
    point_labels = np.where(labels == NOISE, NOISE, np.searchsorted(present, labels))
    own = summarize(sample, points, point_labels, replace(options, exact=True))
    own = replace(own, cluster_ids=[str(cluster) for cluster in present])
    # Resampling a sample says nothing of DBSCAN, whose radius suits the density of all rows.
    is_examined = len(present) == k and not METHODS[options.method].spans_workers
    if is_examined:
        own = examined(own, points, point_labels, options, answer and in_order(answer, assigner, k))
    statistics = own.statistics and Statistics(
        *(_spread(each, present, k) for each in astuple(own.statistics))
    )
    keys = [
        "columns",
        "medians",
        "rules",
        *own.internal,
        *(field.name for field in fields(Statistics) if statistics),
    ]
    summary = replace(
        own,
        n_rows=totals.n_rows,
        parameters=found.parameters,
        n_clusters=k,
        other_levels=list(answer.other_levels if answer else ()),
        cluster_ids=[str(cluster) for cluster in range(k)],
        cluster_names=assigner.names,
        suggested_names=[
            name or unnamed(cluster)
            for cluster, name in enumerate(_spread(own.suggested_names or [], present, k))
        ],
        rules=_spread(own.rules or [], present, k),
        truth_profile=None,
        sizes=totals.sizes,
        n_noise=totals.n_encoded - sum(totals.sizes),
        n_left_out=totals.n_rows - totals.n_encoded,
        profile={
            name: _with_medians(each, own.profile[name], present) for name, each in totals.profile.items()
        },
        statistics=statistics,
        estimated=Estimates(len(sample), keys + ["stability"] * bool(own.stability)),
        external=totals.external,
    )
    warnings = [
        *totals.warnings,
        *found.warnings,
        *warnings_about_fit(summary, options),
        *(each.with_facts(in_sample=True) for each in own.warnings),
    ]
    if n_missed := k - len(present):
        text = (
            "The sample has no row of {count} {count:cluster|clusters}, "
            "so the internal indices leave {count:it|them} out."
        )
        warnings.append(Message("missed_clusters", text, count=n_missed))
    return SampledClustering(
        points, point_labels, assigner, replace(summary, warnings=warnings), iter(()), own
    )


def _with_medians(profile: Profile, sampled: Profile, present: NDArray[np.intp]) -> Profile:
    """Return a profile with the sample's medians, since medians don't add up over a table's chunks."""
    if not isinstance(profile, NumberProfile) or not isinstance(sampled, NumberProfile):
        return profile
    return replace(
        profile,
        medians=_spread(sampled.medians or [], present, len(profile.means)),
        overall_median=sampled.overall_median,
        noise_median=sampled.noise_median,
        is_skewed=sampled.is_skewed,
    )


def _spread(values: list[Any], present: NDArray[np.intp], k: int) -> list[Any]:
    return list(map(dict(zip(present.tolist(), values, strict=True)).get, range(k)))
