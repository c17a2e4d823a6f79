"""The backend interface: checked and weighted rows, wherever they are, and each backend's implementation of a job."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.checks import Checked, check_rows, scaled_weights
from julei._backends.dask_input import is_dask
from julei._backends.threads import Threads

Result = TypeVar("Result")


def backend_of(*inputs: Any) -> str:
    """Return the backend that holds a call's inputs. Nothing else chooses a backend by an input's type."""
    return "dask" if any(map(is_dask, inputs)) else "threads"


class Implementations(Generic[Result]):
    """The function that does one job on each backend.

    One that is given as "module:name" is imported when first looked up, so a backend's library can be optional.
    """

    def __init__(self, **by_backend: Callable[..., Result] | str) -> None:
        self._by_backend = by_backend

    def __getitem__(self, backend: str) -> Callable[..., Result]:
        if (function := self._by_backend.get(backend)) is None:
            raise ValueError(f"This doesn't run on the backend {backend!r}. Load the data into memory first.")
        return resolve_name(function) if isinstance(function, str) else function


@dataclass
class Chunk:
    """Consecutive rows of a dataset, as a task sees them."""

    X: Array
    start: int  # the number of its first row
    beside: Any  # what the backend holds next to these rows: a cache, or the same rows of another array
    _weights: Any
    _exponent: int

    @cached_property
    def weights(self) -> Floats:
        weights = np.full(len(self.X), np.asarray(self._weights, np.float64))
        return np.ldexp(weights, -self._exponent, out=weights)  # type: ignore[no-any-return]


Task = Callable[[Chunk], Result]
Combine = Callable[[Result, Result], Result]


class Dataset(Protocol):
    """Checked and weighted rows, which stay on their backend."""

    backend: str
    X: Any  # all rows, in the backend's own type
    checked: Checked  # the rows in this process, which are at least the first, and the magnitude of all
    exponent: int  # The weights are divided by 2 ** exponent, which brings the greatest near 1.
    n_present: int  # the number of rows with a positive weight

    def reduce(self, task: Task[Result], combine: Combine[Result]) -> Result:
        """Run a task on each chunk, and combine the results in an order that the chunks alone fix."""


class MemoryDataset:
    """The `Dataset` of the backend "threads". Its rows are in this process, and are one chunk."""

    backend = "threads"

    def __init__(self, X: Any, sample_weight: Any, threads: Threads, **rules: Any) -> None:
        self.checked = check_rows(X, threads, **rules)
        self.X = self.checked.X
        self.weights, self.exponent = scaled_weights(sample_weight, self.X.shape[0])
        self.n_present = int(np.count_nonzero(self.weights))

    def reduce(self, task: Task[Result], combine: Combine[Result]) -> Result:
        return task(Chunk(self.X, 0, None, self.weights, 0))


_DATASETS = Implementations[Dataset](threads=MemoryDataset, dask="julei._backends.dask_dataset:DaskDataset")


def open_dataset(X: Any, sample_weight: Any, threads: Threads, **rules: Any) -> Dataset:
    """Check rows and their weights where they are. `rules` are the keywords of `check_rows`."""
    return _DATASETS[backend_of(X)](X, sample_weight, threads, **rules)
