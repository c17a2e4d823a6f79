"""Check a classifier's labels, which may have any type, and number their classes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import column_or_1d

from julei._backends.arrays import Array
from julei._backends.dask_input import refuse_dask
from julei._backends.labels import group_rows


class ClassLabels(NamedTuple):
    """Item i has the label `classes[indices[i]]`. The classes are distinct and sorted."""

    classes: Array
    indices: Array  # int32

    @classmethod
    def of(cls, labels: Any, name: str) -> "ClassLabels":
        groups = group_rows(labels, name)
        indices = np.empty(len(groups.order), np.int32)
        indices[groups.order] = np.repeat(np.arange(len(groups.ids), dtype=np.int32), groups.sizes)
        return cls(groups.ids, indices)

    def among(self, classes: Array) -> "ClassLabels":
        """Renumber the labels as indices into `classes`. A label that is not among them gets -1."""
        index_of = {label: index for index, label in enumerate(classes)}
        numbers = np.array([index_of.get(label, -1) for label in self.classes], np.int32)
        return ClassLabels(classes, numbers[self.indices])

    def name(self, item: int) -> str:
        """Return an item's label as a message shows it."""
        return repr(self.classes[self.indices[[item]]].tolist()[0])


def check_targets(y: Any, n_rows: int, classes: Any = None) -> ClassLabels:
    """Check that y has a class for each row. If `classes` is given, every label must be in it."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None. Give the classes.")
    refuse_dask(y, "y")
    is_nested = isinstance(y, Sequence) and len(y) and isinstance(y[0], list) and len(y[0]) == 1
    if is_nested or (hasattr(y, "__array__") and np.asarray(y).shape[1:] == (1,)):
        y = column_or_1d(y, warn=True)
    targets = ClassLabels.of(y, "y")
    if len(targets.indices) != n_rows:
        raise ValueError(f"y has {len(targets.indices)} labels and X has {n_rows} rows; give one a row.")
    is_fractional = [isinstance(label, float | np.floating) and label % 1 != 0 for label in targets.classes]
    if any(is_fractional):
        row = int(np.array(is_fractional)[targets.indices].argmax())
        raise ValueError(
            f"Unknown label type: continuous. y is {targets.name(row)} in row {row}, like a measurement. "
            "Cut it into classes, or pass the labels as text."
        )
    if classes is None:
        return targets
    declared = targets.among(ClassLabels.of(classes, "classes").classes)
    if declared.indices[row := int(declared.indices.argmin())] < 0:
        raise ValueError(f"y is {targets.name(row)} in row {row}, which classes lacks; list every class.")
    return declared


def check_two_classes(targets: ClassLabels) -> ClassLabels:
    if len(targets.classes) < 2:
        raise ValueError(f"y holds only one class, {targets.name(0)}; a classifier needs at least two.")
    return targets


def united(classes: Array, others: Array) -> Array:
    """Return the sorted classes that are in either array."""
    known = set(classes)
    others = others[[label not in known for label in others]]
    if not len(others):
        return classes
    is_mixed = classes.dtype.kind != others.dtype.kind  # NumPy would turn 1 beside "1" into text
    return group_rows(np.concatenate([classes, others], dtype=object if is_mixed else None), "y").ids
