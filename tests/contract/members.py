"""Everything that the promises are tested on. A new estimator or index joins with one entry.

`kinds.py` explains the fields. A second entry for the same name tests another metric or variant. The sample
has four well-separated blobs with a standard deviation of 0.2, and an estimator must be set up to find them.
"""

import math

from julei import (
    DBSCAN,
    HDBSCAN,
    OPTICS,
    AffinityPropagation,
    AgglomerativeClustering,
    BayesianGaussianMixture,
    Birch,
    BisectingKMeans,
    FeatureAgglomeration,
    GaussianMixture,
    Genie,
    KMeans,
    KMedoids,
    KModes,
    KPrototypes,
    LatentClass,
    Leiden,
    MeanShift,
    MiniBatchKMeans,
    SpectralClustering,
    ThresholdClustering,
    hdbscan,
    metrics,
)
from tests.contract import oracles
from tests.contract.classifiers import CLASSIFIERS
from tests.contract.kinds import (
    WEIGHT_CHECKS,
    Estimator,
    ExternalIndex,
    Index,
    OfHdbscanPackage,
    OnCategories,
    OnColumns,
)
from tests.reference import dbcv, external, internal

MEMBERS = [
    Estimator(AffinityPropagation(0.7), oracles.nearest_exemplar, large=600, budget=math.inf),
    Estimator(AgglomerativeClustering(4), oracles.closest_ward_merges),
    Estimator(
        BayesianGaussianMixture(4),
        oracles.conjugate_posterior,
        start=oracles.one_component,
        differs=("reg_covar",),
        budget=7e6,
        checked={"n_components": 1},
    ),
    Estimator(
        Birch(n_clusters=4),
        oracles.feature_tree,
        lengths=("threshold",),
        differs=("root_", "dummy_leaf_"),
        large=30_000,
    ),
    Estimator(
        BisectingKMeans(4),
        oracles.bisections,
        start=oracles.opposite_corners,
        excused=WEIGHT_CHECKS,
        large=30_000,
    ),
    Estimator(DBSCAN(), oracles.dense_regions, lengths=("eps",), large=30_000),
    Estimator(HDBSCAN(), oracles.stable_clusters, differs=("copy",), large=30_000, sets_aside=True),
    OfHdbscanPackage(
        hdbscan.HDBSCAN(), oracles.stable_clusters_by_other_rows, large=30_000, budget=4e6, sets_aside=True
    ),
    *(
        Estimator(
            GaussianMixture(4, covariance_type=covariance_type),
            oracles.one_round_of_em,
            start=oracles.broad_gaussians,
            differs=("reg_covar",),
            budget=7e6,
            checked={"n_components": 1},  # the default: with more, weights and copies draw different starts
        )
        for covariance_type in ("full", "diag")
    ),
    Estimator(Genie(4), oracles.genie),
    Estimator(KMeans(4), oracles.lloyd, start=oracles.first_rows, excused=WEIGHT_CHECKS, large=100_000),
    Estimator(KMeans(4, metric="cosine"), oracles.nearest_direction, start=oracles.first_rows, large=100_000),
    Estimator(KMedoids(4), oracles.swap_optimum, large=3000),
    Estimator(KMedoids(4, metric="manhattan"), oracles.swap_optimum, large=3000),
    OnCategories(
        KModes(4, n_init=2),
        oracles.modes,
        start=oracles.first_prototypes,
        excused=(*WEIGHT_CHECKS, "check_clustering"),  # whose rows have no value in common
    ),
    Estimator(
        KPrototypes(4, n_init=2), oracles.prototypes, start=oracles.first_prototypes, excused=WEIGHT_CHECKS
    ),
    Estimator(
        LatentClass(4, n_init=2),
        oracles.one_round_of_latent_classes,
        start=oracles.broad_classes,
        checked={"n_components": 1},  # as for GaussianMixture
    ),
    Estimator(Leiden(), oracles.connected_communities, budget=8e7),  # for the sample's distances
    Estimator(Leiden(n_clusters=4, metric="manhattan"), oracles.connected_communities, budget=2e7),
    Estimator(MeanShift(1.5), oracles.modes_of_density, lengths=("bandwidth",), checked={"bandwidth": None}),
    Estimator(
        MiniBatchKMeans(4),
        oracles.mini_batches,
        start=oracles.a_few_batches,
        excused=WEIGHT_CHECKS,
        large=100_000,
    ),
    Estimator(OPTICS(xi=0.5), oracles.reachability_order, checked={"xi": 0.3}),
    Estimator(
        SpectralClustering(4, affinity="nearest_neighbors", n_neighbors=45, assign_labels="cluster_qr"),
        oracles.normalized_cut,
        checked={"n_neighbors": 10},  # the default: the checks have too few rows for more
        budget=1e8,  # the embedding has a column for each cluster; one n × n matrix would be 8e8
    ),
    Estimator(ThresholdClustering(2.0), oracles.narrow_and_unmergeable, lengths=("threshold",), budget=6e7),
    OnColumns(FeatureAgglomeration(), oracles.ward_merges_of_columns),
    *CLASSIFIERS,
    Index(metrics.calinski_harabasz_score, internal.calinski_harabasz_score, large=50_000),
    Index(metrics.davies_bouldin_score, internal.davies_bouldin_score, large=50_000),
    Index(metrics.davies_bouldin_score, internal.davies_bouldin_score, options={"scatter": "pairwise"}),
    Index(metrics.dbcv_score, dbcv.dbcv_score),
    Index(metrics.dunn_score, internal.dunn_score),
    Index(metrics.silhouette_samples, internal.silhouette_samples),
    Index(metrics.silhouette_score, internal.silhouette_score),
    Index(metrics.silhouette_score, internal.silhouette_score, options={"metric": "sqeuclidean"}),
    ExternalIndex(metrics.adjusted_mutual_info_score, external.adjusted_mutual_info_score),
    ExternalIndex(metrics.adjusted_rand_score, external.adjusted_rand_score),
    ExternalIndex(metrics.completeness_score, external.completeness_score),
    ExternalIndex(metrics.fowlkes_mallows_score, external.fowlkes_mallows_score),
    ExternalIndex(metrics.homogeneity_score, external.homogeneity_score),
    ExternalIndex(metrics.matched_accuracy_score, external.matched_accuracy_score),
    ExternalIndex(metrics.mutual_info_score, external.mutual_information),
    ExternalIndex(metrics.normalized_mutual_info_score, external.normalized_mutual_info_score),
    ExternalIndex(metrics.pair_counts, external.pair_counts),
    ExternalIndex(metrics.pair_jaccard_score, external.pair_jaccard_score),
    ExternalIndex(metrics.rand_score, external.rand_score),
    ExternalIndex(metrics.v_measure_score, external.v_measure_score),
]

TRANSFORMERS = [member for member in MEMBERS if isinstance(member, OnColumns)]
ESTIMATORS = [member for member in MEMBERS if isinstance(member, Estimator) and member not in TRANSFORMERS]
INDICES = [member for member in MEMBERS if isinstance(member, Index)]
ON_TABLES = [member for member in MEMBERS if not isinstance(member, ExternalIndex)]
FIRSTS = list({member.name: member for member in reversed(MEMBERS)}.values())[::-1]  # one entry a name
