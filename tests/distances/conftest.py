import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}


def _rows(columns):
    return [list(row) for row in zip(*columns.values(), strict=True)]


TABLES = {
    **FRAMES,
    "nullable pandas": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas on arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "objects": lambda columns: np.array(_rows(columns), object),
    "lists": _rows,
}


@pytest.fixture(params=FRAMES)
def frame(request):
    """Makes each library's frame from a dict of lists."""
    return FRAMES[request.param]


@pytest.fixture(params=TABLES)
def table(request):
    """Makes each kind of table from a dict of lists."""
    return TABLES[request.param]
