"""Find the columns that are one measure over time or along a scale, such as years or wavelengths."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from julei.tables.columns._columns import NumberColumn
from julei.tables.columns._spelling import fold, is_date, natural_key

_MIN_COLUMNS = 6
_MAX_SPREAD_RATIO = 5  # of the widest column to the typical one
_MAX_ROUGHNESS = 0.2  # 1 less the correlation of neighbouring columns
_SAMPLE_ROWS, _SAMPLE_PAIRS = 500, 50

_NAMED_TIMES = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|"
    "nov(?:ember)?|dec(?:ember)?|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
)
_STEP = re.compile(rf"\d+(?:[.,]\d+)?|(?<![a-z])(?:{_NAMED_TIMES})(?![a-z])")
_TIME = re.compile(
    rf"(?<!\d)(?:1[89]|20)\d\d(?!\d)|\d:\d\d|\d[年月日时周]|(?<![a-z])(?:{_NAMED_TIMES})(?![a-z])|"
    r"(?<![a-z])(?:year|quarter|month|week|day|hour|minute)[ _.]?\d"
)


def find_series(columns: Iterable[NumberColumn]) -> Iterator[list[NumberColumn]]:
    """Yield the columns whose names differ only in a time, or in a number along which their values change smoothly.

    Genes, items and the axes of an embedding are numbered too, but their neighbours are no more alike than others.
    """
    alike: dict[str, list[NumberColumn]] = {}
    for column in columns:
        alike.setdefault(_STEP.sub("0", fold(column.name)), []).append(column)
    for group in alike.values():
        if len(group) >= _MIN_COLUMNS and (_are_times(group) or (_is_smooth(group) and _are_sorted(group))):
            yield group


def pooled(columns: Sequence[NumberColumn]) -> NumberColumn:
    """Return all the values of a series, column after column."""
    return NumberColumn(columns[0].name, np.concatenate([column.values for column in columns]))


def _are_times(columns: Sequence[NumberColumn]) -> bool:
    return all(_TIME.search(fold(column.name)) or is_date(column.name) for column in columns)


def _are_sorted(columns: Sequence[NumberColumn]) -> bool:
    keys = [natural_key(column.name) for column in columns]
    return sorted(keys) in (keys, keys[::-1])


def _is_smooth(columns: Sequence[NumberColumn]) -> bool:
    """Return whether sampled columns have like spreads, and each follows the next far better than a distant one."""
    n_columns, rows = len(columns), slice(None, None, 1 + len(columns[0].values) // _SAMPLE_ROWS)
    firsts = np.arange(0, n_columns - 1, 1 + n_columns // _SAMPLE_PAIRS)
    indices = np.array([firsts, firsts + 1, (firsts + n_columns // 2) % n_columns]).tolist()
    values = np.array([[columns[index].values[rows] for index in each] for each in indices])
    values /= max(columns[index].magnitude for each in indices for index in each)
    is_known = ~np.isnan(values)
    values -= np.nansum(values, axis=2, keepdims=True) / np.maximum(is_known.sum(axis=2, keepdims=True), 1)
    values[~is_known] = 0
    spreads = np.linalg.norm(values, axis=2)
    values /= np.where(spreads > 0, spreads, 1)[:, :, None]
    near, far = 1 - np.median((values[0] * values[1:]).sum(axis=2), axis=1)
    return bool(
        near < min(_MAX_ROUGHNESS, far / 2) and spreads.max() <= _MAX_SPREAD_RATIO * np.median(spreads)
    )
