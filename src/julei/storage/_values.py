"""The values of Python, NumPy and SciPy that JSON lacks: parameters, labels and categories may be any of them."""

import datetime
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array
from julei._messages import InputError
from julei.storage._kind import Fields, Kind

_SPARSE_FORMATS = ("csr", "csc", "coo", "bsr", "dia", "dok", "lil")
_REDUCTIONS = {name: getattr(np, name) for name in ("mean", "median", "sum", "min", "max")}


def _as_text(name: str, cls: type, write: Callable[[Any], str], read: Callable[[str], Any]) -> Kind:
    return Kind(name, cls, lambda value: {"text": write(value)}, lambda text: read(text))


def _as_items(cls: type) -> Kind:
    return Kind(cls.__name__, cls, lambda value: {"items": list(value)}, lambda items: cls(items))


def _as_attributes(cls: type, *names: str) -> Kind:
    def split(value: Any) -> Fields:
        return {name: getattr(value, name) for name in names}

    return Kind(cls.__name__, cls, split, lambda **fields: cls(*(fields[name] for name in names)))


def _split_scalar(scalar: Any) -> Fields:
    value = scalar.item()
    return {"dtype": scalar.dtype.str, "value": float(value) if isinstance(value, np.floating) else value}


def _split_objects(array: Array) -> Fields:
    return {"shape": list(array.shape), "items": array.reshape(-1).tolist()}


def _join_objects(shape: list[int], items: list[Any]) -> Array:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _split_sparse(matrix: Any) -> Fields:
    rows = matrix.tocsr()
    return {
        "format": matrix.format,
        "is_array": isinstance(matrix, sparse.sparray),
        "shape": list(matrix.shape),
        "data": rows.data,
        "indices": rows.indices,
        "indptr": rows.indptr,
    }


def _join_sparse(
    format: str, is_array: bool, shape: list[int], data: Array, indices: Array, indptr: Array
) -> Any:
    if format not in _SPARSE_FORMATS or {indices.dtype.kind, indptr.dtype.kind} != {"i"}:
        raise ValueError("a sparse matrix has an unknown format, or indices that aren't integers")
    matrix = (sparse.csr_array if is_array else sparse.csr_matrix)((data, indices, indptr), tuple(shape))
    matrix.check_format(full_check=True)
    if (indptr[1:] < indptr[:-1]).any():  # which SciPy misses if the last one is 0
        raise ValueError("a sparse matrix has rows of negative length")
    return matrix.asformat(format)


def _split_random(random: np.random.RandomState) -> Fields:
    state: Any = random.get_state(legacy=False)
    if state["bit_generator"] != "MT19937":
        text = "A RandomState over {state} can't be saved; use a number as the seed."
        raise InputError(text, state=state["bit_generator"])
    return {**state["state"], "gauss": state["gauss"] if state["has_gauss"] else None}


def _join_random(key: Array, pos: int, gauss: float | None) -> np.random.RandomState:
    if key.shape != (624,) or not 0 <= pos <= len(key):
        raise ValueError("a RandomState has an impossible state")
    random = np.random.RandomState(0)
    random.set_state(("MT19937", key, pos, int(gauss is not None), gauss or 0.0))
    return random


def _name_reduction(function: Any) -> str:
    if function not in _REDUCTIONS.values():
        text = "The function {name} can't be saved; use NumPy's mean, median, sum, min or max."
        raise InputError(text, name=function.__name__)
    return str(function.__name__)


VALUES = [
    _as_text("float", float, repr, float),
    _as_text("bytes", bytes, bytes.hex, bytes.fromhex),
    _as_text("decimal", Decimal, str, Decimal),
    _as_text("uuid", UUID, str, UUID),
    _as_text("date", datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    _as_text("time", datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    _as_text("datetime", datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    _as_text("reduction", type(np.mean), _name_reduction, _REDUCTIONS.__getitem__),
    _as_attributes(datetime.timedelta, "days", "seconds", "microseconds"),
    _as_attributes(range, "start", "stop", "step"),
    *map(_as_items, (tuple, set, frozenset)),
    Kind("dict", dict, lambda value: {"items": list(map(list, value.items()))}, lambda items: dict(items)),
    Kind("scalar", np.generic, _split_scalar, lambda dtype, value: np.array(value, dtype)[()]),
    Kind("objects", np.ndarray, _split_objects, _join_objects),
    Kind(
        "masked",
        np.ma.MaskedArray,
        lambda array: {"data": array.data, "mask": np.ma.getmaskarray(array)},
        lambda data, mask: np.ma.masked_array(data, mask),
    ),
    *(Kind("sparse", cls, _split_sparse, _join_sparse) for cls in (sparse.sparray, sparse.spmatrix)),
    Kind("RandomState", np.random.RandomState, _split_random, _join_random),
]
