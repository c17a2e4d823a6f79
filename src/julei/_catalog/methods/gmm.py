"""Gaussian mixtures."""

from dataclasses import replace

from julei._catalog._method import Automatic, Method
from julei._catalog._settings import K, Setting

_TYPES = ("full", "tied", "diag", "spherical")

GMM = Method(
    "julei.mixture:GaussianMixture",
    "gmm",
    "a Gaussian mixture",
    settings=[
        replace(K, argument="n_components"),
        Setting(
            "covariance",
            str,
            "the clusters' shape",
            default="full",
            argument="covariance_type",
            choices=_TYPES,
        ),
    ],
    needs=["k"],
    takes=lambda metric: metric.is_euclidean,
    fit="julei.analysis.fitting._mixture:fit_mixture",
    examples=[{"k": 4}, {"k": 4, "covariance": "diag"}],
    automatic=Automatic("mixture", rank=2),
    resume=lambda model: {
        f"{name}_init": getattr(model, f"{name}_") for name in ("weights", "means", "precisions")
    },
    is_mixture=True,
    takes_float32=True,
)
