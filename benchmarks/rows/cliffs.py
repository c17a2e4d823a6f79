"""Inputs and processors on which a method could be far slower than usual."""

import os
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.model import Limits, Reading, ours
from benchmarks.rows import hdbscan, kmeans, linkage
from benchmarks.rows.kmeans_fits import JULEI, SKLEARN
from benchmarks.timing import alone, best_time


def ratings(kind, scale):
    rng, shape = np.random.default_rng(0), (int(300_000 * scale), 3)
    return rng.integers(1, 6, shape).astype(float) if kind == "whole" else rng.uniform(1, 5, shape)


def heavy_tailed(kind, scale):
    rng, shape = np.random.default_rng(0), (int(24_000 * scale), 40)
    return rng.lognormal(size=shape) if kind == "lognormal" else rng.standard_t(3, shape)


def genie(X):
    from julei import Genie

    return partial(Genie(5).fit_predict, X)


def seconds(make, contender, kind, settings):
    return alone(best_time, make, contender, kind, settings)[0]


def on_ratings(settings):
    for name, prepare in {"HDBSCAN": hdbscan.julei, "Genie": genie}.items():
        whole, continuous = (
            seconds(ratings, ours(prepare), kind, settings) for kind in ("whole", "continuous")
        )
        yield Reading(f"{name}: time over that on continuous rows", whole / continuous, 1, "×")


def on_heavy_tails(settings):
    race = linkage.race("", "average", 24_000, 40, 1, 1)
    for kind in ("Student's t", "lognormal"):
        own, peer = (seconds(heavy_tailed, side, kind, settings) for side in (race.ours, *race.peers))
        yield Reading(f"{kind}: time over fastcluster's", own / peer, 1, "×")


def without_fma(settings):
    """scikit-learn's BLAS is held to 16-byte registers too."""
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "OPENBLAS_CORETYPE": "Nehalem"}
    for n, d, k in [(1_000_000, 16, 64), (200_000, 128, 256)]:
        make = partial(kmeans.synthetic, n, d, k, np.float32)
        for kind in settings.kinds:
            with patch.dict(os.environ, generic):
                own, peer = (seconds(make, side, kind, settings) for side in (JULEI, SKLEARN))
            yield Reading(f"{d} columns, {kind}: time over scikit-learn's", own / peer, 1, "×")


ROWS = [
    Limits("ratings", "spanning trees of 300k × 3 ratings from 1 to 5", on_ratings),
    Limits("heavy-tails", "average linkage of 24k × 40 heavy-tailed rows", on_heavy_tails, ("fastcluster",)),
    Limits("generic-processor", "K2 and K4 without a fused multiply-add", without_fma),
]
