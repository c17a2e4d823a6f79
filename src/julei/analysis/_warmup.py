"""Fill the kernel cache, by running each method on made-up tables of the common kinds.

A kernel is compiled for each type of input, and which kernels run depends on the rows' number and width.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from julei._backends.arrays import Array
from julei._catalog import CATALOG, METHODS, Method
from julei._compile.cache import cache_folder
from julei._messages import InputError
from julei._messages.progress import progress
from julei.analysis._analyze import analyze
from julei.analysis.diagnostics._scores import MAX_EXACT_ROWS
from julei.hierarchy import linkage

_K = 4
_FOR_MIXED_COLUMNS = "gower"
_NARROW, _WIDE, _LONG = (300, 3), (1200, 20), (MAX_EXACT_ROWS + 1, 8)
_LINKED = (4000, 20)  # enough rows for a linkage to draw a graph of them


def warm_up() -> Path:
    """Compile under a progress bar, and return the cache's folder."""
    folder = _writable_cache()
    steps = list(_steps())
    with progress("Compiling", len(steps), show=True) as advance, warnings.catch_warnings(action="ignore"):
        for step in steps:
            step()
            advance(1)
    return folder


def _writable_cache() -> Path:
    """Return the cache's folder. Other commands go on if it can't be written, but a warm-up would be wasted."""
    try:
        folder = cache_folder()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError) as error:  # RuntimeError: the user has no home folder
        text = "Can't keep compiled code ({error}); set JULEI_CACHE_DIR to a writable folder."
        raise InputError(text, error=str(error).removesuffix(".")) from error
    return folder


def _steps() -> Iterator[Callable[[], object]]:
    for shape in (_NARROW, _WIDE):
        X, y = _blobs(*shape)
        for method in CATALOG:
            yield from (partial(_run, method, X, y, each) for each in method.examples)
            if method.takes_float32:  # as the largest tables are encoded
                yield partial(_fit, method.load()(_K, random_state=0), X.astype(np.float32), y)
    yield partial(linkage, _blobs(*_LINKED)[0], "average")
    X, y = _blobs(*_NARROW)
    for method in (method for method in METHODS.values() if _FOR_MIXED_COLUMNS in method.metrics):
        yield from (
            partial(_run, method, X, y, each | {"metric": _FOR_MIXED_COLUMNS}) for each in method.examples
        )
    holes = np.where(np.eye(*X.shape), np.nan, X)
    for method in (method for method in METHODS.values() if method.takes_cells):
        yield partial(_run, method, holes, y, method.examples[0])
    yield partial(_cluster, X, y)
    yield partial(_cluster, *_blobs(*_LONG), method=next(iter(METHODS)), k=_K)
    tree = next(name for name, method in METHODS.items() if method.builds_tree)
    yield lambda: analyze(X, method=tree, k=_K).to_html()  # for which Matplotlib lists the fonts, once


def _run(method: Method, X: Array, y: Array, example: dict[str, Any]) -> None:
    if method.name:
        _cluster(X, y, method=method.name, **example)
    else:
        _fit(method.load()(**example), X, y)


def _cluster(X: Array, y: Array, **options: Any) -> None:
    table = {f"x{position}": column for position, column in enumerate(X.T)} | {"truth": y}
    analyze(table, truth="truth", **options).predict(table)


def _fit(model: Any, X: Array, y: Array) -> None:
    model.fit(X, y).predict(X)


def _blobs(n_rows: int, n_columns: int) -> tuple[Array, Array]:
    random, y = np.random.default_rng(0), np.arange(n_rows) % _K
    return 3 * random.normal(size=(_K, n_columns))[y] + random.normal(size=(n_rows, n_columns)), y
