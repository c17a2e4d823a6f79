"""Describe and score clusters, and say how far they can be trusted."""
