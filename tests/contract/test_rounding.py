"""Rounding noise, in a precomputed matrix or in a cost, decides nothing."""

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics.pairwise import cosine_similarity

from julei import DBSCAN, GaussianMixture, KMeans, KMedoids
from tests.contract.compare import assert_agree, outcome
from tests.contract.members import ON_TABLES

IRIS, WINE = load_iris().data, load_wine().data
NEED_MEANS = ("KMeans", "calinski_harabasz_score", "davies_bouldin_score")
ON_MATRICES = [
    member
    for member in ON_TABLES
    if "metric" in member.signature and member.name not in NEED_MEANS and member.metric == "euclidean"
]


@pytest.mark.parametrize("member", ON_MATRICES, ids=str)
@pytest.mark.parametrize(
    ("rows", "scale"),
    [(WINE, 1), (WINE.astype(np.float32), 1), (IRIS + 100, 1e12), (WINE, 1e-12)],
    ids=["wine", "float32", "large", "small"],
)
def test_entries_that_rounded_below_zero_are_zero(member, rows, scale):
    D = scale * (1 - cosine_similarity(np.concatenate([rows, rows[:60]])))
    D.flags.writeable = False
    assert D.min() < 0
    y = np.arange(len(D)) % 3
    options = member.scaled(float(D.max()) / 100) | member.accepted(
        metric="precomputed", linkage="average", dimension=3
    )
    assert_agree(outcome(member.run(D, y, **options)), outcome(member.run(D.clip(0), y, **options)))
    wrong = D.copy()
    wrong[3, 5] = wrong[5, 3] = -0.01 * D.max()
    with pytest.raises(ValueError, match=r"Negative values.*row 3, column 5"):
        member.run(wrong, y, **options)


def test_a_radius_is_never_chosen_below_zero():
    D = 1 - cosine_similarity(WINE.repeat(3, axis=0))
    found, expected = (
        DBSCAN("auto", min_samples=3, metric="precomputed").fit(each) for each in (D, D.clip(0))
    )
    assert found.eps_ == expected.eps_ >= 0


@pytest.mark.parametrize(
    "model",
    [KMeans(3), KMeans(3, n_init=10, refine=False), KMedoids(3), GaussianMixture(3, n_init=4)],
    ids=str,
)
@pytest.mark.parametrize(("X", "factor"), [(IRIS, 10), (WINE, 1 / 3)], ids=["iris", "wine"])
def test_the_unit_does_not_renumber_the_clusters(model, X, factor):
    for seed in range(20):
        model.set_params(random_state=seed)
        np.testing.assert_array_equal(model.fit_predict(factor * X), model.fit_predict(X))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("k", [5, 8])
def test_the_unit_does_not_choose_among_medoids_of_equal_cost(metric, k):
    for seed in range(10):
        found, expected = (KMedoids(k, metric=metric, random_state=seed).fit(X) for X in (10 * IRIS, IRIS))
        np.testing.assert_array_equal(found.medoid_indices_, expected.medoid_indices_)
