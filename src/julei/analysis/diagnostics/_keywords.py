"""Describe clusters of texts by the words that set each apart."""

import re
from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.report import TextProfile
from julei.report._text import shorten
from julei.tables import NOISE, TextColumn
from julei.tables.vectors._terms import MIN_ROWS, count_terms, is_unspaced, n_grams

_N_KEYWORDS, _N_TYPICAL = 8, 3
_MAX_WORD, _MAX_TEXT = 40, 300  # characters
_MIN_SURPRISE = 6.6  # the log-likelihood ratio that chance reaches once in a hundred times
_STEM = 4  # letters that the forms of a word begin with
# Chinese particles and pronouns, and hiragana.
_PARTICLES = re.compile("[的了吗呢吧啊呀我你您他她它们这那很是也都就还太怎么什\u3041-\u3096]+")
_CONTRACTIONS = {"don", "doesn", "didn", "isn", "aren", "wasn", "hasn", "haven", "couldn", "won", "ve", "ll"}
_ALSO_STOP_WORDS = {"does", "did", "doing", "just", "im", "dont", *_CONTRACTIONS}
# scikit-learn's list of stop words has these too.
_TOPICS = {
    "amount",
    "bill",
    "call",
    "computer",
    "detail",
    "empty",
    "fire",
    "interest",
    "name",
    "system",
    "top",
}


def profile_texts(points: TablePoints, labels: Array, options: Options) -> dict[str, TextProfile]:
    """Return the profile of each column of texts. It quotes some only where the options let single rows be shown."""
    found, shows_rows = {}, options.keep_rows or options.row_names is not None
    for encoder, block in points.encoding.blocks(points.matrix):
        if encoder.kind == "text":
            column = points.plans[encoder.position].column.as_text()
            typical = _typical(column, block, labels) if shows_rows else None
            found[column.name] = TextProfile(*find_keywords(column, labels, points.sample_weight), typical)
    return found


def find_keywords(
    column: TextColumn, labels: Array, weights: Floats | None
) -> tuple[list[list[str]], list[list[float]]]:
    """Return each cluster's keywords, and the share of its rows, by weight, that have each.

    They are ranked by the log-likelihood ratio (Dunning, 1993) of the rows that have them, in the cluster and outside.
    """
    from scipy import sparse
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    stop_words = (ENGLISH_STOP_WORDS | _ALSO_STOP_WORDS) - _TOPICS
    counts, terms = count_terms(column.levels, lambda word: [] if word in stop_words else _candidates(word))
    groups, codes = labels[~column.missing] - NOISE, column.codes[~column.missing]
    sizes = np.bincount(labels - NOISE)

    def tally(amounts: Floats) -> Any:
        members = sparse.csr_array(
            (amounts[~column.missing], (groups, codes)), (len(sizes), column.n_distinct)
        )
        return members @ counts.sign()

    table = tally(np.ones(len(labels)))
    weighted, whole = table if weights is None else tally(weights), np.bincount(labels - NOISE, weights)
    totals, keywords, shares = table.sum(axis=0), [], []
    for group, size in enumerate(sizes[1:], 1):
        span = slice(*table.indptr[group : group + 2])
        is_common = table.data[span] >= MIN_ROWS
        indices, inside = table.indices[span][is_common], table.data[span][is_common]
        scores = _surprise(inside, totals[indices], size, len(labels)) if size < len(labels) else inside
        telling = np.flatnonzero(scores >= _MIN_SURPRISE)
        ranked = sorted((-scores[at], -len(terms[indices[at]]), terms[indices[at]], at) for at in telling)
        chosen: dict[str, float] = {}
        for *_, term, at in ranked:
            if len(chosen) < _N_KEYWORDS and not any(_repeats(term, other) for other in chosen):
                chosen[term] = float(weighted[group, indices[at]] / whole[group])
        keywords.append(list(chosen))
        shares.append(list(chosen.values()))
    return keywords, shares


def _candidates(word: str) -> list[str]:
    """Return what may be keywords. Chinese has no spaces, so there they are runs of two to four characters."""
    if is_unspaced(word):
        return [term for part in _PARTICLES.split(word) for term in n_grams(part, (2, 3, 4))]
    return [word] if 1 < len(word) <= _MAX_WORD and not word.isdigit() else []


def _repeats(term: str, other: str) -> bool:
    """Return whether two terms are forms of one word, or overlapping parts of one phrase."""
    if is_unspaced(term):
        return not set(term).isdisjoint(other)
    stem = max(min(len(term), len(other)) - 1, _STEM)
    return term[:stem] == other[:stem] or f"{term}s" == other or f"{other}s" == term


def _surprise(inside: Floats, totals: Floats, size: int, n_rows: int) -> Floats:
    """Return the log-likelihood ratios, and 0 for the terms that are rarer in the cluster than outside."""
    from scipy.special import xlogy

    def log_likelihood(hits: Any, n: int) -> Any:
        return xlogy(hits, hits / n) + xlogy(n - hits, 1 - hits / n)

    apart = log_likelihood(inside, size) + log_likelihood(totals - inside, n_rows - size)
    return np.where(inside * n_rows > totals * size, 2 * (apart - log_likelihood(totals, n_rows)), 0)


def _typical(column: TextColumn, vectors: Array, labels: Array) -> list[list[str]]:
    """Return the different texts that are nearest to the mean of each cluster."""
    rows, found = np.flatnonzero(~column.missing), []
    rows = rows[np.argsort(labels[rows], kind="stable")]
    for own in np.split(rows, np.searchsorted(labels[rows], np.arange(labels.max() + 1)))[1:]:
        squares = np.square(vectors[own] - vectors[own].sum(axis=0) / max(len(own), 1)).sum(axis=1)
        codes = list(dict.fromkeys(column.codes[own[squares.argsort(kind="stable")]].tolist()))
        found.append(
            [shorten(" ".join(column.levels[code].split()), _MAX_TEXT) for code in codes[:_N_TYPICAL]]
        )
    return found
