"""Split texts into words, and count the terms that are made of those."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import numpy as np

MIN_ROWS = 3  # that have a term before it is kept or shown, so that none gives a single row away

# Kana and Chinese characters.
_UNSPACED = "\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\U00020000-\U000323af"
# Marks that are not in \w.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0971-\u0dff\u0e31-\u0e3a\u0e47-\u0e4e"
_WORD = re.compile(f"[{_UNSPACED}]+|(?:[^\\W_{_UNSPACED}]|[{_MARKS}])+|[\U0001f300-\U0001faff]")
_PERSONAL = re.compile(r"(?<![\w.+-])[a-z\d._+-]+@[a-z\d.-]+|\d(?:[ -]?\d){4,}")  # addresses and long numbers
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match


def words_of(text: str) -> list[str]:
    """Return a text's words, in lower case. In Chinese and Japanese, each run of characters is one."""
    return _WORD.findall(_PERSONAL.sub(" ", unicodedata.normalize("NFKC", text).casefold()))


def is_unspaced(word: str) -> bool:
    return _IS_UNSPACED(word) is not None


def n_grams(word: str, sizes: Iterable[int]) -> list[str]:
    return [word[start : start + size] for size in sizes for start in range(len(word) - size + 1)]


def count_terms(texts: Iterable[str], terms_of: Callable[[str], list[str]]) -> tuple[Any, list[str]]:
    """Return a sparse matrix of each text's count of each term, and the terms. Each distinct word is split once."""
    by_word, words = _count(map(words_of, texts))
    by_term, terms = _count(map(terms_of, words))
    return by_word @ by_term, terms


def _count(lists: Iterable[list[str]]) -> tuple[Any, list[str]]:
    from scipy import sparse

    index_of: dict[str, int] = defaultdict(count().__next__)
    indices, ends = list[int](), [0]
    for items in lists:
        indices += map(index_of.__getitem__, items)
        ends.append(len(indices))
    shape = len(ends) - 1, len(index_of)
    return sparse.csr_array((np.ones(len(indices)), np.array(indices, np.intp), ends), shape), list(index_of)
