"""Convert objects to a JSON document with arrays, and back. A type that JSON lacks is tagged with its kind."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from julei._backends.arrays import Array
from julei._messages import InputError, quote
from julei.storage._analyses import ANALYSES
from julei.storage._estimator import ESTIMATORS
from julei.storage._frames import FRAMES
from julei.storage._kind import Kind
from julei.storage._mixed import MIXED
from julei.storage._records import RECORDS
from julei.storage._values import VALUES

TAG = "$kind"

MODELS = {kind.cls: kind for kind in (*ESTIMATORS, *MIXED, *ANALYSES)}  # the classes that `save` takes
KINDS = {
    kind.name: kind for kind in (*MODELS.values(), *RECORDS, *VALUES, *FRAMES)
}  # every kind that a file can name

_OWN = MODELS | {kind.cls: kind for kind in RECORDS}  # matched exactly: a subclass may hold anything
_INHERITED = {kind.cls: kind for kind in (*VALUES, *FRAMES)}
_PLAIN = (str, int, bool, type(None))


class Packer:
    """Turns values into JSON, and collects their arrays. An array that occurs twice is stored once."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self._names: dict[int, str] = {}  # by the identity of an array, which `arrays` keeps alive

    def pack(self, value: Any, key: str = "the model") -> Any:
        """Return the value as JSON. `key` names the value, or what holds it, in an error."""
        if type(value) in _PLAIN or (type(value) is float and math.isfinite(value)):
            return value
        if isinstance(value, list):
            return [self.pack(item, key) for item in value]
        if isinstance(value, dict) and TAG not in value and all(type(name) is str for name in value):
            return {name: self.pack(item, name) for name, item in value.items()}
        if isinstance(value, np.ndarray) and not value.dtype.hasobject and not np.ma.isMaskedArray(value):
            name = self._names.setdefault(id(value), f"{len(self.arrays)}.npy")
            self.arrays[name] = value
            return {TAG: "array", "file": name}
        kind = _kind_of(value, key)
        return {TAG: kind.name} | {name: self.pack(item, key) for name, item in kind.split(value).items()}


def unpack(packed: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(packed, list):
        return [unpack(item, arrays) for item in packed]
    if not isinstance(packed, dict):
        return packed
    fields = {name: unpack(item, arrays) for name, item in packed.items() if name != TAG}
    if TAG not in packed:
        return fields
    if packed[TAG] == "array":
        return arrays[fields["file"]]
    if packed[TAG] not in KINDS:
        raise ValueError(f"it names the unknown kind {quote(str(packed[TAG]))}")
    return KINDS[packed[TAG]].join(**fields)


def _kind_of(value: Any, key: str) -> Kind:
    if type(value) in _OWN:
        return _OWN[type(value)]
    for cls in type(value).__mro__:
        if kind := _INHERITED.get(cls) or _INHERITED.get(
            f"{cls.__module__.partition('.')[0]}.{cls.__name__}"
        ):
            return kind
    if callable(value):
        text = "Can't save {key}: it is a function, and a file holds no code; set it to a name."
        raise InputError(text, key=key)
    text = (
        "Can't save {key}: it holds a value of the type {name}, which a file can't; use numbers, text, dates, lists or "
        "arrays."
    )
    raise InputError(text, key=key, name=type(value).__name__)
