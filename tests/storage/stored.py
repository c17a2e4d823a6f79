"""Write the stored files of the format's current version: `python -m tests.storage.stored`.

Each model has a file, and beside it what the model was and did before it was saved. Once a release has the
version, its folder never changes.
"""

import copy
import datetime
import json
import uuid
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator

import julei
from julei.analysis import Analysis
from julei.cli import main
from julei.distances import Gower, MinkovDM, pairwise
from julei.report import Estimates
from julei.report._words import headline, verdict
from julei.storage._versions import current_version
from tests.contract.compare import attributes
from tests.storage import samples
from tests.storage.compare import results
from tests.storage.samples import NEW, NEW_TABLE, SIZES, TABLE, X, Y

FOLDER = Path(__file__).parent / "stored"

NEW_ROWS = {  # by the last part of a file's name
    "numbers": NEW,
    "huge": NEW * 1e200,
    "wide": samples.wide(NEW),
    "distances": pairwise(NEW, X),
    "table": NEW_TABLE,
    "awkward": samples.awkward_frame(),
    "texts": pd.DataFrame({"said": ["a lost card", "late parcels", None], "vector": NEW[:3].tolist()}),
}


def behaviour(model, name):
    """Return, in JSON's types, what a user can see of a model."""
    new = NEW_ROWS[name.rpartition("-")[2]]
    if isinstance(model, BaseEstimator):
        found = {"parameters": model.get_params(deep=False), **attributes(model), **results(model, new)}
        if isinstance(model, Gower | MinkovDM):
            found["pairwise"] = pairwise(new, metric=model)
        return _plain(found)
    found = {"predict": samples.quietly(model.predict, new)}
    if isinstance(model, Analysis):
        style = "command" if model._command.startswith("julei ") else "python"  # as whatever saved it spoke
        found |= {"labels": model.labels, "profile": model.profile, "summary": model._summary.to_dict(style)}
        found["levels"] = [samples.quietly(level.predict, new) for level in model.levels]
        return _plain(found | {"headline": headline(model._summary), "verdict": [*verdict(model._summary)]})
    return _plain(found | {"summary": model.summary.to_dict("command")})


def _plain(value):
    if isinstance(value, BaseEstimator):
        value = value.get_params(deep=False)
    elif isinstance(value, np.random.RandomState):
        value = copy.deepcopy(value).normal(size=2)
    elif isinstance(frame := nw.from_native(value, pass_through=True), nw.DataFrame):
        value = frame.to_numpy()
    elif isinstance(value, type(np.mean)):
        value = value.__name__
    elif sparse.issparse(value):
        value = sparse.find(value)
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, bool | int | float | None) else str(value)


def _estimators():
    random, gower = np.random.RandomState(0), {"metric": "gower", "random_state": 0}
    yield "KMeans-numbers", julei.KMeans(np.int64(3), metric="cosine", random_state=random).fit(X)
    yield "MiniBatchKMeans-numbers", julei.MiniBatchKMeans(3, batch_size=8, random_state=0).fit(X)
    yield "BisectingKMeans-numbers", julei.BisectingKMeans(3, random_state=0).fit(X)
    yield "Birch-numbers", julei.Birch(0.05, branching_factor=3).fit(X)
    yield "AffinityPropagation-numbers", julei.AffinityPropagation(random_state=0).fit(X)
    yield "FeatureAgglomeration-numbers", julei.FeatureAgglomeration(2).fit(X)
    yield "KModes-table", julei.KModes(3, random_state=0).fit(TABLE)
    yield "KPrototypes-table", julei.KPrototypes(3, random_state=0).fit(TABLE)
    yield "KMedoids-numbers", julei.KMedoids(3, metric="mahalanobis", init=range(3)).fit(X)
    yield "KMedoids-masked-numbers", julei.KMedoids(3, **gower).fit(np.ma.masked_greater(X, 1.3))
    yield "KMedoids-pandas-awkward", julei.KMedoids(3, **gower).fit(NEW_ROWS["awkward"])
    yield "KMedoids-polars-table", julei.KMedoids(3, **gower).fit(pl.DataFrame(samples.columns()))
    yield "KMedoids-arrow-table", julei.KMedoids(3, **gower).fit(pa.table(samples.columns()))
    yield "GaussianMixture-numbers", julei.GaussianMixture(3, random_state=0).fit(X)
    yield (
        "GaussianMixture-auto-numbers",
        julei.GaussianMixture(3, covariance_type="auto", allow_missing=True, random_state=0).fit(X),
    )
    yield "BayesianGaussianMixture-numbers", julei.BayesianGaussianMixture(3, random_state=0).fit(X)
    yield "LatentClass-table", julei.LatentClass(3, ordinal=SIZES, random_state=0).fit(TABLE)
    yield "LVQ-numbers", julei.LVQ(2, variant="olvq1", random_state=0).fit(X, np.array(["a", "b", "猫"])[Y])
    yield "GLVQ-numbers", julei.GLVQ(relevance="matrix", tol=1e-2, random_state=0).fit(X, Y)
    minkowski = {"metric": "minkowski", "metric_params": {"p": 3, "w": (2, 0, 1)}}
    yield "DBSCAN-numbers", julei.DBSCAN(0.2, border="nearest", **minkowski).fit(X)
    yield "DBSCAN-distances", julei.DBSCAN(0.2, metric="precomputed").fit(pairwise(X))
    yield "DBSCAN-wide", julei.DBSCAN(0.02, metric="cosine").fit(samples.wide(X))
    yield "HDBSCAN-numbers", julei.HDBSCAN(4, store_centers="both").fit(X)
    yield "OPTICS-numbers", julei.OPTICS(4, xi=0.3).fit(X)
    yield "MeanShift-numbers", julei.MeanShift(0.3, cluster_all=False).fit(X)
    yield "HDBSCAN-package-numbers", julei.hdbscan.HDBSCAN(4, 2, cluster_selection_persistence=0.1).fit(X)
    yield "Leiden-numbers", julei.Leiden(n_neighbors=5, metric="cosine", random_state=0).fit(X)
    yield "Leiden-distances", julei.Leiden(metric="adjacency", random_state=0).fit(pairwise(X))
    yield "SpectralClustering-numbers", julei.SpectralClustering(3, random_state=0).fit(X)
    yield "AgglomerativeClustering-huge", julei.AgglomerativeClustering(3).fit(X * 1e200)
    yield "Genie-table", julei.Genie(3, metric=MinkovDM(ordinal=SIZES).fit(TABLE, Y)).fit(TABLE)
    yield (
        "ThresholdClustering-distances",
        julei.ThresholdClustering(0.4, metric="precomputed").fit(pairwise(X)),
    )
    yield "TableEncoder-table", julei.TableEncoder(ordinal=SIZES).set_output(transform="pandas").fit(TABLE)
    yield "Gower-table", Gower(weights=pd.Series({"height": 2.0}), categorical={"colour"}).fit(TABLE)
    labels = [b"\xff", Decimal("1.10"), uuid.UUID(int=5), frozenset([1]), pd.Period("2020-01", "M")]
    labels += [
        datetime.date(2020, 1, 2),
        datetime.time(3),
        datetime.timedelta(1),
        datetime.datetime(2020, 1, 2),
    ]
    yield "MinkovDM-table", MinkovDM(np.inf, weights={0: 2}).fit(TABLE, 4 * labels)


def _analyses():
    named = samples.columns() | {"kind": np.array(["a", "b", "c"])[Y]}
    searched = julei.analyze(named, truth="kind", ordinal=SIZES)
    estimated = replace(searched._summary, estimated=Estimates(30, ["silhouette"]))  # as a large table has
    yield "Analysis-auto-table", replace(searched, _summary=estimated)
    yield "Analysis-dbscan-table", julei.analyze(named, method="dbscan", metric="minkovdm", classes="kind")
    yield "Analysis-genie-table", julei.analyze(named, k=3, method="genie", metric="gower", truth="kind")
    nested = np.vstack([X + np.array([shift, 0, 0]) for shift in (0, 0.01, 9, 9.01)])
    yield "Analysis-prototypes-numbers", julei.analyze(nested)
    yield "Analysis-classes-table", julei.analyze(named, columns=["colour", "size"], k=(2, 3))
    listed = named | {"name": [f"row {row}" for row in range(len(Y))]}
    kept = {"row_names": "name", "describe": ["kind"], "keep_rows": True}
    yield "Analysis-listed-table", julei.analyze(listed, k=3, method="kmeans", **kept)
    said = {"said": np.array(["I lost my card", "The parcel is late", "退款"])[Y], "vector": X}
    yield "Analysis-kmeans-texts", julei.analyze(said, text="said", k=3, method="kmeans", keep_rows=True)
    with TemporaryDirectory() as folder:
        pd.DataFrame(named).to_csv(rows := f"{folder}/rows.csv", index=False)
        assert (
            main(["lvq", rows, "--target", "kind", "--relevance", "diagonal", "--save", f"{rows}.julei"]) == 0
        )
        yield "Classifier-table", julei.load(f"{rows}.julei")


if __name__ == "__main__":
    (folder := FOLDER / str(current_version())).mkdir(parents=True)
    for name, model in (*_estimators(), *_analyses()):
        julei.save(model, folder / f"{name}.julei")
        (folder / f"{name}.json").write_text(json.dumps(behaviour(model, name)) + "\n")
