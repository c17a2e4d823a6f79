"""Tables of mixed columns, for tests."""

import numpy as np


def mixed_rows(n_rows, seed, gaps=0.0):
    """Three columns of numbers; then text, booleans and integer codes. A share of the later rows' cells is None."""
    random = np.random.default_rng(seed)
    columns = [
        random.normal(size=n_rows),
        random.integers(3, size=n_rows),
        1.7e9 + random.integers(50, size=n_rows),
        random.choice(list("abcdef"), n_rows),
        random.random(n_rows) < 0.5,
        random.integers(4, size=n_rows),
    ]
    cells = np.array([column.tolist() for column in columns], object).T
    cells[1:][random.random(cells[1:].shape) < gaps] = None
    return cells.tolist()
