"""Small tables, and what a model makes of them. The stored files' results are for these, so they never change."""

import numpy as np

CENTERS = np.array([[0.2, 0.9, 0.1], [1.2, 0.1, 0.6], [0.1, 0.2, 1.3]])


def numbers(n_rows=36, phase=0.0):
    """Three tight groups, in turn."""
    return CENTERS[classes(n_rows)] + 0.08 * np.sin(
        phase + np.arange(3.0 * n_rows).reshape(-1, 3) ** 2
    ).round(3)


def classes(n_rows=36):
    return np.arange(n_rows) % 3


def new_numbers():
    return np.vstack([numbers(6, 1.0), [[0.7, 0.5, 0.3], [1.5, 1.5, 1.4]]])


def columns(X=None):
    X = numbers() if X is None else X
    return {
        "height": X[:, 0].tolist(),
        "重量": X[:, 2].tolist(),
        "colour": [["red", "green", "blue", "red", "green", "red"][row % 6] for row in range(len(X))],
        "size": [["S", "M", "L"][row % 3] for row in range(len(X))],
    }


def new_columns():
    return columns(new_numbers()) | {"colour": ["red", "green", "pink", None, "green", "red", "blue", "blue"]}


def cells(named):
    return np.array(list(named.values()), object).T
