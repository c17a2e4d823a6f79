"""Rows with missing cells, under a mixture of Gaussians."""
