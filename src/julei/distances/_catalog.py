"""The metrics that have names."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.checks import Checked, check_numbers
from julei._messages.numerals import as_float
from julei.distances._embeddings import (
    MAX_EXPONENT,
    Chosen,
    Directions,
    Embedding,
    Globe,
    Proportions,
    Scaled,
)
from julei.distances._metric import Metric
from julei.distances._whitening import whitening
from julei.distances.kernels import _ratio
from julei.distances.kernels._columnwise import CHEBYSHEV, GOWER, JACCARD, MANHATTAN, MINKOWSKI, Columnwise
from julei.distances.kernels._euclidean import ARC, ROOT, SQUARE, Euclidean

_ALIASES = {
    "euclidean": "l2 euclid eu e",
    "sqeuclidean": "sqeuclid sqe",
    "manhattan": "l1 cityblock cblock cb c",
    "chebyshev": "infinity chebychev cheby cheb ch",
    "minkowski": "pnorm mi m p",
    "cosine": "cos",
    "correlation": "co",
    "mahalanobis": "mahal mah",
    "haversine": "",
    "hamming": "matching hamm ha h",
    "jaccard": "jacc ja j",
    "seuclidean": "se s",
    "braycurtis": "",
    "canberra": "",
    "jensenshannon": "js",
    "dice": "",
    "rogerstanimoto": "sokalmichener",
    "russellrao": "",
    "sokalsneath": "",
    "yule": "",
    "gower": "",
    "precomputed": "",
}
_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in (name, *aliases.split())}


def canonical_name(metric: Any) -> str:
    if not isinstance(metric, str) or metric.lower() not in _NAMES:
        raise ValueError(
            f"metric must be one of {', '.join(map(repr, _ALIASES))}, a function of two rows, or a Gower or "
            f"MinkovDM; got {metric!r}."
        )
    return _NAMES[metric.lower()]


def named_metric(name: str, rows: Checked, params: Mapping[str, Any]) -> Metric:
    """Return a metric of numbers, by its canonical name, for these rows."""
    build = _BUILDERS[name]
    refuse_unknown(name, params, list(inspect.signature(build).parameters)[1:])
    metric: Metric = build(rows, **params)
    return metric


def refuse_unknown(name: str, params: Mapping[str, Any], known: list[str]) -> None:
    for param in params:
        if param not in known:
            takes = f"takes only {', '.join(known)}" if known else "takes no parameters"
            raise ValueError(f"The {name} metric {takes}; got {param!r}.")


def _exponent(rows: Checked) -> int:
    """Return the power of two to divide by: 0 unless squares would be near the ends of float64's range."""
    _, size = math.frexp(rows.magnitude)
    return size - 400 if size > 400 else size if size < -100 else 0


def _columnwise(name: str, kind: int, rows: Checked, w: Any, p: float = 1.0) -> Metric:
    n_features = rows.X.shape[1]
    weights = np.ones(n_features) if w is None else column_weights(w, n_features, "w")
    growth = math.log2(weights.sum()) / p if kind in (MANHATTAN, MINKOWSKI) else 0
    if max(0, math.frexp(rows.magnitude)[1]) + growth > 1000 and rows.magnitude < 2.0**MAX_EXPONENT:
        raise ValueError(f"With p={p:g} and these weights, distances overflow. Raise p, or lower them.")
    columns = np.flatnonzero(weights)
    embedding = Chosen(columns, kind == JACCARD) if kind == JACCARD or not weights.all() else Embedding()
    kernel = Columnwise(kind, weights[columns], np.zeros(len(columns)), p)
    return Metric(name, embedding, kernel, obeys_triangle=p >= 1, has_mean=kind not in (GOWER, JACCARD))


def column_weights(w: Any, n_features: int, name: str) -> Floats:
    message = f"{name} must hold a finite weight of at least 0 for each of {n_features} columns, and not only zeros."
    try:
        weights = np.array(w, np.float64)
    except (TypeError, ValueError):
        raise ValueError(message) from None
    is_in_range = (weights >= 0) & (weights < 2.0**MAX_EXPONENT)
    if weights.shape != (n_features,) or not is_in_range.all() or not weights.any():
        raise ValueError(message)
    return weights


def check_power(p: Any) -> float:
    if not as_float(p) > 0:
        raise ValueError(f"p must be a positive number, or infinity; got {p!r}.")
    return as_float(p)


def minkowski(rows: Checked, p: Any = 2, w: Any = None) -> Metric:
    p = check_power(p)
    if p == 2 and w is None:
        exponent = _exponent(rows)
        return Metric("euclidean", Scaled(exponent), Euclidean(ROOT, 2.0**exponent))
    special = {1: ("manhattan", MANHATTAN), math.inf: ("chebyshev", CHEBYSHEV)}
    name, kind = special.get(p, ("minkowski", MINKOWSKI))
    return _columnwise(name, kind, rows, w, p)


def _sqeuclidean(rows: Checked) -> Metric:
    if 0 < rows.magnitude < 2.0 ** (-MAX_EXPONENT / 2):
        raise ValueError(
            f"No value is above {rows.magnitude:.3g}, so squared distances vanish. "
            "Multiply the data by a constant, or use metric='euclidean'."
        )
    return Metric("sqeuclidean", Scaled(0), Euclidean(SQUARE), obeys_triangle=False)


def _seuclidean(rows: Checked, V: Any = None) -> Metric:
    """Without V, a constant column is left out."""
    X = rows.X
    counts = X.max(axis=0) > X.min(axis=0) if V is None else np.ones(X.shape[1], bool)
    if not counts.any():
        return minkowski(rows)
    with np.errstate(all="ignore"):
        variances = (
            X.var(axis=0, ddof=1, dtype=np.float64) if V is None else check_numbers("V", V, counts.shape)
        )
    if not ((variances > 2.0**-900) & (variances < 2.0**900))[counts].all():
        raise ValueError("metric='seuclidean' needs each column's variance, V, to be from 1e-270 to 1e270.")
    return minkowski(rows, 2, np.divide(1, variances, out=np.zeros(len(counts)), where=counts))


def cosine(*, takes_zeros: bool) -> Metric:
    """A row of zeros has no direction, so a set of rows that may hold one has no mean direction."""
    embedding = Directions(takes_zeros=takes_zeros)
    return Metric("cosine", embedding, Euclidean(SQUARE, 0.5), obeys_triangle=False, has_mean=not takes_zeros)


def _by_ratio(name: str, kind: int) -> Callable[..., Metric]:
    def build(rows: Checked, w: Any = None) -> Metric:
        weights = np.ones(rows.X.shape[1]) if w is None else column_weights(w, rows.X.shape[1], "w")
        # The weights' scale cancels, and at this one no sum or product overflows.
        if kind != _ratio.CANBERRA:
            weights = np.ldexp(weights, -math.frexp(weights.max())[1])
        columns, of_sets = np.flatnonzero(weights), kind >= _ratio.DICE
        embedding = Chosen(columns, of_sets) if of_sets or not weights.all() else Embedding()
        return Metric(
            name, embedding, _ratio.Ratio(kind, weights[columns]), obeys_triangle=False, has_mean=False
        )

    return build


def _jensen_shannon(rows: Checked) -> Metric:
    kernel = _ratio.Ratio(_ratio.JENSEN_SHANNON, np.ones(rows.X.shape[1]))
    return Metric("jensenshannon", Proportions(), kernel, has_mean=False)


_BUILDERS: dict[str, Any] = {
    "euclidean": lambda rows, w=None: minkowski(rows, 2, w),
    "sqeuclidean": _sqeuclidean,
    "manhattan": lambda rows, w=None: minkowski(rows, 1, w),
    "chebyshev": lambda rows, w=None: minkowski(rows, math.inf, w),
    "minkowski": minkowski,
    "cosine": lambda rows: cosine(takes_zeros=not rows.X.any(axis=1).all()),
    "correlation": lambda rows: Metric(
        "correlation", Directions(centered=True), Euclidean(SQUARE, 0.5), obeys_triangle=False
    ),
    "mahalanobis": lambda rows, VI=None, V=None: Metric("mahalanobis", whitening(rows.X, VI, V), Euclidean()),
    "haversine": lambda rows: Metric("haversine", Globe(), Euclidean(ARC)),
    "hamming": lambda rows, w=None: _columnwise("hamming", GOWER, rows, w),
    "jaccard": lambda rows, w=None: _columnwise("jaccard", JACCARD, rows, w),
    "seuclidean": _seuclidean,
    "braycurtis": _by_ratio("braycurtis", _ratio.BRAY_CURTIS),
    "canberra": _by_ratio("canberra", _ratio.CANBERRA),
    "jensenshannon": _jensen_shannon,
    "dice": _by_ratio("dice", _ratio.DICE),
    "rogerstanimoto": _by_ratio("rogerstanimoto", _ratio.ROGERS_TANIMOTO),
    "russellrao": _by_ratio("russellrao", _ratio.RUSSELL_RAO),
    "sokalsneath": _by_ratio("sokalsneath", _ratio.SOKAL_SNEATH),
    "yule": _by_ratio("yule", _ratio.YULE),
}
FITTED_TO_ROWS = ("mahalanobis", "seuclidean")
