"""Checks of a matrix of distances."""

import numpy as np

from julei._backends.arrays import Array
from julei._backends.checks import Checked
from julei._backends.threads import Block, Threads, split
from julei._messages import warn
from julei.distances._embeddings import MAX_EXPONENT, refuse_above

_SIDE = 256


def _rounding(matrix: Checked) -> float:
    """Return the error that another library's entries may carry: distances from dot products keep half their digits."""
    return float(4 * np.sqrt(np.finfo(matrix.X.dtype).eps) * matrix.magnitude)


def check_entries(matrix: Checked) -> None:
    refuse_above(matrix, MAX_EXPONENT, "X")
    D = matrix.X
    if D.min() < -_rounding(matrix):
        row, column = np.unravel_index(D.argmin(), D.shape)
        raise ValueError(
            f"Negative values in data: the precomputed distance in row {row}, column {column} is "
            f"{D[row, column]:g}. Pass dissimilarities, which are at least 0."
        )


def check_square(matrix: Checked, threads: Threads, *, directed: bool) -> bool:
    """Return whether a matrix is symmetric exactly. Unless `directed`, it must be so to rounding."""
    D = matrix.X
    if D.shape[0] != D.shape[1]:
        raise ValueError(f"A precomputed X must be a square matrix of distances; its shape is {D.shape}.")
    check_entries(matrix)
    if D.diagonal().max() > _rounding(matrix):
        row = D.diagonal().argmax()
        raise ValueError(
            f"The precomputed matrix has {D[row, row]:g} on its diagonal, in row {row}; a row is at distance 0 "
            "from itself. Turn similarities into distances first."
        )
    gap, row, column = _asymmetry(D, threads)
    if gap > _rounding(matrix) and not directed:
        raise ValueError(
            f"The precomputed matrix is not symmetric: row {row}, column {column} holds {D[row, column]:g}, and "
            f"the reverse {D[column, row]:g}. Pass (X + X.T) / 2, say."
        )
    return gap == 0


def _asymmetry(D: Array, threads: Threads) -> tuple[float, int, int]:
    """Return the greatest difference between an entry and its mirror image, and where it is."""

    def worst(rows: Block) -> tuple[float, int, int]:
        found = (0.0, 0, 0)
        for start in range(rows.start, len(D), _SIDE):
            across, down = slice(start, start + _SIDE), slice(*rows)
            gaps = np.abs(D[down, across] - D[across, down].T)
            row, column = divmod(int(gaps.argmax()), gaps.shape[1])
            found = max(found, (float(gaps[row, column]), rows.start + row, start + column))
        return found

    return max(threads.map(worst, split(len(D), _SIDE)))


class DistanceMatrixWarning(UserWarning):
    """X looks like a matrix of distances, but is being read as rows of coordinates."""


def warn_if_distances(rows: Checked, threads: Threads, advice: str = "pass metric='precomputed'") -> None:
    """Warn where rows look like a matrix of distances."""
    X = rows.X
    if not isinstance(X, np.ndarray) or not 2 < X.shape[0] == X.shape[1]:
        return
    zero = _rounding(rows)
    if np.abs(X.diagonal()).max() < zero and X.min() > -zero and _asymmetry(X, threads)[0] <= zero:
        message = (
            "X is square and symmetric with a zero diagonal, and is being read as rows of coordinates. "
            f"If it holds distances, {advice}."
        )
        warn(DistanceMatrixWarning(message))
