"""Bisecting k-means."""
