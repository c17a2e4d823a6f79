"""Check `--steps` and `--init`, and put what a fit did in the table's terms."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._catalog import METHODS
from julei._messages import InputError, option
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.report._steps import Cells, Plane, Steps
from julei.tables import Table

MAX_ROWS = 200
MAX_COLUMNS = 20  # once encoded
MAX_CENTERS = 20


def check_steps(options: Options) -> Options:
    """Refuse a method that has no steps or no starting rows. Return the options with the k that those rows imply."""
    method = METHODS.get(options.method)
    for name, field in [("steps", "steps"), ("init", "fit_from")]:
        if getattr(options, name) and not getattr(method, field, ""):
            owners = [key for key, other in METHODS.items() if getattr(other, field)]
            raise InputError("{option} needs {--method:{owners}}.", option=option(name), owners=owners)
        if getattr(options, name) and options.weight is not None:
            raise InputError(
                "{option} follows a textbook, where each row counts once, so leave {--weight} out.",
                option=option(name),
            )
    if options.steps and options.bounds_sizes:
        raise InputError("{--steps} shows plain k-means, so leave {--min-size} and {--max-size} out.")
    if method is None or not options.init or "k" not in method.setting_names:
        return options
    if options.k_range or options.k not in (None, len(options.init)):
        text = "{--init} names {n_rows} {n_rows:row|rows}, one for each cluster, so leave {-k} out."
        raise InputError(text, n_rows=len(options.init))
    return replace(options, k=len(options.init))


def check_size(n_rows: int, n_columns: int = 0, n_centers: int = 0) -> None:
    if n_rows > MAX_ROWS:
        text = "{--steps} lists every row, so it takes up to {limit} rows, and the table has {size}."
        raise InputError(text, limit=MAX_ROWS, size=n_rows)
    if n_columns > MAX_COLUMNS:
        text = "{--steps} takes up to {limit} encoded columns, and the table has {size}; choose some with {--columns}."
        raise InputError(text, limit=MAX_COLUMNS, size=n_columns)
    if n_centers > MAX_CENTERS:
        raise InputError(
            "{--steps} shows up to {limit} centres, not {size}.", limit=MAX_CENTERS, size=n_centers
        )


@dataclass(frozen=True, eq=False)
class Tracer:
    """The points, with their data rows from 1. A *position* is an index among the points."""

    points: TablePoints
    numbers: Array

    @classmethod
    def of(cls, table: Table, points: TablePoints) -> "Tracer":
        return cls(points, table._in_file(points.rows) + 1)

    def positions(self, rows: Any) -> Array:
        """Return the positions of the rows that `--init` names."""
        for row in rows:
            if not 1 <= row <= self.numbers[-1]:
                text = "{--init} names row {row:d}, but the rows run from 1 to {last:d}."
                raise InputError(text, row=row, last=int(self.numbers[-1]))
            if row not in self.numbers:
                raise InputError("{--init} names row {row:d}, which is left out; choose another.", row=row)
        positions = np.searchsorted(self.numbers, rows)
        if len(repeats := np.setdiff1d(np.arange(len(rows)), self._first_copies(positions))):
            text = "In {--init}, row {row:d} equals an earlier one; choose rows that differ."
            raise InputError(text, row=rows[repeats[0]])
        return np.asarray(positions)

    def draw(self, count: int, seed: int, among: Array | None = None) -> Array:
        """Return the positions of `count` random rows that differ, or of as many as there are."""
        shuffled = np.random.default_rng(seed).permutation(
            np.arange(len(self.numbers)) if among is None else among
        )
        return np.sort(shuffled[self._first_copies(shuffled)[:count]])

    def _first_copies(self, positions: Array) -> Array:
        return np.sort(np.unique(self.points.matrix[positions], axis=0, return_index=True)[1])

    def rows(self, chosen: Any) -> list[int]:
        """Return the data rows of some positions, or of a mask."""
        return [int(number) for number in self.numbers[chosen]]

    def members(self, labels: Array, k: int) -> list[list[int]]:
        return [self.rows(labels == label) for label in range(k)]

    def cells(self, centers: Floats) -> list[Cells]:
        """Return each centre's values in the file's units, or its nearest categories."""
        with np.errstate(over="ignore"):
            columns = self.points.encoding.decode(centers)
        lists = [
            (each if each.dtype == object else np.nan_to_num(each)).tolist() for each in columns.values()
        ]
        return [dict(zip(columns, values, strict=True)) for values in zip(*lists, strict=True)]

    @cached_property
    def slopes(self) -> Floats | None:
        """The file's units in one encoded unit of each column, if all are numbers that were only scaled."""
        encoders = self.points.encoding.encoders
        if self._has_logarithms or any(encoder.kind != "number" for encoder in encoders):
            return None
        low, high = self.cells(np.repeat([[0.0], [1.0]], len(encoders), axis=1))
        return np.array([high[name] - low[name] for name in high], np.float64)

    @property
    def _has_logarithms(self) -> bool:
        return any(plan.coding == "logarithm" for plan in self.points.plans if plan.is_used)

    @cached_property
    def axes(self) -> Floats:
        """The two directions of the pictures: the columns themselves if there are no more, or else principal axes."""
        X = np.nan_to_num(self.points.matrix)
        if X.shape[1] <= 2:
            return np.eye(X.shape[1], 2)
        return np.linalg.svd(X - X.mean(axis=0))[2][:2].T

    def place(self, encoded: Floats) -> list[list[float]]:
        """Return the coordinates of encoded rows in the pictures."""
        return list((np.nan_to_num(encoded) @ self.axes).tolist())

    def steps(self, method: str, **fields: Any) -> Steps:
        points, X = self.points, np.nan_to_num(self.points.matrix)
        ranges = {}
        if X.shape[1] <= 2 and all(encoder.kind == "number" for encoder in points.encoding.encoders):
            low, high = self.cells(np.array([X.min(axis=0), X.max(axis=0)]))
            ranges = {name: [low[name], high[name]] for name in low}
        return Steps(
            method=method,
            is_scaled=points.encoding.scale != "none" and points.spec.takes_scale,
            has_logarithms=self._has_logarithms,
            plane=Plane(self.rows(slice(None)), self.place(X), ranges),
            **fields,
        )
