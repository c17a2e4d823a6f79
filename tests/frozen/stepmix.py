"""Tables on which StepMix was run. With stepmix installed, write stepmix.json: python -m tests.frozen.stepmix"""

import json
from pathlib import Path

import numpy as np

RESULTS = Path(__file__).with_suffix(".json")
N_CLASSES, N_LEVELS, N_ITER = 3, 4, 12
CASES = {  # the numbers of numeric and of categorical columns, the share of missing cells, and the covariances
    "categories": (0, 6, 0, "diag"),
    "categories with holes": (0, 6, 0.2, "diag"),
    "numbers with holes": (4, 0, 0.2, "diag"),
    "mixed": (3, 4, 0, "diag"),
    "mixed with holes": (3, 4, 0.15, "diag"),
    "mixed, tied": (3, 4, 0, "tied"),
    "mixed, full": (3, 4, 0, "full"),
}


def problem(d, n_categories, missing, covariance_type):
    """Return 400 rows of numbers and then level indices, their weights, and a value of `init`."""
    state = np.random.RandomState(0)
    classes = state.randint(N_CLASSES, size=400)
    numbers = state.normal(size=(N_CLASSES, d))[classes] + state.normal(size=(400, d)) @ np.tri(d)
    limits = state.dirichlet(np.ones(N_LEVELS), (N_CLASSES, n_categories)).cumsum(axis=2)[classes]
    X = np.hstack([numbers, (state.random_sample((400, n_categories, 1)) > limits).sum(axis=2)])
    X[state.random_sample(X.shape) < missing] = np.nan
    covariances = {
        "diag": np.ones((N_CLASSES, d)),
        "tied": np.eye(d),
        "full": np.array([np.eye(d)] * N_CLASSES),
    }
    start = {
        "weights": np.array([0.2, 0.3, 0.5]),
        "means": numbers[:N_CLASSES],
        "covariances": covariances[covariance_type],
        "probabilities": {d + i: state.dirichlet([5] * N_LEVELS, N_CLASSES) for i in range(n_categories)},
    }
    return X, state.randint(1, 4, 400), start


def run_stepmix(d, n_categories, missing, covariance_type):
    """StepMix takes no start, so its parameters are replaced, and its two steps are called by turns."""
    from stepmix.stepmix import StepMix

    (X, weights, start), suffix = problem(d, n_categories, missing, covariance_type), "_nan" * (missing > 0)
    blocks = {}
    if d:
        blocks["numbers"] = {"model": f"gaussian_{covariance_type}{suffix}", "n_columns": d}
        blocks["numbers"] |= {} if missing else {"reg_covar": 0}
    if n_categories:
        blocks["categories"] = {"model": f"categorical{suffix}", "n_columns": n_categories}
    model = StepMix(N_CLASSES, measurement=blocks, max_iter=1, progress_bar=0, random_state=0).fit(X)
    parameters = model.get_parameters()
    parameters["weights"], own = start["weights"], parameters["measurement"]
    if d:
        own["numbers"] |= {"means": start["means"], "covariances": start["covariances"]}
        own["numbers"] |= {} if missing else {"precisions_cholesky": start["covariances"]}
    if n_categories:
        own["categories"]["pis"] = np.hstack(list(start["probabilities"].values()))
    model.set_parameters(parameters)
    likelihoods, copies = [], X.repeat(weights, axis=0)
    for _ in range(N_ITER):
        likelihood, log_responsibilities = model._e_step(copies)
        model._m_step(copies, np.exp(log_responsibilities))
        likelihoods.append(likelihood)
    return {"likelihoods": likelihoods, "bic": model.bic(copies), "weights": model.weights_.tolist()}


if __name__ == "__main__":
    from importlib.metadata import version

    fits = {name: run_stepmix(*case) for name, case in CASES.items()}
    RESULTS.write_text(json.dumps({"stepmix": version("stepmix"), "fits": fits}, indent=1) + "\n")
