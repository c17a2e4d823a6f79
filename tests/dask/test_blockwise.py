"""Fitted estimators answer lazily, and whatever can't work on Dask says so without computing."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import julei
from julei import distances, hierarchy, plot
from julei._backends.dask_blocks import Blocks
from tests.contract.kinds import ExternalIndex
from tests.contract.members import ESTIMATORS, INDICES
from tests.dask.blocks import in_this_process, nothing_computed, of_unknown_lengths, uneven

METHODS = ("predict", "transform", "predict_proba", "score_samples", "assign")
FIT_ON_DASK = ("KMeans", "GaussianMixture", "BayesianGaussianMixture", "LatentClass", "DBSCAN")
X, y = ESTIMATORS[0].sample()
TABLE = pd.DataFrame({"size": X[:, 0], "kind": np.array(list("abcd"))[y]})


def as_frame(rows):
    return pd.DataFrame(rows).add_prefix("x")


def lazy_frame(frame):
    return dd.from_pandas(frame, npartitions=3)


def assert_answers_lazily(model, rows, lazy):
    for name in filter(lambda name: hasattr(model, name), METHODS):
        with nothing_computed():
            found = getattr(model, name)(lazy)
        expected = getattr(model, name)(rows)
        assert (found.dtype, found.shape[1:]) == (expected.dtype, expected.shape[1:])
        assert_array_equal(found.chunks[0], getattr(lazy, "chunks", [[np.nan] * 3])[0])
        with in_this_process():
            assert_array_equal(found.compute(), expected, strict=True)


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_every_estimator_answers_block_by_block(member):
    model = member.new().fit(X, y)
    for lazy in (uneven(X), of_unknown_lengths(X), da.from_array(X, chunks=(70, 1))):
        assert_answers_lazily(model, X, lazy)
    assert_answers_lazily(member.new().fit(as_frame(X), y), as_frame(X), lazy_frame(as_frame(X)))
    with pytest.raises(NotFittedError):
        member.new().predict(uneven(X))


def test_models_travel_to_workers(client):
    models = [member.new().fit(X, y) for member in ESTIMATORS]
    expected = [model.predict(X) for model in models]
    found = client.compute([model.predict(uneven(X, (0, 1))) for model in models], sync=True)
    assert_array_equal(found, expected)


def test_types_follow_the_rows_and_the_classes():
    narrow = X.astype(np.float32)
    assert_answers_lazily(julei.KMeans(4, random_state=0).fit(X), narrow, uneven(narrow))
    assert_answers_lazily(julei.LVQ(random_state=0).fit(X, np.array(["a", "bb", "c", "d"])[y]), X, uneven(X))


@pytest.mark.parametrize(
    "model", [julei.KMedoids(4, metric="gower"), julei.TableEncoder(), distances.MinkovDM()]
)
def test_frames_keep_their_text(model):
    assert_answers_lazily(model.fit(TABLE, y), TABLE, lazy_frame(TABLE))


def test_a_later_fit_leaves_an_answer_alone():
    model = julei.KMeans(4, random_state=0).fit(X)
    expected, lazy = model.predict(X), model.predict(uneven(X))
    model.set_params(n_clusters=2).fit(X)
    with in_this_process():
        assert_array_equal(lazy.compute(), expected)


def test_a_bad_row_is_placed_in_its_block():
    model, bad = julei.KMeans(4, random_state=0).fit(X), X.copy()
    bad[103, 1] = np.nan
    with in_this_process(), pytest.raises(ValueError, match=r"In block 2: X contains NaN in row 3, column 1"):
        model.predict(da.from_array(bad, chunks=(50, -1))).compute()
    with pytest.raises(ValueError, match="table of rows and columns"):
        model.predict(uneven(y))


def assert_refused(call):
    with nothing_computed(), pytest.raises(ValueError, match="is a Dask collection"):
        call()


@pytest.mark.parametrize("member", [m for m in ESTIMATORS if m.name not in FIT_ON_DASK], ids=str)
def test_other_estimators_refuse_to_fit(member):
    for lazy in (uneven(X), lazy_frame(as_frame(X))):
        assert_refused(lambda: member.new().fit(lazy, y))  # noqa: B023
        if member.is_classifier:  # a k-means of any kind scores Dask's rows
            assert_refused(lambda: member.new().fit(X, y).score(lazy, y))  # noqa: B023
    for metric in ("gower", "precomputed") if "metric" in member.signature else ():
        assert_refused(lambda: member.new(metric=metric).fit(uneven(X), y))  # noqa: B023
    if member.is_classifier:
        assert_refused(lambda: member.new().fit(X, uneven(y)))


@pytest.mark.parametrize("member", [m for m in ESTIMATORS if m.takes_weights], ids=str)
def test_rows_in_memory_refuse_lazy_weights(member):
    assert_refused(lambda: member.new().fit(X, y, sample_weight=uneven(y + 1.0)))


@pytest.mark.parametrize("member", [m for m in INDICES if not isinstance(m, ExternalIndex)], ids=str)
def test_internal_indices_refuse(member):
    for rows, labels in [(uneven(X), y), (X, uneven(y)), (lazy_frame(as_frame(X)), uneven(y))]:
        assert_refused(lambda: member.run(rows, labels))  # noqa: B023


def axes():
    return Figure().subplots()


CALLS = {
    "analyze": julei.analyze,
    "select_k": lambda lazy: julei.select_k(julei.KMeans(), lazy, range(2, 4)),
    "pairwise": distances.pairwise,
    "pairwise Y": lambda lazy: distances.pairwise(X, lazy),
    "pairwise gower": lambda lazy: distances.pairwise(lazy, metric="gower"),
    "check_axioms": distances.check_axioms,
    "check_axioms X": lambda lazy: distances.check_axioms(distances.pairwise(X), X=lazy),
    "Gower": distances.Gower().fit,
    "MinkovDM": lambda lazy: distances.MinkovDM().fit(lazy, y),
    "MinkovDM y": lambda _: distances.MinkovDM().fit(TABLE, uneven(y)),
    "TableEncoder": julei.TableEncoder().fit,
    "inverse_transform": lambda lazy: julei.TableEncoder().fit(X).inverse_transform(lazy),
    "partial_fit": lambda lazy: julei.LVQ().partial_fit(lazy, y, classes=range(4)),
    "linkage": hierarchy.linkage,
    "condensed": lambda _: hierarchy.linkage(uneven(np.ones(45))),
    "cut": lambda lazy: hierarchy.cut(lazy, n_clusters=2),
    "describe labels": lambda _: julei.describe(X, uneven(y)),
    "set_output": lambda lazy: julei.KMeans(4).set_output(transform="pandas").fit(X).transform(lazy),
    "clusters": lambda lazy: plot.clusters(lazy, y, ax=axes()),
    "clusters labels": lambda _: plot.clusters(X, uneven(y), ax=axes()),
    "profiles": lambda lazy: plot.profiles(lazy, y, ax=axes()),
    "silhouettes": lambda lazy: plot.silhouettes(lazy, y, ax=axes()),
    "k_distances": lambda lazy: plot.k_distances(lazy, ax=axes()),
    "dendrogram": lambda lazy: plot.dendrogram(lazy, ax=axes()),
}


@pytest.mark.parametrize("name", CALLS)
def test_functions_refuse(name):
    for lazy in (uneven(X), lazy_frame(as_frame(X))):
        assert_refused(lambda: CALLS[name](lazy))  # noqa: B023


def test_a_partition_is_read_by_one_task(tmp_path):
    """Dask would fuse a chain of tasks in some graphs only, and its scheduler warns of a key with two recipes."""
    lazy_frame(TABLE).to_csv(tmp_path / "*.csv", index=False, compute_kwargs={"scheduler": "synchronous"})
    parts = Blocks.of(dd.read_csv(tmp_path / "*.csv")[["size"]] + 1, "X", 2).delayed
    assert len(parts[0].dask) == len(parts) == 3
