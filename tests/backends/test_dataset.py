"""The table of each backend's implementation of a job."""

import math

import pytest

from julei._backends.dataset import Implementations


def test_an_implementation_is_a_function_or_its_name():
    jobs = Implementations(threads=sum, dask="math:fsum")
    assert (jobs["threads"], jobs["dask"]) == (sum, math.fsum)


@pytest.mark.parametrize("backend", ["dask", "cuda"])
def test_a_backend_without_an_implementation_is_refused_by_name(backend):
    with pytest.raises(ValueError, match=f"doesn't run on the backend '{backend}'"):
        Implementations(threads=sum)[backend]
