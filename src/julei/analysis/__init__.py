"""Cluster a table and describe the result. Nothing here is public."""

from julei.analysis._analyze import Analysis, Options, analyze, analyze_file

__all__ = ["Analysis", "Options", "analyze", "analyze_file"]
