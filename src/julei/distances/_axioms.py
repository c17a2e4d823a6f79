"""Whether a matrix of dissimilarities is a metric."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.checks import check_non_negative, check_rows
from julei._backends.dask_input import refuse_dask
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import kernel
from julei._simd.memory import store
from julei._simd.packed import WIDTH, pack_rows, tile_feature
from julei._simd.vector import broadcast, minimum
from julei.distances._embeddings import MAX_EXPONENT, refuse_above
from julei.distances._schema import open_cells
from julei.tables.columns._categories import spellings_of
from julei.tables.columns._frames import cell_list, write_cell

# How far each entry in some columns of the matrix is from obeying an axiom: positive where it doesn't.
Excess = Callable[[slice], Floats]


@dataclass(frozen=True, repr=False)
class Axiom:
    """The verdict on one axiom, which is true if it holds.

    Attributes
    ----------
    holds : bool
    counterexample : tuple of int, or None
        The rows that break it by most: ``(i, j)``, or ``(i, via, j)`` for the triangle inequality.
    """

    holds: bool
    counterexample: tuple[int, ...] | None = None
    _reason: str = field(default="", compare=False)

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return "holds" if self.holds else f"fails: {self._reason}"


@dataclass(frozen=True, repr=False)
class Axioms:
    """The verdicts on the four axioms of a metric, which are true if all hold."""

    non_negativity: Axiom
    identity: Axiom
    symmetry: Axiom
    triangle: Axiom

    def __bool__(self) -> bool:
        return all(vars(self).values())

    def __repr__(self) -> str:
        return "\n".join(f"{name:<16}{axiom!r}" for name, axiom in vars(self).items())


def check_axioms(D: Any, X: Any = None, rtol: float = 1e-12, *, n_jobs: int | None = None) -> Axioms:
    """Check every pair and triple of a matrix against the axioms of a metric.

    Parameters
    ----------
    D : array or frame of shape (n_samples, n_samples)
        The dissimilarities.
    X : frame, array or list of rows, optional
        The rows that D compares. With them, equal rows belong at distance 0; without, all rows count as distinct.
    rtol : float, default=1e-12
        The error that counts as rounding, relative to the distances compared. An entry that is negative, or
        that should be 0, counts as 0 if it is within `rtol` times the greatest entry.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Returns
    -------
    Axioms
        `non_negativity`, `identity`, `symmetry` and `triangle`, each with `holds` and `counterexample`: None, or
        the rows that break it by most, ``(i, j)`` or for the triangle ``(i, via, j)``.

    See Also
    --------
    pairwise : The matrix of distances.

    Examples
    --------
    >>> from julei.distances import check_axioms, pairwise
    >>> axioms = check_axioms(pairwise([[0], [1], [3]], metric="sqeuclidean"))
    >>> axioms
    non_negativity  holds
    identity        holds
    symmetry        holds
    triangle        fails: D[0, 2] = 9 is more than D[0, 1] + D[1, 2] = 1 + 4
    >>> axioms.triangle.counterexample
    (0, 1, 2)
    """
    rtol, threads = check_non_negative("rtol", rtol), Threads(n_jobs)
    refuse_dask(D, "D")
    if len(shape := getattr(D, "shape", None) or np.shape(D)) != 2 or shape[0] != shape[1]:
        raise ValueError(
            f"D must be a square matrix of distances, as pairwise gives it; its shape is {shape}. "
            "scipy.spatial.distance.squareform unfolds a condensed one."
        )
    checked = check_rows(D, threads, name="D")
    refuse_above(checked, MAX_EXPONENT, "D")
    classes = np.arange(shape[0]) if X is None else _row_classes(X, shape[0])
    D = checked.X.astype(np.float64)
    for row, own in zip(D, classes, strict=True):  # restore the zeros that were rounded
        row[((row < 0) | (classes == own)) & (np.abs(row) <= rtol * checked.magnitude)] = 0
    matrix = _Matrix(D, rtol, threads)
    return Axioms(matrix.non_negativity(), matrix.identity(classes), matrix.symmetry(), matrix.triangle())


@dataclass(frozen=True)
class _Matrix:
    D: Floats
    rtol: float
    threads: Threads

    def non_negativity(self) -> Axiom:
        if (pair := self._worst(lambda part: -self.D[:, part])) is None:
            return Axiom(True)
        return Axiom(False, pair, f"{self._entry(*pair)} is negative")

    def identity(self, classes: Array) -> Axiom:
        def excess(part: slice) -> Floats:
            D, is_equal = self.D[:, part], classes[:, None] == classes[part]
            return np.where(is_equal, np.abs(D), np.where(D == 0, np.inf, 0))

        if (pair := self._worst(excess)) is None:
            return Axiom(True)
        i, j = pair
        between = "equal rows" if classes[i] == classes[j] else "distinct rows"
        between = "a row and itself" if i == j else between
        return Axiom(False, pair, f"{self._entry(i, j)}, between {between}")

    def symmetry(self) -> Axiom:
        def excess(part: slice) -> Floats:
            there, back = self.D[:, part], self.D[part].T
            return np.asarray(np.abs(there - back) - self.rtol * np.maximum(np.abs(there), np.abs(back)))

        if (pair := self._worst(excess)) is None:
            return Axiom(True)
        return Axiom(False, pair, f"{self._entry(*pair)}, but {self._entry(*pair[::-1])}")

    def triangle(self) -> Axiom:
        """Over three distinct rows; the other axioms cover the rest."""
        D = self.D
        is_symmetric = self._worst(lambda part: np.abs(D[:, part] - D[part].T)) is None

        def excess(part: slice) -> Floats:
            ends = np.arange(part.start, part.stop)
            lanes = np.arange(len(ends))
            last_legs = D[:, part].T.copy()
            last_legs[lanes, ends] = np.inf
            detours = np.empty((part.stop if is_symmetric else len(D), len(ends)))
            _fill_detours(D, pack_rows(last_legs, Threads(1)), detours)
            detours[ends, lanes] = np.inf
            direct = D[: len(detours), part]
            return np.asarray(direct - detours - self.rtol * np.abs(direct))

        if (pair := self._worst(excess)) is None:
            return Axiom(True)
        i, j = pair
        detours = D[i] + D[:, j]
        detours[[i, j]] = np.inf
        via = int(detours.argmin())
        legs = f"D[{i}, {via}] + D[{via}, {j}] = {_digits(D[i, via])} + {_digits(D[via, j])}"
        return Axiom(False, (i, via, j), f"{self._entry(i, j)} is more than {legs}")

    def _worst(self, excess: Excess) -> tuple[int, int] | None:
        """Return the entry of greatest positive excess, the first by rows on a tie."""

        def worst(columns: Block) -> tuple[float, int, int]:
            found = excess(slice(*columns))
            row, column = divmod(int(found.argmax()), found.shape[1])
            return -found[row, column], row, columns.start + column

        negated, row, column = min(self.threads.map(worst, split(len(self.D), WIDTH)))
        return (row, column) if negated < 0 else None

    def _entry(self, i: int, j: int) -> str:
        return f"D[{i}, {j}] = {_digits(self.D[i, j])}"


@kernel
def _fill_detours(D: Floats, last_legs: Floats, out: Floats) -> None:
    """Set `out[i, j]` to the least `D[i, via] + last_legs[0, via, j]` where via is not i."""
    for i in range(len(out)):
        shortest = broadcast(math.inf, WIDTH)
        for via in range(len(D)):
            if via != i:
                shortest = minimum(shortest, tile_feature(last_legs, 0, via) + D[i, via])
        store(out, (i, 0), shortest)


def _row_classes(X: Any, n_rows: int) -> Array:
    """Return a number for each row, equal where the rows are. A missing cell equals another."""
    columns = open_cells(X, "X").columns
    if len(columns[0]) != n_rows:
        raise ValueError(f"X has {len(columns[0])} rows and D has {n_rows}; pass the rows that D compares.")
    codes = [spellings_of(list(map(write_cell, cell_list(column)))).codes for column in columns]
    return np.unique(codes, axis=1, return_inverse=True)[1].reshape(-1)


def _digits(value: float) -> str:
    """All of them, since an axiom may fail in the twelfth."""
    return repr(float(value)).removesuffix(".0")
