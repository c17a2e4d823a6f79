"""The automatic answer: the method and the clusters, a verdict on them, and coarser and finer answers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from julei._catalog import METHODS
from julei._messages.progress import Advance
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._projection import Projection
from julei.analysis.fitting._prototypes import MIN_ROWS, summarize_clusters
from julei.analysis.selection._candidates import CandidateSearch
from julei.analysis.selection._families import Trial, central_method, family
from julei.analysis.selection._ranking import Entry, Ranking
from julei.analysis.selection._sample import count_distinct, sample_rows
from julei.analysis.selection._stability import FEW_RESAMPLES, N_RESAMPLES
from julei.analysis.selection._structure import MAX_JUDGED, judge_structure
from julei.report import STABLE, Search, Structure

_ROWS_EACH = 30  # of a sample, for each cluster that is asked for
_SEGMENTS = range(3, 9)
_MIN_SEGMENT = 0.03  # of the rows
_N_LOOKED_AT = 20  # runners-up that are searched for gaps, before the rows are called one cloud
_LEVEL_STEP = 1.5  # the least ratio between the numbers of clusters of two levels
_MIN_MERIT = 0.5  # of another level, as a share of the best


class Answer(NamedTuple):
    """A clustering of the sample, with what carries it to any rows."""

    options: Options
    parameters: dict[str, Any]
    model: Any  # a `NearestPrototype`, or a mixture; neither holds a single row
    stability: list[float] | None  # in the order of the model's labels
    structure: Structure | None  # None where no clusterings were compared
    search: Search | None
    other_levels: tuple[int, ...] = ()  # their numbers of clusters


def answers(points: TablePoints, options: Options, advance: Advance) -> Iterator[Answer]:
    """Yield the chosen answer, and then a coarser and a finer one where they exist."""
    low, high = options.k_range or (options.k or 2, options.k or MAX_JUDGED)
    sample = points.take(sample_rows(points, options.seed, min_rows=_ROWS_EACH * low))
    counts = range(
        max(low, 2), min(high, count_distinct(sample), len(sample.rows) // MIN_ROWS, MAX_JUDGED) + 1
    )
    if counts:
        candidates = CandidateSearch.of(points, sample, options, advance)
        if (ranking := candidates.rank(counts)).entries:
            yield from _ranked_answers(candidates, ranking, counts)
            return
    k = min(options.k or (low if options.k_range else 1), len(sample.rows))
    trial = family(sample, replace(options, method=central_method(options)))(k)
    labels = np.unique(trial.labels, return_inverse=True)[1]
    yield _answer(sample, replace(trial, labels=labels), None, None, None)


def _ranked_answers(candidates: CandidateSearch, ranking: Ranking, counts: range) -> Iterator[Answer]:
    sample, options, projection = candidates.sample, candidates.options, candidates.projection

    def structure_of(entry: Entry, others: list[Entry]) -> Structure:
        rivals = (each.trial.labels for each in others[:_N_LOOKED_AT])
        return judge_structure(sample, candidates.scorer.density, entry.trial.labels, rivals, options.seed)

    structure = structure_of(ranking.entries[0], ranking.entries[1:])
    if structure == "none" and options.k is None:
        wanted = counts if options.k_range else range(_SEGMENTS.start, min(_SEGMENTS.stop, counts.stop))
        if wanted and (segments := candidates.segments(wanted)).entries:
            ranking, projection = _with_stable_first(segments), candidates.plain
    search = ranking.report(len(sample.rows))
    levels = list(_other_levels(ranking.entries))
    chosen = _answer(sample, ranking.entries[0].trial, projection, structure, search)
    yield chosen._replace(other_levels=tuple(entry.candidate.n_clusters for entry in levels))
    for entry in levels:
        verdict = structure
        if structure != "none":
            verdict = "separate" if structure_of(entry, []) == "separate" else "overlapping"
        yield _answer(sample, entry.trial, projection, verdict, None, FEW_RESAMPLES)


def _with_stable_first(ranking: Ranking) -> Ranking:
    """Move up the best segments that are stable and of useful size, or else the steadiest."""

    useful = [
        each
        for each in ranking.entries
        if np.bincount(each.trial.labels, each.trial.points.sample_weight).min()
        >= _MIN_SEGMENT * len(each.trial.labels)
    ]
    chosen, best = ranking.entries[0], 0.0
    for entry in useful:
        if best < STABLE and (stability := min(entry.trial.resampling.stability() or [1])) > best:
            chosen, best = entry, stability
    return ranking.led_by(chosen)


def _other_levels(entries: list[Entry]) -> Iterator[Entry]:
    k, floor = entries[0].candidate.n_clusters, _MIN_MERIT * entries[0].merit
    good = sorted((entry for entry in entries if entry.merit >= floor > 0), key=lambda entry: -entry.merit)
    yield from [entry for entry in good if entry.candidate.n_clusters * _LEVEL_STEP <= k][:1]
    yield from [entry for entry in good if entry.candidate.n_clusters >= _LEVEL_STEP * k][:1]


def _answer(
    sample: TablePoints,
    trial: Trial,
    projection: Projection | None,
    structure: Structure | None,
    search: Search | None,
    n_resamples: int = N_RESAMPLES,
) -> Answer:
    model = trial.model
    if not (METHODS[trial.options.method].is_mixture and trial.points is sample):
        model = summarize_clusters(sample, trial.labels, projection, are_separate=structure == "separate")
    stability = trial.resampling.stability(n_resamples)
    return Answer(trial.options, trial.parameters, model, stability, structure, search)
