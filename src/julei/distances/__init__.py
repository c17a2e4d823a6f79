"""Distances between rows: of numbers, and of tables with categories and missing cells.

Adding a metric
---------------
1. Subclass `Embedding` in `distances/_embeddings.py`: `check` refuses rows that have no coordinates, and `__call__`
   gives a row's coordinates from that row alone. Only a formula that no embedding turns into an existing distance
   kernel needs a new `kind` of `Columnwise` in `distances/kernels/_columnwise.py`, or, if it is rarely used, of
   `Ratio` in `distances/kernels/_ratio.py`.
2. Add the name to `_ALIASES` and `_BUILDERS` in `distances/_catalog.py`, and every estimator and index takes it.
   Methods prune on its `obeys_triangle`, so a wrong `True` gives wrong results. Set `has_mean=False` unless the
   embedding is affine.
3. Declare a `MetricSpec` in `_catalog/_metrics.py`, which gives it to the command and `analyze`. They ask for its
   properties, and never test its name.
4. If it has parameters or is fitted to the rows, save those in `_saved/rows.py`. If a block of rows can be measured
   alone, allow it in `distances/_dask_metrics.py`.
5. Add its formula to `METRICS` in `tests/reference/distances.py`, and cases to `tests/distances/test_pairwise.py` and
   `tests/neighbors/cases.py`.
"""

from julei.distances._axioms import check_axioms
from julei.distances._gower import Gower
from julei.distances._minkovdm import MinkovDM
from julei.distances._pairwise import pairwise

__all__ = ["Gower", "MinkovDM", "check_axioms", "pairwise"]
