"""Birch against its definition and scikit-learn's, and as a stream."""

import pickle

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from julei import DBSCAN, Birch, load, save
from tests.contract.compare import attributes, bits, partition
from tests.reference import birch, kmeans
from tests.samples import awkward, blobs
from tests.storage import archives
from tests.storage.compare import reloaded

X = blobs(400, 3, 5)


@pytest.mark.parametrize("branching_factor", [2, 3, 7, 8, 50, 10**9])
@pytest.mark.parametrize("rows", [X[:150], awkward("ties", 150, 4)], ids=["blobs", "ties"])
def test_the_subclusters_are_the_naive_trees(rows, branching_factor):
    model = Birch(0.73, branching_factor=branching_factor, n_clusters=None).fit(rows)
    leaves = birch.subclusters(rows, 0.73, branching_factor)
    found = np.column_stack([model.subcluster_centers_, model.subcluster_sizes_, model.subcluster_radii_])
    expected = np.c_[birch.centers(leaves), [(len(leaf.rows), birch.radius(leaf.rows)) for leaf in leaves]]
    assert_allclose(sorted(found.tolist()), sorted(expected.tolist()), atol=1e-12)
    assert_array_equal(model.labels_, kmeans.nearest(rows, model.subcluster_centers_))
    assert model._tree.lengths.max() <= branching_factor


def test_a_deep_tree_is_scikit_learns():
    ours, theirs = (kind(branching_factor=6, n_clusters=5).fit(X) for kind in (Birch, sklearn.cluster.Birch))
    assert_allclose(*(sorted(model.subcluster_centers_.tolist()) for model in (ours, theirs)))
    assert_allclose(*(np.sort(model.transform(X[:9])) for model in (ours, theirs)), atol=1e-6)
    assert partition(ours.labels_) == partition(theirs.labels_)


def entries_from(node):
    for entry in sorted(node.subclusters_, key=lambda entry: entry.centroid_.tolist()):
        yield [entry.n_samples_, entry.radius, node.is_leaf, *entry.centroid_, *entry.linear_sum_]
        if entry.child_:
            yield from entries_from(entry.child_)


def test_the_tree_can_be_walked_as_scikit_learns(tmp_path):
    ours, theirs = (kind(branching_factor=6).fit(X) for kind in (Birch, sklearn.cluster.Birch))
    assert_allclose(*(list(entries_from(model.root_)) for model in (ours, theirs)), atol=1e-6)
    leaf, centers = ours.dummy_leaf_, []
    assert (leaf.subclusters_, ours.root_.next_leaf_) == ([], None)
    while leaf := leaf.next_leaf_:
        centers.append(leaf.centroids_)
    assert_array_equal(np.concatenate(centers), ours.subcluster_centers_)
    assert not hasattr(Birch(), "root_")
    assert ours.dummy_leaf_.next_leaf_.prev_leaf_ is ours.dummy_leaf_
    assert list(entries_from(reloaded(ours, tmp_path).root_)) == list(entries_from(ours.root_))
    assert "_nodes" not in vars(pickle.loads(pickle.dumps(ours)))
    assert sum(entry.n_samples_ for entry in ours.partial_fit(X[:9]).root_.subclusters_) == len(X) + 9


def test_a_stream_gives_the_same_bits_also_through_a_file(tmp_path):
    whole, model = Birch(branching_factor=4).fit(X), Birch(branching_factor=4, n_clusters=None)
    with pytest.raises(NotFittedError):
        model.partial_fit()
    for batch in np.split(X, [1, 2, 30, 200]):
        model = pickle.loads(pickle.dumps(reloaded(model.partial_fit(batch), tmp_path)))
    assert len(model.labels_) == 200
    model.set_params(n_clusters=3).partial_fit()
    assert bits(attributes(model) | {"labels_": model.predict(X)}) == bits(attributes(whole))


def test_a_stream_may_change_its_branching_factor():
    model = Birch(branching_factor=40).fit(X[:200]).set_params(branching_factor=2).partial_fit(X[200:])
    assert model.subcluster_sizes_.sum() == len(X)
    assert model.subcluster_radii_.max() <= 0.5


def test_a_given_clusterer_is_copied_and_may_find_noise():
    clusterer = DBSCAN(3, min_samples=2)
    model = Birch(n_clusters=clusterer, compute_labels=False)
    assert model.fit_predict([[0], [2], [50], [52], [99]]).tolist() == [0, 0, 1, 1, -1]
    assert (model.n_clusters_, attributes(clusterer), hasattr(model, "labels_")) == (2, {}, False)


def test_too_few_subclusters_are_the_clusters():
    with pytest.warns(ConvergenceWarning, match="only 1 subclusters"):
        assert Birch(1000).fit(X).n_clusters_ == 1


@pytest.mark.parametrize(
    ("field", "change"),
    [("children", lambda a: np.minimum(a, 0)), ("lengths", lambda a: a + 1), ("counts", np.zeros_like)],
)
def test_a_file_with_an_impossible_tree_is_refused(field, change, tmp_path):
    save(Birch(branching_factor=4).fit(X), tmp_path / "model")
    document, arrays = archives.read(tmp_path / "model")
    name = document["model"]["state"][field]["file"]
    with pytest.raises(ValueError, match="expected"):
        load(archives.write(tmp_path / "other", document, arrays | {name: change(arrays[name])}))
