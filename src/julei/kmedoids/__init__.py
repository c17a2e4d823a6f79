"""k-medoids."""

from julei.kmedoids._estimator import KMedoids

__all__ = ["KMedoids"]
