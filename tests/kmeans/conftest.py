import pytest

from julei.kmeans import _partition, _shortcuts


@pytest.fixture(scope="module")
def pruned():
    """Send even small inputs through the filter and the bounds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_partition, "_MIN_PRUNED_WORK", 0)
        patch.setattr(_partition, "_MIN_FILTERED_WORK", 0)
        patch.setattr(_shortcuts, "_MIN_LOCAL_ROWS", 1e-9)
        yield
