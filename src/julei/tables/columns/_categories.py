"""Gather the spellings in a column of text into its levels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei._messages import Message
from julei.tables.columns._columns import MISSING, TextColumn
from julei.tables.columns._spelling import TOTAL, fold, is_missing

MAX_MERGED = 10_000  # spellings; a column with more holds no categories

_GENOTYPE = re.compile(r"(?:([a-z])/?\1 ?)+", re.IGNORECASE)  # such as Aa or AaBb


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
    written = _merged(name, spellings, keep_case=True)
    variants: dict[str, list[str]] = {}
    for level in written.levels:
        variants.setdefault(fold(level), []).append(level)
    if not (groups := [group for group in variants.values() if len(group) > 1]):
        return written
    if telling := next(filter(_has_telling_case, groups), None):
        text = "In {columns!r}, letter case tells categories apart[, as in {cells!r}]; spell alike any that are one."
        warnings.append(Message("cased_categories", text, columns=[name], cells=telling))
        return written
    if short := next((group for group in groups if len(group[0]) <= 2), None):
        text = "In {columns!r}, spellings that differ only in case count as one[: {cells!r}]."
        warnings.append(Message("merged_spellings", text, columns=[name], cells=short))
    return replace(_merged(name, spellings, keep_case=False), written=written)


def total_warnings(column: TextColumn) -> list[Message]:
    """Return a warning if a few rows are labelled as totals, though their numbers don't show it."""
    if column.n_distinct > MAX_MERGED:
        return []
    labels = {code: level for code, level in enumerate(column.levels) if TOTAL.fullmatch(fold(level))}
    if not labels or 2 * np.isin(column.codes, list(labels)).sum() > np.count_nonzero(~column.missing):
        return []
    text = "In {columns!r}, rows labelled as totals[ ({cells!r})] are clustered too; remove any that sum up others."
    return [Message("subtotals", text, columns=[column.name], cells=list(labels.values()))]


def _has_telling_case(variants: list[str]) -> bool:
    """Return whether spellings differ in case as codes do, and not as one word does when it is typed carelessly."""
    n_irregular = sum(x not in (x.lower(), x.upper(), x.title(), x.capitalize()) for x in variants)
    return n_irregular > 1 or bool(_GENOTYPE.fullmatch(variants[0]))


def _merged(name: str, spellings: Spellings, *, keep_case: bool) -> TextColumn:
    keys = [fold(text, keep_case=keep_case) for text in spellings.texts]
    commonest: dict[str, str] = {}
    for index in np.argsort(-spellings.counts, kind="stable").tolist():
        if not is_missing(keys[index].casefold()):
            commonest.setdefault(keys[index], spellings.texts[index].strip())
    code_of = {key: code for code, key in enumerate(sorted(commonest, key=lambda key: (key.casefold(), key)))}
    codes = np.array([code_of.get(key, MISSING) for key in keys], np.int32)
    return TextColumn(name, codes[spellings.codes], [commonest[key] for key in code_of])


def _as_written(name: str, spellings: Spellings) -> TextColumn:
    """Return a column of ids or of prose, in which letter case tells cells apart."""
    texts, codes = spellings
    if (stripped := list(map(str.strip, texts))) != texts:
        texts, merged = spellings_of(stripped)
        codes = merged[codes]
    is_level = ~np.fromiter(map(is_missing, map(str.lower, texts)), bool, len(texts))
    indices = np.where(is_level, np.cumsum(is_level, dtype=np.int32) - 1, MISSING)
    return TextColumn(name, indices[codes], list(compress(texts, is_level.tolist())))
