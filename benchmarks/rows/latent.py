"""Latent classes: their speed, and how well they find the known classes of mixed tables."""

import warnings
from functools import partial

import numpy as np

from benchmarks import data
from benchmarks.model import Contender, Limits, Race, Reading, SkipError, Verdict, ours
from benchmarks.timing import alone

N_CLASSES, N_ITER = 8, 50
LABELLED = data.SETS.parent / "real"
_MAX_MISSES = 2  # values of k in a row that don't lower the criterion


def indices(kind, scale):
    """Each column but the truth as level indices. StepMix's quicker model has no missing cells, so "?" is a level."""
    columns = data.mushrooms(scale).T[1:]
    return np.transpose([np.unique(column, return_inverse=True)[1] for column in columns])


def _quietly(model, X):
    with warnings.catch_warnings(action="ignore"):  # of too few iterations
        return model.fit(X).lower_bound_, model.n_iter_


def julei(X):
    from julei import LatentClass

    settings = {"n_init": 1, "max_iter": N_ITER, "tol": 0, "random_state": 0}
    return partial(_quietly, LatentClass(N_CLASSES, categorical=range(X.shape[1]), **settings), X)


def stepmix(X):
    from stepmix.stepmix import StepMix

    settings = {"n_init": 1, "max_iter": N_ITER, "abs_tol": 0, "rel_tol": 0, "random_state": 0}
    return partial(_quietly, StepMix(N_CLASSES, measurement="categorical", progress_bar=0, **settings), X)


def as_likely(X, answers):
    """The two draw different starts, and so reach different optima."""
    (own, n_iter), (theirs, _) = answers["julei"], answers["StepMix"]
    detail = f"log-likelihood of a row {own:.3f}, and StepMix's {theirs:.3f}"
    return Verdict(bool(n_iter == N_ITER and own >= 1.02 * theirs), detail)


def agreement(name, covariance_type="diag", criterion="bic"):
    """Raise k, by a fifth at a time from 8, until the criterion stops falling. Return the AMI of the best fit."""
    import pandas as pd

    from julei import LatentClass
    from julei.metrics import adjusted_mutual_info_score

    table = pd.read_csv(LABELLED / f"{name}.csv.gz")
    truth, fits, k = table.pop("label"), [], 1
    while len(fits) <= _MAX_MISSES or np.argmin([cost for cost, _ in fits]) >= len(fits) - _MAX_MISSES:
        model = LatentClass(k, covariance_type=covariance_type, random_state=0).fit(table)
        fits.append((getattr(model, criterion)(table), model.labels_))
        k = max(k + 1, round(1.2 * k))
    return adjusted_mutual_info_score(truth, min(fits, key=lambda fit: fit[0])[1])


def _mean_agreement():
    import pandas as pd

    names = pd.read_csv(LABELLED / "sources.csv").query("family == 'mixed'")["name"]
    return len(names), np.mean(list(map(agreement, names)))


def quality(settings):
    if not LABELLED.is_dir():
        raise SkipError("the labelled sets are not in ../shared/data/real")
    count, mean = alone(_mean_agreement)
    yield Reading(f"{count} mixed tables, k by BIC: mean 1 - adjusted mutual information", 1 - mean, 0.44)


WORK = "latent classes, 50 iterations, k=8, mushrooms, 8,124 × 22"
PEERS = (Contender("StepMix", "stepmix", stepmix),)
ROWS = [
    Race("M2", WORK, 10, 30, indices, ours(julei), PEERS, as_likely, is_real=True),
    Limits(
        "latent-quality", "latent classes against the known classes of mixed tables", quality, ("pandas",)
    ),
]
