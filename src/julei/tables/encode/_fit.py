"""Fit an encoding to planned columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._catalog import METRICS, MetricSpec
from julei.tables.columns._columns import MISSING, Column, NumberColumn, TextColumn
from julei.tables.columns._levels import Levels
from julei.tables.columns._table import Table
from julei.tables.encode._column_encoder import ColumnEncoder
from julei.tables.encode._encoding import Encoding, check_size
from julei.tables.encode._imputer import fit_imputer
from julei.tables.encode._plan import ColumnPlan, is_rating
from julei.tables.encode._scaling import Scaling, fit_scaling
from julei.tables.encode._series import pooled
from julei.tables.vectors._lists import find_vectors
from julei.tables.vectors._lsa import fit_term_axes
from julei.tables.vectors._sentences import open_sentence_model

# Two rows of different categories are then as far apart as 0.7 standard deviations of a number.
CATEGORY_WEIGHT = 0.5

_SAMPLE_VALUES, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS = 100_000, 500, 3_000  # to which the imputer is fitted
_MAX_SAMPLE_VALUES, _FEW_ROWS = 2**22, 60  # for a table of thousands of columns


def fit_encoding(
    table: Table,
    plans: Sequence[ColumnPlan],
    *,
    scale: str = "auto",
    metric: str = "euclidean",
    classes: Column | None = None,
    weights: Floats | None = None,
    embed: str | None = None,
) -> Encoding:
    """Return the encoding of plans that were made with this scale and metric. Classes and weights have their rows."""
    encoders = [
        encoder
        for position, plan in enumerate(plans)
        if plan.is_used
        for encoder in (
            _fit_column(plan, position, scale, METRICS[metric], classes, weights)
            if plan.has_profile
            else [_fit_vectors(plan, position, embed)]
        )
    ]
    encoders = _with_shared_scales(encoders, plans, weights)
    encoders.sort(key=lambda encoder: encoder.kind == "longitude")
    encoding = Encoding(encoders, scale, len(plans), table._has_names)
    check_size(len(table), len(encoding.feature_names))
    if encoding.has_vectors and len(encoders) > 1:
        return _balanced(encoding, _encode_sample(encoding, plans))
    estimates = not (METRICS[metric].skips_missing or METRICS[metric].is_precomputed)
    if estimates and any(e.scaling and e.scaling.fill is None for e in encoders):
        return replace(encoding, imputer=fit_imputer(_encode_sample(encoding, plans)))
    return encoding


def _fit_vectors(plan: ColumnPlan, position: int, embed: str | None) -> ColumnEncoder:
    column = plan.column.as_text()
    encoder = ColumnEncoder(column.name, position, plan.role, format=column.format, weight=1.0)
    if plan.role == "vector":
        return replace(encoder, vectors=find_vectors(column.levels))
    return replace(encoder, vectors=fit_term_axes(column) if embed is None else open_sentence_model(embed))


def _balanced(encoding: Encoding, sample: Floats) -> Encoding:
    """Weigh texts and vectors against the other columns, and fit the imputer, which also estimates empty texts.

    As in STATIS, each one's covariance matrix gets the norm of the other columns'. Equal total
    variances would hide a text, which spreads its own over many axes; equal first axes would hide the other columns.
    """
    sample[:, np.isnan(sample).all(axis=0)] = 0  # no sampled text has a known word
    others = [block for encoder, block in encoding.blocks(sample) if encoder.vectors is None]
    spread, encoders = _spread(np.hstack(others)) if others else 1.0, []
    for encoder, block in encoding.blocks(sample):
        if encoder.vectors is not None:
            encoder = replace(encoder, weight=spread / _spread(block))
            block *= encoder.weight
        encoders.append(encoder)
    return replace(encoding, encoders=encoders, imputer=fit_imputer(sample))


def _spread(block: Floats) -> float:
    """Return the square root of the covariance matrix's norm, without the digits that threads may change."""
    deviations = np.nan_to_num(block - np.nanmean(block, axis=0))
    spreads = np.linalg.svd(deviations, compute_uv=False) / np.sqrt(len(block))
    return float(f"{spreads[0] * np.linalg.norm(spreads / spreads[0], 4):.6g}") if spreads[0] else 1.0


def _with_shared_scales(
    encoders: list[ColumnEncoder], plans: Sequence[ColumnPlan], weights: Floats | None
) -> list[ColumnEncoder]:
    """Give the numbers of each series one scaling, which is fitted to all their values."""
    shared, scalings = [plan for plan in plans if plan.shares_scale], {}
    for series in {plan.series for plan in shared}:
        own = [plan for plan in shared if plan.series == series]
        values = pooled([plan.column for plan in own if isinstance(plan.column, NumberColumn)])
        repeated = None if weights is None else np.tile(weights, len(own))
        scalings[series] = fit_scaling(
            values, "auto", logarithm=own[0].coding == "logarithm", weights=repeated
        )
    return [
        replace(each, scaling=scalings[plan.series], series=plan.series)
        if (plan := plans[each.position]).shares_scale and each.scaling
        else each
        for each in encoders
    ]


def _encode_sample(encoding: Encoding, plans: Sequence[ColumnPlan]) -> Floats:
    """Return some of the plans' rows, encoded, among which every column has a value."""
    n_rows, width = len(plans[0].column.missing), len(encoding.feature_names)
    size = min(max(_SAMPLE_VALUES // width, _MIN_SAMPLE_ROWS), _MAX_SAMPLE_ROWS, n_rows)
    size = min(size, max(_MAX_SAMPLE_VALUES // width, _FEW_ROWS))
    rows = np.random.default_rng(0).choice(n_rows, size, replace=False)
    rows = np.union1d(rows, [plan.column.missing.argmin() for plan in plans if plan.is_used])
    matrix = np.zeros((len(rows), width))
    for encoder, block in encoding.blocks(matrix):
        plan = plans[encoder.position]
        if encoder.kind == "marker" and plan.marker is not None and plan.marked is not None:
            encoder.encode(
                NumberColumn(encoder.name, np.where(plan.marked[rows], plan.marker, np.nan)), block
            )
        else:
            encoder.encode(plan.column.take(rows), block)
    return matrix


def _fit_column(
    plan: ColumnPlan,
    position: int,
    scale: str,
    metric: MetricSpec,
    classes: Column | None,
    weights: Floats | None,
) -> Iterator[ColumnEncoder]:
    column, coding = plan.column, plan.coding
    encoder = ColumnEncoder(column.name, position, str(coding), format=column.format, weight=CATEGORY_WEIGHT)
    if coding == "rank":
        levels = Levels(list(plan.order), is_text=False)
        codes = levels.codes_of(column)
        ranks = NumberColumn(column.name, np.where(codes == MISSING, np.nan, codes))
        yield replace(encoder, levels=levels, scaling=_scaling(plan, ranks, scale, metric, weights))
    elif plan.role == "category" and coding != "presence":
        encoder = replace(
            encoder,
            levels=Levels(list(column.as_text(with_labels=False).levels), isinstance(column, TextColumn)),
        )
        if coding == "frequencies":
            assert classes is not None
            yield _with_frequencies(encoder, column.as_text(), classes.as_text())
        else:
            is_level = not metric.skips_missing if coding == "code" else bool(column.missing.any())
            yield replace(encoder, missing_is_level=is_level)
    elif isinstance(column, NumberColumn) and coding in ("number", "logarithm", "code"):
        scaling = _scaling(plan, column, scale, metric, weights)
        yield replace(
            encoder, kind="number", scaling=scaling, marker=plan.marker, is_rating=is_rating(column)
        )
        if plan.marker is not None and not metric.skips_missing:
            yield replace(encoder, kind="marker", marker=plan.marker)
    else:
        yield encoder


def _scaling(
    plan: ColumnPlan, column: NumberColumn, scale: str, metric: MetricSpec, weights: Floats | None
) -> Scaling:
    logarithm = plan.coding == "logarithm"
    if metric.skips_missing:
        return fit_scaling(column, "range", logarithm=logarithm)
    if plan.coding == "code":  # only equality counts, so any number that no cell has can stand for missing
        scaling = fit_scaling(column, "none")
        return replace(scaling, fill=float(np.nextafter(scaling.minimum - 1, -np.inf)))
    return fit_scaling(column, scale, logarithm=logarithm, weights=weights)


def _with_frequencies(encoder: ColumnEncoder, column: TextColumn, classes: TextColumn) -> ColumnEncoder:
    shape, known = (column.n_distinct + 1, classes.n_distinct), ~classes.missing
    shares = class_frequencies(column.codes[known], classes.codes[known], shape)
    return replace(encoder, classes=list(classes.levels), frequencies=shares.tolist())


def class_frequencies(codes: Array, classes: Array, shape: tuple[int, int]) -> Floats:
    """Return P(class | level) for each level, and then the overall shares, which a level with no class has too."""
    cells = codes.astype(np.intp) % shape[0] * shape[1] + classes
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    counts[-1] = counts.sum(axis=0)
    counts[~counts.any(axis=1)] = counts[-1]
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))
