"""Gaussian mixtures."""

from dataclasses import replace

from julei._catalog._method import Automatic, Method
from julei._catalog._settings import K, Setting

_CODES = ("EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV")
_TYPES = ("auto", "full", "tied", "diag", "spherical", *_CODES)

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
            default="auto",
            argument="covariance_type",
            choices=_TYPES,
            fitted="covariance_type_",
        ),
    ],
    needs=["k"],
    takes=lambda metric: metric.is_euclidean,
    fit="julei.analysis.fitting._mixture:fit_mixture",
    fit_from="julei.analysis.steps._mixture:fit_from",
    steps="julei.analysis.steps._mixture:steps",
    examples=[{"k": 4}, {"k": 4, "covariance": "diag"}],
    automatic=Automatic("mixture", rank=2),
    resume=lambda model: {
        **{f"{name}_init": getattr(model, f"{name}_") for name in ("weights", "means", "precisions")},
        "covariance_type": model.covariance_type_,
        "allow_missing": False,  # The workers' rows have estimates in their missing cells.
    },
    is_mixture=True,
    takes_cells=True,
    takes_float32=True,
)

BAYESIAN = Method("julei.mixture:BayesianGaussianMixture", examples=[{"n_components": 4}])
