"""Choose the method and the number of clusters, where the user left them open."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._catalog import METHODS, with_role
from julei._messages import InputError, Message
from julei._messages.progress import Advance
from julei.analysis.fitting._methods import fit, settings_of
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection import _families
from julei.analysis.selection._evidence import RULE, weigh
from julei.analysis.selection._families import EVERY_K, Trial
from julei.analysis.selection._sample import density_of, sample_rows, take
from julei.report import Candidate, Search

MAX_JUDGED = 300  # clusters that were asked for; more get the central method
_PATIENCE = 5  # numbers of components that are tried after the best
_BIC_RULE = "The score is minus the Bayesian information criterion (BIC), for each row."


class Found(NamedTuple):
    options: Options
    search: Search | None  # None where there was nothing to compare
    warnings: list[Message]


class _Entry(NamedTuple):
    options: Options
    candidate: Candidate


def search(points: TablePoints, options: Options, advance: Advance) -> Found:
    """Return the options with the method and its settings filled in, for a fit to all the points."""
    is_auto = options.method == "auto"
    if is_auto and not (_families.has_shapes(points) and _families.affords_tree(points)):
        _families.check_wait(points, _families.central_method(options))  # which no tree can replace
    found = _search(points, options, advance)
    if is_auto:
        _families.check_wait(points, found.options.method)
    return found


def _search(points: TablePoints, options: Options, advance: Advance) -> Found:
    positions = sample_rows(points, options.seed)
    sample, is_auto = take(points, positions), options.method == "auto"
    plain = replace(options, method=_families.central_method(options)) if is_auto else options
    n_distinct = len({row.tobytes() for row in sample.matrix})
    max_k = min(max_clusters(len(positions)), n_distinct)
    if options.k is None and max_k < 2:
        return Found(replace(plain, k=1), None, [])
    if options.k is not None and not (
        1 < options.k < min(n_distinct, MAX_JUDGED) and _families.has_shapes(points)
    ):
        return Found(plain, None, [])
    if not is_auto and _has_likelihood(points, options.method):
        enter = cache(lambda k: _by_bic(sample, replace(options, k=k), advance))
        entries = _scan(enter, _while_gaining(enter, [1, *grid(max_k)]))
        entries = [entry for entry in entries if entry.candidate.score > -math.inf] or entries[:1]
        rule = _BIC_RULE
    else:
        entries, rule = list(_by_evidence(points, positions, options, max_k, advance)), RULE
    entries.sort(key=lambda entry: -entry.candidate.score)  # of equals, the simpler method stays first
    chosen = entries[0].options
    is_at_edge = options.k is None and chosen.k == max_k and 2 < max_k < n_distinct
    text = "The best number of clusters, {k}, is the largest that was tried; a larger {-k} may fit better."
    warning = Message("largest_k", text, k=max_k)
    tried = Search([entry.candidate for entry in entries], len(positions), rule)
    return Found(chosen, tried if len(entries) > 1 else None, [warning] * is_at_edge)


def _has_likelihood(points: TablePoints, name: str) -> bool:
    """Return whether a method models these columns. Categories are no Gaussians, so their BIC says nothing."""
    method = METHODS[name]
    return method.is_mixture and (_families.has_shapes(points) or hasattr(method.load()(), "categorical"))


def max_clusters(n_rows: int) -> int:
    """Return the square root of the number of rows, or a few more in a small table."""
    return min(max(math.isqrt(n_rows), EVERY_K), (n_rows + 1) // 2)


def grid(max_k: int) -> list[int]:
    """Return each small number of clusters, and then a fifth more each time."""
    counts = [2]
    while counts[-1] < max_k:
        counts.append(min(counts[-1] + 1 if counts[-1] < EVERY_K else round(counts[-1] * 1.2), max_k))
    return counts


def _scan(enter: Callable[[int], _Entry], counts: list[int]) -> list[_Entry]:
    """Try each count, and then halve the steps on both sides of the best until its neighbours have been tried."""
    entries: dict[int, _Entry] = {}
    while counts:
        entries = dict(sorted((entries | {k: enter(k) for k in counts}).items()))
        tried = list(entries)
        index = tried.index(max(tried, key=lambda k: entries[k].candidate.score))
        around = tried[max(index - 1, 0) : index + 2]
        counts = [(k + tried[index]) // 2 for k in around if abs(k - tried[index]) > 1]
    return list(entries.values())


def _while_gaining(enter: Callable[[int], _Entry], counts: list[int]) -> list[int]:
    """Return the first counts, up to a few after the best. Large mixtures are slow, and BIC falls steadily."""
    scores: list[float] = []
    for k in counts:
        scores.append(enter(k).candidate.score)
        if k >= EVERY_K and len(scores) > np.argmax(scores) + _PATIENCE:
            break
    return counts[: len(scores)]


def _by_evidence(
    points: TablePoints, positions: Array, options: Options, max_k: int, advance: Advance
) -> Iterator[_Entry]:
    density = density_of(take(points, positions))

    def judge(trial: Trial) -> _Entry:
        evidence, count = weigh(density, trial.labels), trial.options.k or len(np.unique(trial.labels))
        advance(1)
        shown = {"separation": evidence.separation, "compactness": evidence.compactness}
        return _Entry(
            trial.options, Candidate(trial.options.method, trial.parameters, count, evidence.score, shown)
        )

    def scan(method: str, counts: list[int]) -> list[_Entry]:
        family = _families.family(points, positions, replace(options, method=method))
        return _scan(lambda k: judge(family(k)), counts)

    counts, is_auto = grid(max_k) if options.k is None else [options.k], options.method == "auto"
    yield from (first := scan(_families.central_method(options) if is_auto else options.method, counts))
    if not (is_auto and _families.has_shapes(points)):
        return
    # A mixture is slow, and starts from k-means. So of the large counts it tries only the best of those.
    best = max(first, key=lambda entry: entry.candidate.score).candidate.n_clusters
    for method in with_role("mixture", options.metric):
        mixtures = _families.family(
            points, positions, replace(options, method=method, settings={"covariance": "full"})
        )
        for k in sorted({best, *(k for k in counts if k <= EVERY_K)}):
            if k <= _families.max_components(points, len(positions)):
                with suppress(InputError):  # values whose variance is out of range
                    yield judge(mixtures(k))
    if _families.affords_tree(points):
        for method in with_role("tree", options.metric):
            yield from scan(method, counts)
        yield from map(judge, _families.dense_trials(points, positions, options))


def _by_bic(sample: TablePoints, options: Options, advance: Advance) -> _Entry:
    found = fit(sample, options, is_trial=True)
    advance(1)
    score = -float(found.model._comparable_bic(sample.input_for(found.model))) / len(sample.matrix)
    chosen = {name: found.parameters[name] for name, value in settings_of(options).items() if value == "auto"}
    options = replace(options, settings={**options.settings, **chosen})
    return _Entry(options, Candidate(options.method, found.parameters, found.model.n_components, score, {}))
