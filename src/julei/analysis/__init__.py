"""Cluster a table, or take its clusters as given, and describe the result. Only what `julei` offers is public."""

from julei.analysis._analysis import Analysis
from julei.analysis._analyze import analyze, as_analysis, cluster_file
from julei.analysis._evaluate import evaluate_file
from julei.analysis.fitting._files import Input
from julei.analysis.fitting._options import Options

__all__ = ["Analysis", "Input", "Options", "analyze", "as_analysis", "cluster_file", "evaluate_file"]
