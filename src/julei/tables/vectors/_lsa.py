"""Latent semantic analysis (Deerwester and others, 1990): TF-IDF, reduced to its leading singular vectors.

The terms are the runs of four letters within a word (McNamee and Mayfield, 2004). They match a word's other forms and
its misspellings in any language, with no stemmer. In Chinese they are the characters and their pairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._messages import InputError
from julei.tables.columns._columns import TextColumn
from julei.tables.vectors._terms import MIN_ROWS, count_terms, is_unspaced, n_grams

_N_AXES = 100
_MAX_TERMS = 20_000
_MIN_SINGULAR = 1e-6  # of the largest; the axes below it are rounding


@dataclass(frozen=True, eq=False)
class TermAxes:
    """Maps a text to a vector of length 1. Saved models hold these fields for good."""

    terms: list[str]  # sorted, since the order in which they came would spell out the first texts
    axes: Array  # a row for each term, times its inverse document frequency

    @property
    def width(self) -> int:
        return int(self.axes.shape[1])

    def apply(self, texts: Sequence[str]) -> Floats:
        """Return a vector for each text, or NaN if it has none of the terms."""
        counts, terms = count_terms(texts, _terms_of)
        own, known = np.intersect1d(np.array(terms, str), self.terms, True, return_indices=True)[1:]
        counts = counts[:, own].sorted_indices()  # so that a text's sum doesn't depend on the other texts
        counts.data = 1 + np.log(counts.data)
        vectors = counts @ self.axes[known].astype(np.float64)
        with np.errstate(invalid="ignore"):
            return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def fit_term_axes(column: TextColumn) -> TermAxes:
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.utils.extmath import randomized_svd

    counts, terms = count_terms(column.levels, _terms_of)
    counts = counts[column.codes[~column.missing]]
    kept = _commonest(counts, terms)
    if len(kept) < 2:
        text = "The texts of {column!r} share too few words to be compared; {--embed} compares their meaning."
        raise InputError(text, column=column.name)
    weighting = TfidfTransformer(sublinear_tf=True)
    X = weighting.fit_transform(counts[:, kept])
    # With as many axes as texts, each text's terms could be worked out from a saved model.
    n_axes = min(_N_AXES, len(kept), max(X.shape[0] // MIN_ROWS, 2))
    _, values, axes = randomized_svd(X, n_axes, n_iter=4, random_state=0)
    axes = axes[values > _MIN_SINGULAR * values[0]] * weighting.idf_
    return TermAxes([terms[index] for index in kept], np.ascontiguousarray(axes.T, np.float32))


def _terms_of(word: str) -> list[str]:
    return n_grams(word, (1, 2)) if is_unspaced(word) else n_grams(f" {word} ", [min(len(word) + 2, 4)])


def _commonest(counts: Any, terms: list[str]) -> list[int]:
    """Return the terms that most rows have, in their alphabetical order."""
    n_rows = np.bincount(counts.indices, minlength=len(terms))
    common = sorted(
        np.flatnonzero(n_rows >= MIN_ROWS).tolist(), key=lambda each: (-n_rows[each], terms[each])
    )
    return sorted(common[:_MAX_TERMS], key=terms.__getitem__)
