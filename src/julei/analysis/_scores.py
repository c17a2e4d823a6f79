"""How good the clusters are."""

import numpy as np
from numpy.typing import NDArray

from julei.tables import Column

_EXTERNAL = (
    "adjusted_rand",
    "rand",
    "pair_jaccard",
    "fowlkes_mallows",
    "adjusted_mutual_info",
    "normalized_mutual_info",
    "homogeneity",
    "completeness",
    "v_measure",
    "matched_accuracy",
)


def external_indices(truth: Column, labels: NDArray[np.intp]) -> dict[str, float]:
    """Return every external index, over the rows whose truth is known."""
    from julei import metrics

    known = ~truth.missing
    classes, clusters = truth.as_text().codes[known], labels[known]
    return {name: float(getattr(metrics, f"{name}_score")(classes, clusters)) for name in _EXTERNAL}
