import warnings

import pytest
from sklearn.exceptions import ConvergenceWarning


@pytest.fixture(autouse=True)
def _fits_may_stop_early():
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield
