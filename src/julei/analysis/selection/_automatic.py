"""The automatic answer: the method and the clusters, a verdict on them, and coarser and finer answers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from julei._catalog import METHODS
from julei._messages.progress import Advance
from julei.analysis.fitting._assign import predict_points
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._prototypes import MIN_ROWS, summarize_clusters
from julei.analysis.selection._candidates import CandidateSearch
from julei.analysis.selection._families import central_method, family
from julei.analysis.selection._ranking import CandidateRanking, Entry
from julei.analysis.selection._sample import count_distinct, sample_rows
from julei.analysis.selection._stability import FEW_RESAMPLES, N_RESAMPLES
from julei.analysis.selection._structure import MAX_JUDGED, are_separate, judge_structure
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


class _Summarized(NamedTuple):
    entry: Entry
    model: Any
    is_separate: bool

    @property
    def structure(self) -> Structure:
        """The verdict, where the rows are known to have groups."""
        return "separate" if self.is_separate else "overlapping"


def answers(points: TablePoints, options: Options, advance: Advance) -> Iterator[Answer]:
    """Yield the chosen answer, and then a coarser and a finer one where they exist."""
    low, high = options.k_range or (options.k or 2, options.k or MAX_JUDGED)
    sample = points.take(sample_rows(points, options.seed, min_rows=_ROWS_EACH * low))
    counts = range(
        max(low, 2), min(high, count_distinct(sample), len(sample.rows) // MIN_ROWS, MAX_JUDGED) + 1
    )
    if counts:
        candidates = CandidateSearch.of(points, sample, options, advance)
        ranking = candidates.rank(counts)
        if best := _first_summarized(candidates, ranking.entries, are_segments=False):
            yield from _ranked_answers(candidates, ranking, best, counts)
            return
    k = min(options.k or (low if options.k_range else 1), len(sample.rows))
    trial = family(sample, replace(options, method=central_method(options)))(k)
    trial = replace(trial, labels=np.unique(trial.labels, return_inverse=True)[1])
    model = summarize_clusters(sample, trial.labels, None, are_separate=False)
    yield Answer(trial.options, trial.parameters, model, trial.resampling.stability(), None, None)


def _ranked_answers(
    candidates: CandidateSearch, ranking: CandidateRanking, best: _Summarized, counts: range
) -> Iterator[Answer]:
    sample, options, are_segments = candidates.sample, candidates.options, False
    ranking = ranking.led_by(best.entry)
    labels, *rivals = (each.trial.labels for each in ranking.entries[: 1 + _N_LOOKED_AT])
    structure = judge_structure(sample, candidates.scorer.density, labels, rivals, options.seed)
    wanted = (
        counts if options.k or options.k_range else range(_SEGMENTS.start, min(_SEGMENTS.stop, counts.stop))
    )
    if structure == "none" and wanted:
        segments = candidates.segments(wanted)
        if found := _first_summarized(candidates, _stable_first(segments.entries), are_segments=True):
            ranking, best, are_segments = segments.led_by(found.entry), found, True
    if structure != "none" and (
        found := _first_summarized(candidates, ranking.steadier(), are_segments=False)
    ):
        ranking, best, structure = ranking.led_by(found.entry), found, found.structure
    levels = [
        level
        for entries in _coarser_and_finer(ranking.entries)
        if (level := _first_summarized(candidates, entries, are_segments=are_segments))
    ]
    chosen = _answer(best, structure, ranking.report(len(sample.rows)), N_RESAMPLES)
    yield chosen._replace(other_levels=tuple(level.entry.candidate.n_clusters for level in levels))
    for level in levels:
        yield _answer(level, "none" if structure == "none" else level.structure, None, FEW_RESAMPLES)


def _first_summarized(
    candidates: CandidateSearch, entries: Iterable[Entry], *, are_segments: bool
) -> _Summarized | None:
    """Return the first entry that still has `MIN_ROWS` rows in each cluster when its summary labels the sample.

    A summary can't part equal rows, or follow a border row by row. What is left of a cluster could give a row away.
    """
    sample, projection = candidates.sample, candidates.plain if are_segments else candidates.projection
    for entry in entries:
        trial, model = entry.trial, entry.trial.model
        is_separate = not are_segments and are_separate(candidates.scorer.density, trial.labels)
        if not (METHODS[trial.options.method].is_mixture and trial.points is sample):
            model = summarize_clusters(sample, trial.labels, projection, are_separate=is_separate)
        if np.bincount(predict_points(model, sample), minlength=model.n_clusters_).min() >= MIN_ROWS:
            return _Summarized(entry, model, is_separate)
    return None


def _stable_first(entries: list[Entry]) -> list[Entry]:
    """Move up the best segments that are stable and of useful size, or else the steadiest."""
    useful = [
        each
        for each in entries
        if np.bincount(each.trial.labels, each.trial.points.sample_weight).min()
        >= _MIN_SEGMENT * len(each.trial.labels)
    ]
    chosen, best = None, 0.0
    for entry in useful:
        if best < STABLE and (stability := min(entry.trial.resampling.stability() or [1])) > best:
            chosen, best = entry, stability
    return sorted(entries, key=lambda entry: entry is not chosen)


def _coarser_and_finer(entries: list[Entry]) -> Iterator[list[Entry]]:
    """Yield the entries that could be a coarser level than the first, the best first; and then those for a finer."""
    k, floor = entries[0].candidate.n_clusters, _MIN_MERIT * entries[0].merit
    good = sorted((entry for entry in entries if entry.merit >= floor > 0), key=lambda entry: -entry.merit)
    yield [entry for entry in good if entry.candidate.n_clusters * _LEVEL_STEP <= k]
    yield [entry for entry in good if entry.candidate.n_clusters >= _LEVEL_STEP * k]


def _answer(found: _Summarized, structure: Structure, search: Search | None, n_resamples: int) -> Answer:
    trial = found.entry.trial
    stability = trial.resampling.stability(n_resamples)
    return Answer(trial.options, trial.parameters, found.model, stability, structure, search)
