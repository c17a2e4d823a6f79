"""Gather the spellings in a column of text into its levels."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei.tables._columns import MISSING, TextColumn
from julei.tables._errors import quote
from julei.tables._spelling import fold, is_missing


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


def text_column(name: str, spellings: Spellings, warnings: list[str]) -> TextColumn:
    """Return a column whose levels are in sorted order, each in its commonest spelling."""
    texts, keys = spellings.texts, list(map(fold, spellings.texts))
    by_count = np.argsort(-spellings.counts, kind="stable").tolist()
    order = sorted((index for index in by_count if not is_missing(keys[index])), key=keys.__getitem__)
    ranked = np.array(keys, object)[order]
    is_first = np.ones(len(order), bool)
    is_first[1:] = ranked[1:] != ranked[:-1]
    codes = np.full(len(texts), MISSING, np.int32)
    codes[order] = np.cumsum(is_first) - 1
    levels = list(map(str.strip, np.array(texts, object)[order][is_first]))
    for index in np.array(order, np.intp)[~is_first]:
        # A and a may well be two things, as alleles are.
        if len(keys[index]) <= 2 and texts[index].strip() != (level := levels[codes[index]]):
            warnings.append(f"In {quote(name)}, {quote(texts[index])} and {quote(level)} count as one.")
            break
    return TextColumn(name, codes[spellings.codes], levels)
