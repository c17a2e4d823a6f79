"""Real data, with its ties, duplicates and uneven groups. Each race has the contenders and check of another row."""

from functools import partial

import numpy as np

from benchmarks import data, datasets, sentences
from benchmarks.model import Race
from benchmarks.rows import dbscan, hdbscan, internal, kmeans, kmeans_fits, mixture, single

MODELS = {
    row.name: row for family in (kmeans, mixture, dbscan, hdbscan, single, internal) for row in family.ROWS
}


def labelled_letters(kind, scale):
    return data.letters(int(20_000 * scale))


def letters(kind, scale):
    return labelled_letters(kind, scale)[0]


def letters_in_float32(kind, scale):
    return letters(kind, scale).astype(np.float32)


def birch(number, kind, scale):
    """Return evenly spaced rows in the file's order, which is by cluster."""
    X = data.published_set(f"birch{number}")
    return X[np.linspace(0, len(X) - 1, int(len(X) * scale)).round().astype(int)]


def embeddings(n, kind, scale):
    return sentences.embeddings()[: int(n * scale)]


def patches(k, kind, scale):
    return [kmeans_fits.Problem(datasets.patches(scale), k)]


def posed(pose, make, kind, scale):
    return pose(make(kind, scale))


def for_kmeans(k, X):
    """The first k rows are the start, so they must not all lie in one cluster."""
    return kmeans_fits.Problem(np.random.default_rng(0).permutation(X), k)


def for_mixture(k, X):
    return mixture.Problem(X, k, "full")


def like(model, name, work, make, pose=None, **changes):
    make = partial(posed, pose, make) if pose else make
    return MODELS[model]._replace(
        name=name, work=work, floor=1, target=None, make=make, is_real=True, **changes
    )


def embedded(model, name, work, n, pose=None, **changes):
    packages = (*MODELS[model].packages, *sentences.PACKAGES)
    work = f"{work}, embeddings, {n // 1000}k × 384"
    return like(model, name, work, partial(embeddings, n), pose, packages=packages, **changes)


BIRCH1, BIRCH2 = partial(birch, 1), partial(birch, 2)

ROWS = [
    like(
        "K2",
        "R1a",
        "k-means, 20 iterations, k=26, letters, 20k × 16, float32",
        letters_in_float32,
        partial(for_kmeans, 26),
        check=kmeans.same_fit_with_ties,
    ),
    like(
        "G2",
        "R1b",
        "mixture, 20 iterations, full, k=26, letters, 20k × 16",
        letters,
        partial(for_mixture, 26),
    ),
    like("H2a", "R1c", "HDBSCAN, letters, 20k × 16", letters),
    like("V2", "R1d", "exact silhouette, letters, 20k × 16", labelled_letters),
    like("K1", "R2a", "k-means, 20 iterations, k=100, birch1, 100k × 2", BIRCH1, partial(for_kmeans, 100)),
    like("D1", "R2b", "DBSCAN, birch1, 100k × 2", BIRCH1, dbscan.with_eps),
    like("A1a", "R2c", "single linkage, birch2, 100k × 2", BIRCH2),
    embedded("K4", "R3a", "k-means, 20 iterations, k=256", 20_000, partial(for_kmeans, 256)),
    embedded("D3b", "R3b", "DBSCAN", 20_000, dbscan.with_eps),
    embedded("H2b", "R3c", "HDBSCAN", 8_000, peers=(hdbscan.SCIKIT_LEARN, hdbscan.TREE_ALONE)),
    Race(
        "M8",
        "mini-batch k-means, default fit, k=256, patches, 200k × 192, float32",
        2,
        5,
        partial(patches, 256),
        kmeans_fits.JULEI_MINIBATCH,
        (kmeans_fits.SKLEARN_MINIBATCH,),
        partial(kmeans.inertia_within, 0.01, kmeans_fits.SKLEARN_MINIBATCH),
        is_real=True,
    ),
]
