"""A pandas frame of sparse columns gives what its dense copy gives."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from julei import DBSCAN, KMeans, KMedoids, TableEncoder, describe
from julei.distances import MinkovDM, pairwise
from tests.contract.compare import assert_agree, outcome
from tests.contract.members import ESTIMATORS, ON_TABLES

TYPES = {
    "zeros omitted": pd.SparseDtype(float, 0),
    "NaN omitted": pd.SparseDtype(float),
    "ones omitted": pd.SparseDtype(float, 1),
    "one sparse column": {"b": pd.SparseDtype(float, 0)},
}
COLUMN = pd.Series(list("abc")).repeat([9, 7, 5])


@pytest.mark.parametrize("member", ON_TABLES, ids=str)
@pytest.mark.parametrize("dtype", TYPES)
def test_sparse_columns_are_read_as_their_values(member, dtype):
    X, y = member.sample()
    dense = pd.DataFrame(np.where(np.abs(X - 1) < 0.2, X > 1, X), columns=list("abc"))
    frame = dense.astype(TYPES[dtype])
    assert_agree(outcome(member.run(frame, y)), outcome(member.run(dense, y)))
    if member in ESTIMATORS:
        assert member.new().fit(frame, y).feature_names_in_.tolist() == list("abc")
    holed = dense.assign(b=dense.b.mask(dense.index == 77, np.inf if member.takes_cells else np.nan))
    if member.sets_aside:
        assert member.run(holed.astype(TYPES[dtype]), y)["labels_"][77] == member.label_of(np.nan)
        return
    with pytest.raises(ValueError, match="row 77, column 'b'"):
        member.run(holed.astype(TYPES[dtype]), y)


@pytest.mark.parametrize("dtype", [float, bool, np.uint8])
def test_dummies(dtype):
    frame, dense = (pd.get_dummies(COLUMN, sparse=flag, dtype=dtype) for flag in (True, False))
    for model in (KMeans(3), KMedoids(3), KMedoids(3, metric="gower"), DBSCAN(0.5)):
        assert model.fit_predict(frame).tolist() == model.predict(dense).tolist()
        assert sorted(np.bincount(model.labels_)) == [5, 7, 9]
    np.testing.assert_array_equal(pairwise(frame), pairwise(dense))
    np.testing.assert_array_equal(TableEncoder().fit_transform(frame), TableEncoder().fit_transform(dense))
    np.testing.assert_array_equal(*(MinkovDM().fit_transform(each, COLUMN) for each in (frame, dense)))
    assert str(describe(frame, COLUMN)) == str(describe(dense, COLUMN))


def test_wide_dummies_stay_sparse():
    frame = pd.get_dummies(pd.Series(np.arange(4000) % 2000).astype(str), sparse=True)
    medoids = KMedoids(2, random_state=0).fit(frame)
    np.testing.assert_array_equal(
        medoids.cluster_centers_, frame.sparse.to_dense().iloc[medoids.medoid_indices_]
    )
    assert DBSCAN(0.5, min_samples=2).fit(frame).components_.shape == frame.shape
    KMeans(2).fit(frame)  # compiling is not counted
    tracemalloc.start()
    KMeans(2).fit(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * frame.size / 3


def test_the_zeros_of_a_sparse_frame_of_distances_are_distances():
    D = pd.DataFrame(pairwise(pd.get_dummies(COLUMN))).astype(pd.SparseDtype(float, 0))
    assert np.bincount(DBSCAN(0.5, metric="precomputed").fit_predict(D)).tolist() == [9, 7, 5]
