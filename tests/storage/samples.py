"""Small tables. The stored files' results are for these, so they never change."""

import warnings

import numpy as np
import pandas as pd
from scipy import sparse

_CENTERS = np.array([[0.2, 0.9, 0.1], [1.2, 0.1, 0.6], [0.1, 0.2, 1.3]])


def _groups(n_rows, phase):
    """Three tight groups, in turn."""
    offsets = np.sin(phase + np.arange(3.0 * n_rows).reshape(-1, 3) ** 2).round(3)
    return _CENTERS[np.arange(n_rows) % 3] + 0.08 * offsets


X, Y = _groups(36, 0), np.arange(36) % 3
NEW = np.vstack([_groups(6, 1), [[0.7, 0.5, 0.3], [1.5, 1.5, 1.4]]])


def columns(rows=X):
    return {
        "height": rows[:, 0].tolist(),
        "重量": rows[:, 2].tolist(),
        "colour": [["red", "green", "blue", "red", "green", "red"][row % 6] for row in range(len(rows))],
        "size": [["S", "M", "L"][row % 3] for row in range(len(rows))],
    }


SIZES = {"size": ["S", "M", "L"]}
TABLE = pd.DataFrame(columns())
NEW_TABLE = pd.DataFrame(
    columns(NEW) | {"colour": ["red", "green", "pink", None, "green", "red", "blue", "blue"]}
)


def wide(rows):
    """Too wide to be made dense."""
    return sparse.hstack([sparse.csr_array((len(rows), 200_000)), sparse.csr_array(rows)], format="csr")


def awkward_frame():
    frame = TABLE.assign(
        band=pd.cut(TABLE.height, 3),
        colour=TABLE.colour.astype("category"),
        size=TABLE["size"].astype(object).mask(Y == 2, None),
        count=pd.array([None, 1, 2], "Int64")[Y],
        flag=Y == 0,
        seen=pd.DatetimeIndex(["2020-01-01", None, "2021-06-01"], tz="Europe/Paris")[Y],
        wait=pd.Categorical(pd.to_timedelta(Y, "h")),
        span=pd.Series(pd.to_timedelta(Y, "h"), dtype=object),
    )
    return frame.set_axis(pd.MultiIndex.from_arrays([TABLE["size"], range(len(Y))]))


def quietly(function, *arguments):
    """`NEW_TABLE` has an unseen category and a missing one, which an analysis warns of."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return function(*arguments)
