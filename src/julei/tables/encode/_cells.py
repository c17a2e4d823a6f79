"""Encoded rows with one column for each category, for the methods that model categories and missing cells."""

import numpy as np

from julei._backends.arrays import Array
from julei.tables.encode._encoding import Encoding

_CATEGORICAL = ("one-hot", "code", "marker", "presence")


def categorical_positions(encoding: Encoding) -> list[int]:
    return [index for index, encoder in enumerate(encoding.encoders) if encoder.kind in _CATEGORICAL]


def ordinal_positions(encoding: Encoding) -> list[int]:
    encoders = enumerate(encoding.encoders)
    return [index for index, encoder in encoders if encoder.kind == "rank" or encoder.is_rating]


def index_categories(encoding: Encoding, matrix: Array) -> Array:
    """Return a column for each encoder: a category's index, NaN if it is missing or unseen, or the number as it is."""
    if not categorical_positions(encoding):
        return matrix
    cells = np.empty((len(matrix), len(encoding.encoders)), matrix.dtype)
    for column, (encoder, block) in zip(cells.T, encoding.blocks(matrix), strict=True):
        if encoder.levels is None or encoder.kind == "rank":
            column[:] = block[:, 0] != 0 if encoder.kind == "marker" else block[:, 0]
            continue
        n_levels = len(encoder.levels.names)
        n_levels += n_levels == 1 and encoder.missing_is_level  # in a column of ticks, a blank is an answer
        if encoder.kind == "one-hot":
            indices = np.where(block.any(axis=1), block.argmax(axis=1), np.nan)
        else:
            indices = block[:, 0]
        column[:] = np.where((indices >= 0) & (indices < n_levels), indices, np.nan)
    return cells
