"""FeatureAgglomeration against scikit-learn's."""

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal

from julei import FeatureAgglomeration, save
from julei.distances import pairwise
from tests.contract.compare import partition
from tests.samples import blobs
from tests.storage.compare import reloaded

X = blobs(30, 20, 4).T


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 4},
        {"n_clusters": 6, "linkage": "average", "metric": "cosine", "pooling_func": np.median},
        {"n_clusters": None, "distance_threshold": 8, "pooling_func": np.max},
    ],
)
def test_the_pooled_columns_are_scikit_learns(options, tmp_path):
    ours = reloaded(FeatureAgglomeration(**options).fit(X), tmp_path)
    theirs = sklearn.cluster.FeatureAgglomeration(**options).fit(X)
    assert ours.labels_.tolist() == partition(theirs.labels_)
    assert_allclose(*(model.inverse_transform(model.transform(X + 1)) for model in (ours, theirs)))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_distances_between_columns_stand_for_them():
    model = FeatureAgglomeration(4, linkage="average")
    expected = model.fit_transform(X)
    assert_array_equal(model.set_params(metric="precomputed").fit(pairwise(X.T)).transform(X), expected)


def test_refusals(tmp_path):
    with pytest.raises(ValueError, match=r"n_clusters=31 .* columns"):
        FeatureAgglomeration(31).fit(X)
    with pytest.raises(ValueError, match="2 pooled columns"):
        FeatureAgglomeration().fit(X).inverse_transform(X)
    with pytest.raises(ValueError, match="function ptp can't be saved"):
        save(FeatureAgglomeration(pooling_func=np.ptp).fit(X), tmp_path / "model")
