"""A summary as lines of text."""

import math
from collections.abc import Mapping

import numpy as np
from rich.cells import cell_len

from julei._backends.arrays import Array, Floats

_MAX_LINES = 30
_MAX_MEANS = 6
_DIGITS = 4


def draw_table(columns: Mapping[str, Array], means: Floats, names: list[str] | None) -> list[str]:
    """Return a line for each cluster, or for the first and the last ones. The first column is aligned left."""
    k, n_features = means.shape
    shown = np.arange(k) if k <= _MAX_LINES else np.r_[: _MAX_LINES // 3, k - _MAX_LINES // 3 : k]
    if names is None or len(names) != n_features:
        names = [str(feature) for feature in range(n_features)]
    (title, ids), *numbers = columns.items()
    table = [[title, *map(str, ids[shown])]]
    table += [[title, *_format(values[shown])] for title, values in numbers]
    table += [[f"mean {names[j]}", *_format(means[shown, j])] for j in range(min(n_features, _MAX_MEANS))]
    if n_features > _MAX_MEANS:
        table.append(["..."] * (1 + len(shown)))
    if len(shown) < k:
        for cells in table:
            cells.insert(1 + len(shown) // 2, "...")
    aligned = [_align(cells, left=j == 0) for j, cells in enumerate(table)]
    return ["  ".join(line) for line in zip(*aligned, strict=True)]


def _align(cells: list[str], *, left: bool) -> list[str]:
    width = max(map(cell_len, cells))
    gaps = (" " * (width - cell_len(cell)) for cell in cells)
    return [cell + gap if left else gap + cell for cell, gap in zip(cells, gaps, strict=True)]


def _format(values: Array) -> list[str]:
    """Give a column one notation, with enough digits to tell its values apart far from the origin too."""
    largest, span = float(np.abs(values).max()), float(np.ptp(values))
    if largest < 1e15 and (values == np.round(values)).all():
        return [str(int(value)) for value in values]
    first = math.floor(math.log10(largest))
    last = min(first - _DIGITS + 1, math.floor(math.log10(span)) - 1 if span > 1e-12 * largest else first)
    if -5 < first < 15:
        return [f"{value:z.{max(0, -last)}f}" for value in values]
    return [f"{value:.{first - last}e}" for value in values]
