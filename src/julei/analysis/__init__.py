"""Cluster a table, or take its clusters as given, and describe the result. Only what `julei` offers is public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from julei.analysis._analysis import Analysis
from julei.analysis._analyze import analyze, cluster_file, keep
from julei.analysis._evaluate import evaluate_file
from julei.analysis.fitting._files import Input
from julei.analysis.fitting._options import Options

if TYPE_CHECKING:
    from julei.analysis.distributed._cluster import cluster_parts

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


def __getattr__(name: str) -> Any:
    """The modules for tables in parts are imported on first use."""
    if name != "cluster_parts":
        raise AttributeError(f"module 'julei.analysis' has no attribute {name!r}")
    return import_module("julei.analysis.distributed._cluster").cluster_parts
