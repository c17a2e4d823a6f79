import numpy as np
import pytest

from julei._backends.threads import Threads
from julei.analysis.selection._borders import find_borders, partition
from julei.analysis.selection._density import estimate_density
from julei.analysis.selection._evidence import weigh
from julei.analysis.selection._score import Scorer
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
    bits = naive.entropy(labels)
    assert found.bits == pytest.approx(bits, abs=1e-6)
    assert found.separation == pytest.approx(
        naive.backed_bits(labels, *find_borders(density, clusters)) / bits, abs=1e-6
    )


def test_the_true_clusters_beat_both_fewer_and_more():
    X, labels = shapes.triangle(100)
    halved = np.where((labels == 0) & (X[:, 0] > 0), 3, labels)
    true, joined, split = (judge(X, each) for each in (labels, labels > 0, halved))
    assert true.separation > 0.85
    assert true.net_bits > max(joined.net_bits, split.net_bits) + 0.25


def test_rings_beat_a_straight_cut():
    X, labels = shapes.rings()
    true, cut = judge(X, labels), judge(X, X[:, 0] > 0)
    assert (true.shows_structure, cut.shows_structure) == (True, False)


def test_piles_at_both_bounds_of_a_column_are_no_groups_unless_a_gap_parts_them():
    random = np.random.default_rng(0)
    x, y = random.beta(0.3, 0.3, 3000), 0.3 * random.normal(size=3000)
    assert not judge(np.column_stack([x, y]), x > 0.5).shows_structure
    assert judge(np.column_stack([x + (x > 0.5), y]), x > 0.5).shows_structure


@pytest.mark.parametrize("width", [2, 6])
def test_the_score_follows_its_definitions(width):
    X, labels = shapes.groups(3 * np.eye(width)[:2], 40)
    scorer = Scorer(estimate_density(X, Threads(1)))
    found = scorer.score(labels)
    assert found[:3] == pytest.approx(naive.score_parts(scorer.linked, labels), abs=1e-5)
    assert found.distinctness == pytest.approx(found.silhouette * found.cohesion**2 * found.modularity**0.5)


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
