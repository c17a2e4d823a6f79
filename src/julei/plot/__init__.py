"""Figures of a clustering. Each function draws on Matplotlib axes, and returns them."""

from julei.plot._of_choices import dendrogram, k_distances, k_scores
from julei.plot._of_clusters import clusters, profiles, silhouettes

__all__ = ["clusters", "dendrogram", "k_distances", "k_scores", "profiles", "silhouettes"]
