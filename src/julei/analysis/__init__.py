"""Cluster a table, or take its clusters as given, and describe the result. Nothing here is public."""

from julei.analysis._analyze import Analysis, analyze, analyze_file
from julei.analysis._evaluate import evaluate, evaluate_file
from julei.analysis._options import Options

__all__ = ["Analysis", "Options", "analyze", "analyze_file", "evaluate", "evaluate_file"]
