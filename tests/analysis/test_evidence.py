import numpy as np
import pytest

from julei._backends.threads import Threads
from julei.analysis.selection._borders import find_borders, partition
from julei.analysis.selection._density import estimate_density
from julei.analysis.selection._evidence import weigh
from julei.analysis.selection._stability import best_matches
from tests.analysis import shapes
from tests.reference import evidence as naive
from tests.samples import AWKWARD, awkward


def judge(X, labels):
    return weigh(estimate_density(X, Threads(1)), labels)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("shape", [(7, 1), (60, 3), (40, 120)])
def test_evidence_follows_its_definitions(kind, shape):
    density = estimate_density(awkward(kind, *shape), Threads(1))
    order = density.coordinates[:, 0].argsort().argsort()
    clusters = partition(density, np.where(order, 1 + order * 3 // len(order), 0))  # and one row alone
    labels, found = clusters.labels, weigh(density, clusters.labels)
    bits, silhouette = (
        naive.entropy(labels),
        naive.root_mean_square_silhouette(density.coordinates, labels, density.blur),
    )
    assert found.bits == pytest.approx(bits, abs=1e-6)
    assert found.separation == pytest.approx(
        naive.backed_bits(labels, *find_borders(density, clusters)) / bits, abs=1e-6
    )
    if kind != "outliers":  # whose squares leave no digit for the other rows
        assert found.compactness == pytest.approx(silhouette * bits / 2**1.25, abs=1e-3)


def test_the_true_clusters_beat_both_fewer_and_more():
    X, labels = shapes.triangle(100)
    halved = np.where((labels == 0) & (X[:, 0] > 0), 3, labels)
    true, joined, split = (judge(X, each) for each in (labels, labels > 0, halved))
    assert true.separation > 0.85
    assert true.score > max(joined.score, split.score) + 0.25


def test_rings_beat_a_straight_cut_that_is_more_compact():
    X, labels = shapes.rings()
    true, cut = judge(X, labels), judge(X, X[:, 0] > 0)
    assert (true.shows_structure, cut.shows_structure) == (True, False)
    assert cut.compactness > true.compactness


@pytest.mark.parametrize("change", [lambda X: X * 1e200, lambda X: X * 1e-200, lambda X: X + 1e8])
def test_evidence_has_no_unit_or_origin(change):
    X, labels = shapes.triangle()
    assert judge(change(X), 5 - labels) == pytest.approx(judge(X, labels), abs=1e-4)


def test_the_holes_of_a_lattice_are_no_gaps():
    random = np.random.default_rng(0)
    counts, levels = random.integers(6, size=(900, 2)), random.integers(3, size=(900, 3))
    assert judge(counts, counts[:, 0] // 2).separation == 0
    assert judge(np.hstack(np.eye(3)[levels.T]), levels[:, 0]).separation == 0
    assert judge(
        np.hstack(np.eye(3)[levels.T[[0] * 6]]), levels[:, 0]
    ).shows_structure  # six columns that agree


@pytest.mark.parametrize("least", [-1, 0])
def test_best_matches_are_jaccard_indices(least):
    labels, others = np.random.default_rng(0).integers(least, 4, size=(2, 50))
    assert best_matches(labels, others) == pytest.approx(naive.best_matches(labels, others))
    assert not best_matches(labels, np.full(50, -1)).any()
