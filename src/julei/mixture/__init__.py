"""Gaussian mixtures."""

from julei.mixture._estimator import GaussianMixture
from julei.mixture.latent._estimator import LatentClass

__all__ = ["GaussianMixture", "LatentClass"]
