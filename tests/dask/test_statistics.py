"""External indices and `describe` on Dask give what they give in memory."""

from fractions import Fraction

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from julei import describe, metrics
from julei.metrics._chance import expected_conditional_entropy
from tests.contract.kinds import ExternalIndex
from tests.contract.members import INDICES
from tests.dask.blocks import in_this_process, of_unknown_lengths, uneven

random = np.random.default_rng(0)
TRUE = np.sort(random.integers(-1, 7, 400))  # so that blocks hold different labels
PRED = np.where(random.random(400) < 0.7, TRUE * 1000, random.integers(0, 30, 400))
X = random.normal(size=(400, 3)) + TRUE[:, None]


@pytest.fixture(autouse=True)
def _here():
    with in_this_process():
        yield


def series(values, npartitions=3):
    return dd.from_pandas(pd.Series(values), npartitions=npartitions)


PAIRS = {
    "aligned": lambda a, b: (uneven(a), uneven(b)),
    "misaligned": lambda a, b: (da.from_array(a, chunks=11), uneven(b)),  # a tree of two levels
    "unknown": lambda a, b: (of_unknown_lengths(a), series(b, 7)),
    "array": lambda a, b: (uneven(a), b),
    "list": lambda a, b: (a.tolist(), of_unknown_lengths(b)),
    "text": lambda a, b: (series(a.astype(str)), series(pd.Categorical(b.astype(str)), 5)),
    "floats": lambda a, b: (uneven(a / 2), pd.Series(b, index=np.arange(len(b))[::-1])),
}


@pytest.mark.parametrize("member", [m for m in INDICES if isinstance(m, ExternalIndex)], ids=str)
def test_every_external_index(member):
    assert member.subject(*PAIRS["misaligned"](TRUE, PRED)) == member.subject(TRUE, PRED)


@pytest.mark.parametrize("form", PAIRS)
def test_every_form_of_labels(form):
    assert metrics.pair_counts(*PAIRS[form](TRUE, PRED)) == metrics.pair_counts(TRUE, PRED)


def test_a_number_is_not_its_spelling_in_another_block():
    labels, lazy = [1, 1, "1", "1", 1.0, (1, 2)], da.from_array(np.zeros(6, int), chunks=2)
    assert metrics.pair_counts(labels, lazy) == metrics.pair_counts(labels, [0] * 6)


def test_bad_labels_are_refused():
    for true, pred, message in [
        (of_unknown_lengths(TRUE), uneven(PRED[1:]), "labels_true has 400 rows and labels_pred has 399"),
        (TRUE[1:], uneven(PRED), "labels_pred has 400 rows and labels_true has 399"),
        (uneven(X), PRED, "one value a row"),
        (uneven(TRUE), 3, "one value a row"),
        (uneven(TRUE[:0]), [], "empty"),
        (
            uneven(TRUE),
            series(np.where(np.arange(400) == 21, np.nan, PRED)),
            "block 3: labels_pred .* row 1;",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            metrics.rand_score(true, pred)


def test_chance_among_ten_billion_rows():
    """2n times the mutual information of a shuffled 2 × 2 table tends to chi-squared, whose mean is 1."""
    halves = np.array([5 * 10**9] * 2)
    mutual = np.log(2) - expected_conditional_entropy(halves, given=halves)
    assert mutual == pytest.approx(1 / (2 * 10**10), rel=1e-3)


def assert_same_summary(found, expected):
    assert_array_equal(found.cluster_ids, expected.cluster_ids)
    assert_array_equal(found.sizes, expected.sizes)
    assert_allclose(found.means, expected.means, rtol=1e-15)
    assert_allclose(found.scatter_matrices, expected.scatter_matrices, rtol=1e-12, atol=1e-13)
    assert_allclose(found.covariances, expected.covariances, rtol=1e-12, atol=1e-13)
    assert repr(found).splitlines()[0] == repr(expected).splitlines()[0]


@pytest.mark.parametrize(
    "labels", [uneven(TRUE), da.from_array(TRUE, chunks=90), series(TRUE), TRUE.tolist()]
)
def test_describe_with_any_blocks(labels):
    for lazy in (of_unknown_lengths(X), da.from_array(X, chunks=(19, 2))):
        assert_same_summary(describe(lazy, labels, noise_label=-1), describe(X, TRUE, noise_label=-1))


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "haversine"])
def test_describe_under_other_metrics(metric):
    rows = X[:, :2] / 10
    assert_same_summary(describe(uneven(rows), TRUE, metric=metric), describe(rows, TRUE, metric=metric))


def test_a_frame_names_its_columns():
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(label=TRUE.astype(str))
    lazy = dd.from_pandas(frame, npartitions=4)
    summary = describe(lazy[["a", "b"]], lazy["label"])
    assert_same_summary(summary, describe(frame[["a", "b"]], frame["label"]))
    assert "mean b" in repr(summary)


def test_an_offset_costs_no_digits():
    column = 1e15 + random.integers(0, 64, 400) / 8
    summary = describe(uneven(column[:, None]), np.zeros(400))
    exact = list(map(Fraction, column))
    mean = sum(exact) / 400
    assert summary.means[0, 0] == float(mean)
    assert summary.scatter_matrices[0, 0, 0] == pytest.approx(
        float(sum((x - mean) ** 2 for x in exact)), 1e-14
    )


def test_describe_refuses_by_name():
    summary = describe(uneven(X), TRUE)
    for name in ("medoids", "diameters", "average_distances"):
        with pytest.raises(ValueError, match=f"`{name}` needs the rows in memory"):
            getattr(summary, name)
    for name, arguments in {
        "linkage": ["single"],
        "thresholds": ["nearest"],
        "satisfies": ["nearest", 1],
    }.items():
        with pytest.raises(ValueError, match=f"`{name}` needs the rows in memory"):
            getattr(summary, name)(*arguments)
    with pytest.raises(ValueError, match="Dask collection, for which metric must be"):
        describe(uneven(X), TRUE, metric="gower")
    with pytest.raises(ValueError, match="X has 400 rows and labels has 399"):
        describe(uneven(X), TRUE[1:])
    with pytest.raises(ValueError, match="nothing to describe"):
        describe(uneven(X), [0] * 400, noise_label=0)


def test_on_workers(client):
    with dask.config.set(scheduler="distributed"):
        assert metrics.pair_counts(*PAIRS["unknown"](TRUE, PRED)) == metrics.pair_counts(TRUE, PRED)
        assert metrics.pair_counts(*PAIRS["list"](TRUE, PRED)) == metrics.pair_counts(TRUE, PRED)
        assert_same_summary(describe(uneven(X), series(TRUE)), describe(X, TRUE))
