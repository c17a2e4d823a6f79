"""BIRCH, which summarises a stream of rows in one pass."""

from julei.birch._estimator import Birch

__all__ = ["Birch"]
