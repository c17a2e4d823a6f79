"""Choose the number of clusters for the method that the user named."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from julei._catalog import METHODS
from julei._messages import Message
from julei._messages.progress import Advance
from julei.analysis.fitting._methods import with_choices
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._sizes import possible_counts
from julei.analysis.selection._counts import EVERY_K, grid, max_clusters, scan, while_gaining
from julei.analysis.selection._families import Family, family, has_shapes
from julei.analysis.selection._ranking import CandidateRanking
from julei.analysis.selection._sample import count_distinct, density_of, sample_rows, take
from julei.analysis.selection._score import RULE, Scorer
from julei.report import Search

_BIC_RULE = "The score is minus the Bayesian information criterion (BIC), for each row."


class Found(NamedTuple):
    options: Options
    search: Search | None  # None where there was nothing to compare
    warnings: list[Message]


def within_sizes(points: TablePoints, options: Options) -> Options:
    """Return the options with only those numbers of clusters that --min-size and --max-size allow."""
    counts = possible_counts(points, options)
    low, high = counts[0], counts[-1]
    if options.fewest_k is None:
        low = min(max(low, 2), high)
        high = min(high, max(low, max_clusters(len(points.rows))))
    return options.with_k(low) if low == high else replace(options, k_range=(low, high))


def choose_k(points: TablePoints, options: Options, advance: Advance) -> Found:
    """Return the options with k filled in, for a fit to all the points."""
    positions = sample_rows(points, options.seed)
    sample = take(points, positions)
    n_distinct = count_distinct(sample)
    low, high = options.k_range or (2, max_clusters(len(positions)))
    counts = range(low, min(high, n_distinct) + 1)
    if not counts or counts[-1] < 2:
        return Found(options.with_k(low if options.k_range else 1), None, [])
    trials = family(points, options, positions)
    method = METHODS[options.method]
    # Categories are no Gaussians, so only a method that models them has a likelihood for them.
    if method.is_mixture and (has_shapes(points) or hasattr(method.load()(), "categorical")):
        ranking = _by_bic(trials, grid(counts if options.k_range else range(1, counts.stop)), advance)
    else:
        ranking, scorer = (
            CandidateRanking(RULE, advance),
            Scorer(density_of(sample, options.seed), sample.sample_weight),
        )
        scan(lambda k: ranking.judge(trials(k), scorer), grid(counts))
    chosen = ranking.entries[0].trial.options
    is_at_edge = not options.k_range and chosen.k == high and 2 < high < n_distinct
    text = "The best number of clusters, {k}, is the largest that was tried; a larger {-k} may fit better."
    return Found(chosen, ranking.report(len(positions)), [Message("largest_k", text, k=high)] * is_at_edge)


def _by_bic(trials: Family, counts: list[int], advance: Advance) -> CandidateRanking:
    ranking = CandidateRanking(_BIC_RULE, advance)

    @cache
    def score(k: int) -> float:
        trial = trials(k)
        options, model = trial.options, trial.model
        bic = model._comparable_bic(trial.points.input_for(model), trial.points.sample_weight)
        value = -float(bic) / len(trial.labels)
        options = with_choices(options, trial.parameters)
        return ranking.add(replace(trial, options=options), value, {})

    scan(score, while_gaining(score, counts, EVERY_K, patience=4))
    entries = ranking.entries
    return replace(ranking, entries=[each for each in entries if each.merit > -math.inf] or entries[:1])
