"""The Bayesian mixture of Gaussians."""
