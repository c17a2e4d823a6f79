"""Distances between rows: of numbers, and of tables with categories and missing cells."""

from julei.distances._pairwise import pairwise

__all__ = ["pairwise"]
