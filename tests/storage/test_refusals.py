"""What can't be saved, and files that can't be loaded."""

import io
import pickle
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from sklearn import cluster
from sklearn.pipeline import make_pipeline

from julei import DBSCAN, HDBSCAN, Genie, KMeans, KMedoids, TableEncoder, load, save
from julei.distances import Gower, MinkovDM
from julei.storage._versions import current_version
from tests.storage import archives
from tests.storage.compare import assert_same
from tests.storage.samples import TABLE, X, quietly
from tests.storage.stored import FOLDER, NEW_ROWS

CURRENT = FOLDER / str(current_version())


class OurKMeans(KMeans):
    pass


def fitted(**changes):
    model = KMeans(3, random_state=0).fit(X)
    vars(model).update(changes)
    return model


def gap(a, b):
    return abs(a - b).sum()


@pytest.fixture
def path(tmp_path):
    save(fitted(), tmp_path / "model.julei")
    return tmp_path / "model.julei"


@pytest.mark.parametrize(
    ("make", "words"),
    [
        *((cls, "not fitted; call fit") for cls in (KMeans, DBSCAN, Genie, TableEncoder, Gower, MinkovDM)),
        (lambda: KMedoids(3, metric=gap).fit(X), "metric is a function"),
        (lambda: DBSCAN(metric=gap).fit(X), "metric is a function"),
        (lambda: HDBSCAN(metric=gap).fit(X).set_params(metric="cosine"), "metric is a function"),
        (lambda: fitted(init=gap), "init: it is a function"),
        (lambda: fitted(random_state=object()), "random_state: it holds a value of the type object"),
        (lambda: fitted(random_state=np.random.RandomState(np.random.PCG64(0))), "PCG64"),
        (lambda: fitted(cluster_centers_=X[:2]), r"cluster_centers_: expected the shape \(3, 3\)"),
        (lambda: fitted(note_="mine"), "no field note_"),
        (lambda: OurKMeans(3).fit(X), "OurKMeans: save takes one of julei's own"),
        (lambda: cluster.KMeans(3), "sklearn KMeans"),
        (lambda: make_pipeline(TableEncoder(), KMeans(3)).fit(TABLE), "step by step"),
        (lambda: "model.julei", "and then a path"),
    ],
)
def test_what_cannot_be_saved_leaves_the_old_file(make, words, path):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=words):
        save(make(), path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_fails_halfway_leaves_the_old_file(failure, path, monkeypatch):
    def fail(*arguments, **options):
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(ValueError if isinstance(failure, OSError) else KeyboardInterrupt):
        save(fitted(n_iter_=7), path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_paths_that_are_no_files(tmp_path):
    for path, saving, loading in (
        (tmp_path, "is a folder", "Is a directory"),
        (tmp_path / "absent" / "model", "folder does not exist", "No such file"),
    ):
        with pytest.raises(ValueError, match=saving):
            save(fitted(), path)
        with pytest.raises(ValueError, match=loading):
            load(path)


def test_foreign_files(path):
    np.savez(arrays := io.BytesIO(), X)
    zipfile.ZipFile(empty := io.BytesIO(), "w").close()
    for content in (b"", b"a,b\n1,2\n", pickle.dumps(fitted()), arrays.getvalue(), empty.getvalue()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"model\.julei' is not a model that julei saved"):
            load(path)


def test_a_newer_file_is_refused_before_its_model_is_read(path):
    archives.write(path, {"version": current_version() + 1, "written_by": "9.1"}, {"0.npy": b"new"})
    with pytest.raises(ValueError, match=r"saved by the newer julei '9\.1'.*upgrade julei"):
        load(path)


def test_a_file_that_is_cut_short(path):
    content = path.read_bytes()
    for length in range(2, len(content), 37):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="is damaged or cut short"):
            load(path)


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    content, wanted, messages = path.read_bytes(), fitted(), []
    for place in range(0, len(content), 3):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1 << place % 8]) + content[place + 1 :])
        try:
            model = load(path)
        except ValueError as refusal:
            messages.append(str(refusal))
        else:
            assert_same(model, wanted)
    assert len(messages) > len(content) / 4
    assert [each for each in messages if "is damaged" not in each and "not a model" not in each] == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": "1"}, "version is not a whole number"),
        ({"model": [1]}, "holds no fitted model"),
        ({"model": {"$kind": "collections.Counter"}}, "unknown kind 'collections.Counter'"),
        ({"model": {"$kind": "array", "file": "9.npy"}}, "'9.npy' is missing"),
    ],
)
def test_documents_that_julei_would_not_write(change, words, path):
    document, arrays = archives.read(path)
    with pytest.raises(ValueError, match=f"damaged.*{words}"):
        load(archives.write(path, document | change, arrays))


def test_an_array_is_neither_unpickled_nor_larger_than_its_bytes(path):
    document, arrays = archives.read(path)
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(vast := io.BytesIO(), header)
    for array in (np.array([None]), vast.getvalue()):
        with pytest.raises(ValueError, match=r"damaged.*0\.npy"):
            load(archives.write(path, document, arrays | {"0.npy": array}))


def test_a_frame_of_a_library_that_is_absent(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(ValueError, match="holds a frame of polars, so install that"):
        load(CURRENT / "KMedoids-polars-table.julei")


def wrong_arrays(array):
    yield from (array[:-1], array[:0], array[..., :-1], array[None], array.astype(str))
    if array.dtype.kind in "if":
        yield from (array + np.int64(1000), -array - 5, np.full(array.shape, np.nan))


def wrong_files(path):
    """Yield the document and the arrays with one thing wrong. Of like objects, only the first is changed."""
    document, arrays = archives.read(path)
    for name, array in arrays.items():
        yield from ((document, arrays | {name: wrong}) for wrong in wrong_arrays(array))
    model = document["model"]
    nodes = archives.objects(
        [model.get(key) for key in ("encoding", "estimator")] if "encoding" in model else model
    )
    for node in {tuple(node): node for node in reversed(list(nodes))}.values():
        for key, value in list(node.items()):
            for node[key] in (None, "x", *((-1, 1000) if type(value) in (int, float) else ())):
                yield document, arrays
            node[key] = value


@pytest.mark.parametrize("field", ["centers", "clusters", "low", "high", "exponents", "origin", "axes"])
def test_damaged_prototypes_are_refused(field, tmp_path):
    document, arrays = archives.read(CURRENT / "Analysis-prototypes-numbers.julei")
    model = document["model"]["estimator"]
    name = (model | model["projection"])[field]["file"]
    array = arrays[name]
    for wrong in (array[:-1], array[:0], array[None], array.astype(str), np.full(array.shape, np.nan)):
        with pytest.raises(ValueError, match="damaged"):
            load(archives.write(tmp_path / "wrong", document, arrays | {name: wrong}))


SLOW_AND_ALIKE = (
    "Analysis-auto",
    "Analysis-prototypes",
    "Analysis-classes",
    "Analysis-genie",
    "KMedoids-p",
    "KMedoids-arrow",
)
CHANGED = [path for path in sorted(CURRENT.glob("*.julei")) if not path.name.startswith(SLOW_AND_ALIKE)]


@pytest.mark.parametrize("stored", CHANGED, ids=lambda path: path.stem)
def test_no_wrong_field_gets_past_the_checks(stored, tmp_path):
    """Where indexing is checked, as by `make test-bounds`, a kernel that goes astray raises IndexError."""
    new, n_refused = NEW_ROWS[stored.stem.rpartition("-")[2]], 0
    for document, arrays in wrong_files(stored):
        try:
            model = load(archives.write(tmp_path / "wrong", document, arrays))
        except ValueError:
            n_refused += 1
            continue
        if use := getattr(model, "predict", None) or getattr(model, "transform", None):
            with suppress(ValueError):
                assert len(quietly(use, new)) == new.shape[0]
    assert n_refused > 10
