"""Check labels of any hashable type, and turn them into integers."""

import math
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from julei._backends.arrays import Array
from julei._backends.dask_input import refuse_dask
from julei._messages import InputError

Labels = Sequence[Hashable] | ArrayLike


class Groups(NamedTuple):
    """Rows by label. Group g has the label `ids[g]` and the next `sizes[g]` rows of `order`, which ascend."""

    ids: Array  # sorted; labels that can't be compared are sorted by the name of their type first
    sizes: Array
    order: Array


def group_rows(labels: Labels, name: str) -> Groups:
    integers = as_integers(labels, name)
    if int(integers.max()) - int(integers.min()) < 2**16:
        integers = integers.astype(np.uint16)  # stays distinct, and is sorted in linear time
    order = np.argsort(integers, kind="stable")
    ordered = integers[order]
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    sizes = np.diff(starts, append=len(order))
    ids = labels_at(labels, order[starts])
    ranking = _ranking(ids)
    if (np.diff(ranking) < 0).any():
        starts, sizes = starts[ranking], sizes[ranking]
        order = order[np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(len(order))]
    return Groups(ids[ranking], sizes, order)


def united(id_lists: list[Array]) -> tuple[Array, list[Array]]:
    """Return the sorted labels of several lists, and the indices of each list's labels among them."""
    is_alike = len({ids.dtype for ids in id_lists}) == 1  # or NumPy might turn 1 beside "1" into text
    every = np.concatenate(id_lists) if is_alike else [label for ids in id_lists for label in ids]
    ids, sizes, order = group_rows(every, "labels")
    indices = np.empty(len(order), np.int64)
    indices[order] = np.repeat(np.arange(len(ids)), sizes)
    return ids, np.split(indices, np.cumsum([len(ids) for ids in id_lists[:-1]], dtype=int))


def labels_at(labels: Labels, rows: Array) -> Array:
    if not isinstance(labels, Sequence):
        return np.asarray(np.asarray(labels)[rows]).reshape(-1)
    chosen = np.fromiter((labels[row] for row in rows), object, len(rows))
    if len(set(map(type, chosen))) == 1 and np.isscalar(chosen[0]):
        typed = np.array(chosen.tolist())
        if typed.tolist() == chosen.tolist():  # not so for huge integers, or text that ends in NUL
            return typed
    return chosen


def _ranking(ids: Array) -> Array:
    try:
        return np.argsort(ids, kind="stable")
    except TypeError:
        keys = [
            ("", label) if isinstance(label, Real) else (type(label).__name__, str(label)) for label in ids
        ]
        return np.array(sorted(range(len(ids)), key=keys.__getitem__))


def as_integers(labels: Labels, name: str) -> Array:
    """Return an integer for each row, equal where the labels are equal. It may be the caller's own array."""
    refuse_dask(labels, name)
    if isinstance(labels, Sequence) and not isinstance(labels, str | bytes):
        integers = _from_objects(labels, name)  # not through NumPy, which would turn 1 beside "1" into text
    elif hasattr(labels, "__array__"):
        integers = _from_column(labels, name)
    else:
        raise ValueError(
            f"{name} must be a list, array or series with one label a row; got {type(labels).__name__}."
        )
    if len(integers) == 0:
        raise ValueError(f"{name} is empty; pass at least one label.")
    return integers


def _from_column(column: Any, name: str) -> Array:
    values = np.asarray(column)
    if values.shape[1:] == (1,):  # such as a frame of one column
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must have one label a row, but has shape {values.shape}; pass one column.")
    if hasattr(column, "is_null"):  # Polars and Arrow
        _refuse_missing(np.asarray(column.is_null()), name)
    if np.ma.is_masked(column):
        _refuse_missing(np.ma.getmaskarray(column), name)

    kind = values.dtype.kind
    if kind == "b":
        return values.astype(np.uint8)
    if kind in "iu":
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    if kind not in "fcmM":
        return _from_objects(values.tolist(), name)
    _refuse_missing(~np.isfinite(values), name)
    if kind == "f" and float(np.abs(values).max(initial=0)) < 2**53:
        whole = values.astype(np.int64)
        if np.array_equal(whole, values):  # spares the sort
            return whole
    return np.unique(values, return_inverse=True)[1]


def _from_objects(labels: Sequence[Any], name: str) -> Array:
    try:
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    except TypeError:
        for row, label in enumerate(labels):
            try:
                hash(label)
            except TypeError:
                text = (
                    "{name} has an unhashable {kind} in row {row:d}; "
                    "pass one label a row, such as a number, a string or a tuple."
                )
                raise InputError(text, name=name, kind=type(label).__name__, row=row) from None
        raise
    if any(map(_is_missing, numbers)):
        _refuse_missing(np.array([_is_missing(label) for label in labels]), name)
    return np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))


def _is_missing(label: Any) -> bool:
    if isinstance(label, tuple):
        return any(map(_is_missing, label))
    if isinstance(label, float | np.floating):
        return not math.isfinite(label)
    same = label == label  # False for NaT; pandas' NA answers with itself
    return same is not True and same is not np.True_


def _refuse_missing(missing: Array, name: str) -> None:
    if missing.any():
        text = (
            "{name} has a missing or infinite label (NaN, NaT, NA, null or inf) in row {row:d}; "
            "drop such rows, or give them a label."
        )
        raise InputError(text, name=name, row=int(missing.argmax()))
