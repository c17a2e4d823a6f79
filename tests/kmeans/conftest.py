import pytest

from julei.kmeans import _dense, _partition


@pytest.fixture(scope="module")
def pruned():
    """Send even small inputs through the filter and the bounds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_partition, "_MIN_PRUNED_WORK", 0)
        patch.setattr(_partition, "_MIN_FILTERED_WORK", 0)
        patch.setattr(_dense, "_MIN_PREFILTERED_ROWS", 0)
        yield
