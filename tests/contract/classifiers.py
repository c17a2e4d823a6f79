"""The classifiers' entries in `members.py`, with their oracles and explicit starts."""

import numpy as np

from julei import GLVQ, LVQ
from tests.contract.kinds import Estimator
from tests.reference import lvq


def two_epochs_from_the_first_rows(model, X, y):
    return {"initial_prototypes": np.array(X[:8], float), "initial_labels": y[:8], "max_iter": 2, "tol": 0}


def kohonen(model, X, y):
    return {"prototypes_": lvq.fit(X, y, model), "prototype_labels_": y[:8]}


def cost_of_the_fit(model, X, y):
    return {"cost_": lvq.cost(X, y, model.prototypes_, model.prototype_labels_, model.projection_)}


CLASSIFIERS = [
    Estimator(LVQ(), kohonen, start=two_epochs_from_the_first_rows, large=30_000),
    Estimator(GLVQ(relevance="matrix"), cost_of_the_fit, start=two_epochs_from_the_first_rows, large=30_000),
]
