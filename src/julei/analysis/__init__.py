"""Cluster a table, or take its clusters as given, and describe the result. Only what `julei` offers is public."""

from julei.analysis._analysis import Analysis
from julei.analysis._analyze import analyze, cluster_file, keep
from julei.analysis._evaluate import evaluate_file
from julei.analysis._files import Input
from julei.analysis._options import Options
from julei.analysis._spread import cluster_parts

__all__ = [
    "Analysis",
    "Input",
    "Options",
    "analyze",
    "cluster_file",
    "cluster_parts",
    "evaluate_file",
    "keep",
]
