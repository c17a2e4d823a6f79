"""Gaussian mixtures."""

from julei.mixture._estimator import GaussianMixture

__all__ = ["GaussianMixture"]
