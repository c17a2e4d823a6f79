"""The external indices."""

from functools import partial

import numpy as np

from benchmarks.data import blocks
from benchmarks.model import Contender, Race, Verdict, ours


def labellings(kind, scale):
    """Return two labellings with 100 classes: independent if uniform, else alike but for a tenth."""
    rng = np.random.default_rng(0)
    true, pred = (np.empty(int(10_000_000 * scale), np.int64) for _ in range(2))
    for first, second in zip(blocks(true), blocks(pred), strict=True):
        first[:], second[:] = rng.integers(100, size=(2, len(first)))
        if kind == "blobs":
            np.copyto(second, first, where=rng.random(len(first)) < 0.9)
    return true, pred


def julei(labels):
    from julei.metrics import adjusted_rand_score

    return partial(adjusted_rand_score, *labels)


def scikit_learn(labels):
    from sklearn.metrics import adjusted_rand_score

    return partial(adjusted_rand_score, *labels)


def same_score(labels, scores):
    score, expected = scores["julei"], scores["scikit-learn"]
    return Verdict(
        abs(score - expected) <= 1e-12 * abs(expected), f"{score:.12g}; scikit-learn {expected:.12g}"
    )


PEERS = (Contender("scikit-learn", "scikit-learn", scikit_learn),)
ROWS = [
    Race("V4", "adjusted Rand, 10M labels, 100 classes", 15, 40, labellings, ours(julei), PEERS, same_score)
]
