"""What the mixture's tests share."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

TYPES = ["full", "tied", "diag", "spherical"]
CODES = ["EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"]
PARAMETERS = ("weights_", "means_", "covariances_")
each_type = pytest.mark.parametrize("covariance_type", TYPES)


def frozen(name):
    return json.loads((Path(__file__).parents[1] / "frozen" / f"{name}.json").read_text())


def form(covariance_type):
    """Return the type of scikit-learn's whose shapes a type has."""
    if covariance_type in TYPES:
        return covariance_type
    if covariance_type.endswith("I"):
        return "spherical" if covariance_type.endswith("II") else "diag"
    return "tied" if covariance_type == "EEE" else "full"


def start(means, covariance_type, variance=1.0):
    """Return the arguments for equal weights and round Gaussians at some means."""
    k, d = np.shape(means)
    unit = {"full": [np.eye(d)] * k, "tied": np.eye(d), "diag": np.ones((k, d)), "spherical": np.ones(k)}
    return {
        "n_components": k,
        "covariance_type": covariance_type,
        "weights_init": np.full(k, 1 / k),
        "means_init": np.array(means, float),
        "precisions_init": np.array(unit[form(covariance_type)]) / variance,
    }


def quiet_fit(model, X, **options):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X, **options)


def variances(model):
    """Return each component's variance in each column."""
    values, (k, d) = model.covariances_, model.means_.shape
    if model.covariance_type in ("full", "tied"):
        return np.broadcast_to(np.einsum("...ii->...i", values), (k, d))
    return np.broadcast_to(values.reshape(k, -1), (k, d))


def assert_close(model, expected, tolerance):
    """Compare attributes, each to a share of its greatest entry."""
    for name, value in expected.items():
        np.testing.assert_allclose(
            getattr(model, name), value, 0, tolerance * np.abs(value).max(), err_msg=name
        )
