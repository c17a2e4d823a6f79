"""Gather the spellings in a column of text into its levels."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei._messages import Message
from julei.tables._columns import MISSING, TextColumn
from julei.tables._spelling import fold, is_missing

MAX_MERGED = 10_000  # spellings; a column with more holds no categories


class Spellings(NamedTuple):
    """Cell i is `texts[codes[i]]`, so that each distinct text is looked at once."""

    texts: list[str]
    codes: NDArray[np.int32]

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.texts))


def spellings_of(cells: Sequence[str]) -> Spellings:
    code_of: dict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    return Spellings(list(code_of), codes)


def text_column(name: str, spellings: Spellings, warnings: list[Message]) -> TextColumn:
    """Return a column whose levels are in sorted order, each in its commonest spelling; or else as written."""
    if len(spellings.texts) > MAX_MERGED:
        return _as_written(name, spellings)
    texts, keys = [text.strip() for text in spellings.texts], list(map(fold, spellings.texts))
    commonest: dict[str, str] = {}
    for index in np.argsort(-spellings.counts, kind="stable").tolist():
        if not is_missing(keys[index]):
            commonest.setdefault(keys[index], texts[index])
    for text, key in zip(texts, keys, strict=True):
        if (
            len(key) <= 2 and commonest.get(key, text) != text
        ):  # A and a may well be two things, as alleles are
            text = "In {columns!r}, spellings that differ only in case count as one[: {cells!r}]."
            warnings.append(Message("merged_spellings", text, columns=[name], cells=[key, commonest[key]]))
            break
    code_of = {key: code for code, key in enumerate(sorted(commonest))}
    codes = np.array([code_of.get(key, MISSING) for key in keys], np.int32)
    return TextColumn(name, codes[spellings.codes], [commonest[key] for key in code_of])


def _as_written(name: str, spellings: Spellings) -> TextColumn:
    """Return a column of ids or of prose, in which letter case tells cells apart."""
    texts, codes = spellings
    if (stripped := list(map(str.strip, texts))) != texts:
        texts, merged = spellings_of(stripped)
        codes = merged[codes]
    is_level = ~np.fromiter(map(is_missing, map(str.lower, texts)), bool, len(texts))
    places = np.where(is_level, np.cumsum(is_level, dtype=np.int32) - 1, MISSING)
    return TextColumn(name, places[codes], list(compress(texts, is_level.tolist())))
