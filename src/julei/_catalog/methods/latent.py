"""Latent classes."""

from dataclasses import replace

from julei._catalog._method import Automatic, Method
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
    arguments=lambda arguments, task: {"n_init": 4, "tol": 1e-4} if task.is_trial else {},
    resume=lambda model: {},  # it draws its own sample for its starts
    automatic=Automatic("latent", rank=6),
    is_mixture=True,
    takes_cells=True,
)
