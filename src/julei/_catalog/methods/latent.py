"""Latent classes."""

from dataclasses import replace

from julei._catalog._method import Method
from julei._catalog._settings import K, Setting

LATENT = Method(
    "julei.mixture:LatentClass",
    "latent",
    "latent classes",
    settings=[
        replace(K, argument="n_components"),
        Setting(
            "covariance",
            str,
            "the clusters' shape",
            default="diag",
            argument="covariance_type",
            choices=("diag", "tied", "full"),
        ),
    ],
    needs=["k"],
    takes=lambda metric: metric.is_euclidean and not metric.learns_from_classes,
    resume=lambda model: {},  # it draws its own sample for its starts
    is_mixture=True,
    takes_cells=True,
)
