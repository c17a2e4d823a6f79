"""The statistics of clusters, under any metric."""

from julei.summary._describe import Summary, describe

__all__ = ["Summary", "describe"]
