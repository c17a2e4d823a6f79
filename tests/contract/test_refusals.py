"""Clear refusals: bad input raises ValueError, naming the row, column or argument."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.exceptions import NotFittedError

from tests.contract.members import ESTIMATORS, FIRSTS, INDICES, MEMBERS, ON_TABLES

ON_NUMBERS = [member for member in ON_TABLES if not member.takes_cells]
WRONG_SHAPES = {
    "no rows": (lambda X: X[:0], r"0 sample|empty"),
    "no columns": (lambda X: X[:, :0], r"0 feature|empty"),
    "one dimension": (lambda X: X[:, 0], r"1D|shape"),
    "three dimensions": (lambda X: X[:, :, None], r"dim 3|shape"),
}


def entrances(member):
    """Return every call that takes a table, as a function of the table."""
    X, y = member.sample()
    calls = [lambda table: member.run(table, y[: len(table)])]
    if member in ESTIMATORS:
        model = member.new().fit(X, y)
        methods = ("predict", "predict_proba", "transform", "score_samples", "assign")
        calls += [getattr(model, name) for name in methods if hasattr(model, name)]
        calls += [lambda table: model.score(table, y[: len(table)])] if hasattr(model, "score") else []
    return calls


@pytest.mark.parametrize("member", MEMBERS, ids=str)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_nan_and_infinity_are_refused_by_place(member, value):
    X = member.sample()[0].astype(float)
    X[(77, 2)[: X.ndim]] = value
    for call in () if member.takes_cells and np.isnan(value) else entrances(member):
        if member.sets_aside:
            found = call(X)
            assert (found["labels_"] if isinstance(found, dict) else found)[77] == member.label_of(value)
            continue
        with pytest.raises(ValueError, match=r"row 77, column 2\b" if X.ndim == 2 else r"row 77\b"):
            call(X)


@pytest.mark.parametrize("member", ON_NUMBERS, ids=str)
@pytest.mark.parametrize(
    "frame",
    [lambda c: pd.DataFrame(c, dtype="Float64"), pl.DataFrame, pa.table],
    ids=["pandas", "Polars", "Arrow"],
)
def test_a_null_in_a_frame_is_refused_by_row_and_name(member, frame):
    X, y = member.sample()
    columns = dict(zip(["length", "width", "depth"], X.T.tolist(), strict=True))
    columns["width"][77] = None
    if member.sets_aside:
        assert member.run(frame(columns), y)["labels_"][77] == member.label_of(np.nan)
        return
    with pytest.raises(ValueError, match="row 77, column 'width'"):
        member.run(frame(columns), y)


@pytest.mark.parametrize("member", ON_TABLES, ids=str)
@pytest.mark.parametrize("shape", WRONG_SHAPES)
def test_a_wrong_shape_is_refused(member, shape):
    reshape, message = WRONG_SHAPES[shape]
    for call in entrances(member):
        with pytest.raises(ValueError, match=message):
            call(reshape(member.sample()[0]))


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_a_model_needs_a_fit_and_the_same_columns(member):
    X, _ = member.sample()
    with pytest.raises(NotFittedError):
        member.new().predict(X)
    for call in entrances(member)[1:]:
        with pytest.raises(ValueError, match=r"2 features.* 3 features"):
            call(X[:, :2])


@pytest.mark.parametrize("member", INDICES + [m for m in ESTIMATORS if m.is_classifier], ids=str)
def test_labels_must_be_one_a_row(member):
    X, y = member.sample()
    with pytest.raises(ValueError, match=r"160.*159|159.*160"):
        member.run(X, y[1:])
    with pytest.raises(ValueError, match=r"empty|0 sample"):
        member.run(X[:0], y[:0])
    with pytest.raises(ValueError, match="shape"):
        member.run(X, np.stack([y, y], axis=1))


@pytest.mark.parametrize("member", [m for m in ESTIMATORS if m.count], ids=str)
def test_more_clusters_than_rows_are_refused(member):
    X, y = member.sample()
    with pytest.raises(ValueError, match=rf"{member.count}\b.*161.*160"):
        member.run(X, y, **{member.count: 161})


@pytest.mark.parametrize("member", [m for m in ESTIMATORS if m.takes_weights], ids=str)
def test_bad_weights_are_refused(member):
    X, y = member.sample()
    cases = [(np.where(np.arange(len(X)) == 77, bad, 1), "row 77") for bad in (np.nan, np.inf, -1)]
    cases += [(np.ones(len(X) - 1), "shape"), (np.ones((len(X), 2)), "shape"), (np.zeros(len(X)), "zero")]
    for weights, message in cases:
        with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
            member.new().fit(X, y, sample_weight=weights)


def every_option():
    for member in FIRSTS:
        for name, parameter in list(member.signature.items())[0 if member in ESTIMATORS else 2 :]:
            if parameter.kind != parameter.VAR_KEYWORD and name not in (
                "noise_label",
                "memory",
            ):  # which take anything
                yield pytest.param(member, name, id=f"{member.name}-{name}")


@pytest.mark.parametrize(("member", "name"), list(every_option()))
@pytest.mark.parametrize("nonsense", ["nonsense", np.array([np.nan, -1])], ids=["text", "array"])
def test_no_argument_is_ignored(member, name, nonsense):
    if name == "memory" and isinstance(nonsense, str):  # any text may name a folder
        nonsense = 3
    with pytest.raises(ValueError, match=name):
        member.run(*member.sample(), **{name: nonsense})


@pytest.mark.parametrize("member", ON_NUMBERS, ids=str)
@pytest.mark.parametrize("cell", ["tall", pd.Timestamp("2020-01-01")], ids=["text", "dates"])
def test_a_column_of_other_than_numbers_is_refused_by_name(member, cell):
    X, y = member.sample()
    with pytest.raises(ValueError, match="Column 'note'"):
        member.run(pd.DataFrame({"length": X[:, 0], "note": cell}), y)
