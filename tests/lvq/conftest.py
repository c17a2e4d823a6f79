import numpy as np
import pytest


@pytest.fixture(scope="session")
def letters(shared_data):
    """The first 16,000 rows with their classes, and the rest; standardised by the former."""
    cells = np.loadtxt(shared_data / "tables/letter.csv", str, delimiter=",", skiprows=1)
    X, y = cells[:, 1:].astype(float), cells[:, 0]
    X = (X - X[:16_000].mean(axis=0)) / X[:16_000].std(axis=0)
    return (X[:16_000], y[:16_000]), (X[16_000:], y[16_000:])
