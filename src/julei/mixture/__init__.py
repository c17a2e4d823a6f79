"""Gaussian mixtures."""

from julei.mixture._estimator import GaussianMixture
from julei.mixture.bayesian._estimator import BayesianGaussianMixture
from julei.mixture.latent._estimator import LatentClass

__all__ = ["BayesianGaussianMixture", "GaussianMixture", "LatentClass"]
