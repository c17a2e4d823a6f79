"""RN1 and RN2: the 15 nearest neighbours of every token's embedding. An answer is their indices."""

import numpy as np

from benchmarks import datasets
from benchmarks.model import Contender, Race, Verdict, ours

K = 15
_CHECKED_SHARE, _FAISS_SHARE = 0.02, 0.05  # of the rows


def tokens(kind, scale):
    return datasets.unit_tokens(scale)


def julei_exact(X):
    from julei.neighbors import knn

    return lambda: knn(X, K).indices


def julei_approximate(X):
    from julei.neighbors import knn

    return lambda: knn(X, K, exact=False).indices


def faiss_flat(X):
    import faiss

    def search():
        index = faiss.IndexFlatL2(X.shape[1])
        index.add(X)
        return index.search(X[: int(len(X) * _FAISS_SHARE)], K + 1)[1]

    return search


def pynndescent_graph(X):
    from pynndescent import NNDescent

    return lambda: NNDescent(X, n_neighbors=K + 1, random_state=0).neighbor_graph[0]


def evoc_graph(X):
    from evoc.knn_graph import knn_graph

    return lambda: knn_graph(X, n_neighbors=K + 1, random_state=0)[0]


def recalls(X, answers):
    """Return each answer's share of the true neighbours of the first rows, by float64. A row itself doesn't count."""
    X, found = X.astype(np.float64), dict.fromkeys(answers, 0)
    squares, rows = np.square(X).sum(axis=1), np.arange(int(len(X) * _CHECKED_SHARE))
    for block in np.array_split(rows, 10):
        scores = squares - 2 * X[block] @ X.T
        scores[np.arange(len(block)), block] = np.inf
        limits = np.partition(scores, K - 1, axis=1)[:, K - 1 : K] + 1e-12
        for name, indices in answers.items():
            found[name] += (
                (np.take_along_axis(scores, indices[block], 1) <= limits).sum(axis=1).clip(0, K).sum()
            )
    return {name: count / (K * len(rows)) for name, count in found.items()}


def recall_no_lower(X, answers):
    shares = recalls(X, answers)
    detail = "recall " + ", ".join(f"{name} {share:.3f}" for name, share in shares.items())
    return Verdict(bool(shares["julei"] >= max(shares.values())), detail)


FAISS = Contender("faiss", "faiss-cpu", faiss_flat, share=_FAISS_SHARE)

ROWS = [
    Race(
        "RN1",
        "15 nearest neighbours, exact, unit tokens, 100k × 384, float32",
        4,
        8,
        tokens,
        ours(julei_exact),
        (FAISS,),
        recall_no_lower,
        datasets.TOKEN_PACKAGES,
        is_real=True,
    ),
    Race(
        "RN2",
        "15 nearest neighbours, approximate, unit tokens, 100k × 384, float32",
        1.5,
        4,
        tokens,
        ours(julei_approximate),
        (
            Contender("pynndescent", "pynndescent", pynndescent_graph, compiles=True),
            Contender("EVoC", "evoc", evoc_graph, compiles=True),
        ),
        recall_no_lower,
        datasets.TOKEN_PACKAGES,
        is_real=True,
    ),
]
