"""Distances between rows: of numbers, and of tables with categories and missing cells."""

from julei.distances._axioms import check_axioms
from julei.distances._gower import Gower
from julei.distances._minkovdm import MinkovDM
from julei.distances._pairwise import pairwise

__all__ = ["Gower", "MinkovDM", "check_axioms", "pairwise"]
