"""Rows that the hdbscan package was run on.

With it installed, write hdbscan_package.json: python -m tests.frozen.hdbscan_package
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np

RESULTS = Path(__file__).with_suffix(".json")
# With min_samples=1 no two edges are equal, so the order in which they break can't matter.
CASES = {
    "default": {},
    "eom": {"min_samples": 1},
    "leaf": {"min_samples": 1, "cluster_selection_method": "leaf"},
    "persistence": {
        "min_samples": 1,
        "cluster_selection_method": "leaf",
        "cluster_selection_persistence": 0.9,
    },
    "epsilon": {"min_samples": 1, "cluster_selection_epsilon": 1.0, "metric": "minkowski", "p": 2},
    "epsilon_max": {"min_samples": 1, "cluster_selection_epsilon_max": 0.7},
    "max_size": {"min_samples": 1, "max_cluster_size": 20, "metric": "manhattan"},
    "reference": {"min_samples": 2, "match_reference_implementation": True},
}


def rows():
    """Return 100 rows to fit and 20 new ones, from four groups of different spreads."""
    random, groups = np.random.RandomState(0), np.arange(120) % 4
    centers, spreads = np.array([[0, 0], [3, 0], [9, 1], [4, 9]]), np.array([0.5, 0.6, 1.0, 1.3])
    return np.split(centers[groups] + spreads[groups, None] * random.normal(size=(120, 2)), [100])


def results(hdbscan, options):
    """Fit either library, in the same words."""
    X, new = rows()
    wanted = {"approx_min_span_tree": False, "gen_min_span_tree": True, "prediction_data": True}
    model = hdbscan.HDBSCAN(5, **wanted, **options).fit(X)
    found = {
        "labels": model.labels_,
        "probabilities": model.probabilities_,
        "persistence": model.cluster_persistence_,
        "validity": model.relative_validity_,
        "new labels": hdbscan.approximate_predict(model, new)[0],
    }
    if not options:
        found["heights"] = model.single_linkage_tree_.to_numpy()[:, 2]
    if options == CASES["eom"]:
        tree = model.condensed_tree_.to_pandas()
        found |= {
            "outlier scores": model.outlier_scores_,
            "memberships": hdbscan.all_points_membership_vectors(model),
            "exemplars": [rows.sum(axis=0) for rows in model.exemplars_],
            "centroids": [model.weighted_cluster_centroid(c) for c in range(len(model.exemplars_))],
            "medoids": [model.weighted_cluster_medoid(c) for c in range(len(model.exemplars_))],
            "condensed": tree.sort_values(["child_size", "lambda_val"])[["child_size", "lambda_val"]],
            "edges": np.sort(model.minimum_spanning_tree_.to_pandas()[["from", "to"]], axis=1),
            "cut": model.dbscan_clustering(0.7, 4),
            "columns": [*tree, *model.single_linkage_tree_.to_pandas()],
        }
    return {name: np.asarray(value) for name, value in found.items()}


if __name__ == "__main__":
    import hdbscan

    found = {
        case: {
            name: (value.round(7) if value.dtype.kind == "f" else value).tolist()
            for name, value in results(hdbscan, options).items()
        }
        for case, options in CASES.items()
    }
    RESULTS.write_text(json.dumps({"hdbscan": version("hdbscan"), "results": found}) + "\n")
