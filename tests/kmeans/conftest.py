import pytest

from julei.kmeans import _partition


@pytest.fixture(scope="module")
def pruned():
    """Send even small inputs through the filter and the bounds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_partition, "_LEAST_PRUNED_WORK", 0)
        patch.setattr(_partition, "_LEAST_FILTERED_WORK", 0)
        yield
