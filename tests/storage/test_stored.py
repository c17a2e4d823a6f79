"""A file that any release saved opens whole. `stored.py` wrote these, with a folder for each version."""

import json
import zipfile
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

import julei
from julei import load, save
from julei.analysis import Analysis
from julei.analysis.fitting._prototypes import NearestPrototype
from julei.storage import _versions
from julei.storage._document import KINDS, MODELS
from tests.report.pages import Page
from tests.storage import archives
from tests.storage.samples import NEW, X
from tests.storage.stored import FOLDER, behaviour

FILES = sorted(FOLDER.glob("*/*.julei"))
CURRENT = FOLDER / str(_versions.current_version())
REWORDED = {  # since format 1, in the headline and the verdict
    "3 clusters, with no clear gaps": "3 segments of one cloud",
    "The clusters may be only slices of one cloud of rows, or groups that overlap.": (
        "The rows form one cloud with no natural groups. The segments divide it into rows that are alike."
        '", "Of the 3, 2 do not come back reliably when the rows are resampled.'
    ),
    "The clusters cut across the groups that the rows form.": (
        "The rows form groups that overlap, so some rows lie between two clusters."
    ),
}


def assert_keeps(found, wanted, place=""):
    """A later release may have more attributes and keys, and another processor rounds in its own way."""
    if isinstance(wanted, dict):
        for key, item in wanted.items():
            assert_keeps(found[key], item, f"{place}/{key}")
    elif isinstance(wanted, list):
        for pair in zip(found, wanted, strict=True):
            assert_keeps(*pair, place)
    else:
        assert found == (pytest.approx(wanted, 1e-9, nan_ok=True) if type(wanted) is float else wanted), place


def assert_whole(model, path):
    wanted = path.with_suffix(".json").read_text()
    for old, new in REWORDED.items():
        wanted = wanted.replace(old, new)
    assert_keeps(behaviour(model, path.stem), json.loads(wanted))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_is_and_does_what_it_did_when_it_was_saved(path, tmp_path):
    model = load(path)
    assert type(model).__name__ == path.stem.partition("-")[0]
    assert_whole(model, path)
    save(model, tmp_path / "again")
    assert_whole(load(tmp_path / "again"), path)
    if isinstance(model, Analysis):
        assert model.to_html().count("<svg") >= len({*model.figure_names} - {"profiles"}) > 0


def test_a_report_of_format_1_has_plain_means_for_its_geometric_ones():
    analysis = load(FOLDER / "1/Analysis-messy-table.julei")
    skewed, text = analysis.to_dict()["profile"]["重量"], Page(analysis.to_html()).text
    assert f"重量 is high mean {skewed['means'][2]:.1f}, against {skewed['overall_mean']:.1f} overall" in text
    assert skewed["medians"] is None
    assert "(median)" not in text


def test_the_stored_automatic_analyses_are_of_both_kinds_and_have_no_map():
    shapes, classes = (
        load(CURRENT / f"Analysis-{name}.julei") for name in ("prototypes-numbers", "classes-table")
    )
    assert isinstance(shapes._assigner.model, NearestPrototype)
    assert isinstance(classes._assigner.model, julei.LatentClass)
    assert len(shapes.levels) > 1
    assert {level._figures.map for level in (*shapes.levels, *classes.levels)} == {None}


@pytest.mark.parametrize(
    ("name", "structure"), [("auto", "separate"), ("cloud", "none"), ("split", "overlapping"), ("gmm", None)]
)
def test_an_analysis_of_format_1_has_the_verdict_that_it_gave(name, structure):
    analysis = load(FOLDER / f"1/Analysis-{name}-table.julei")
    assert (analysis.structure, analysis.levels) == (structure, [analysis])


def test_every_version_and_every_kind_has_a_stored_file():
    assert {int(path.parent.name) for path in FILES} == set(range(1, _versions.current_version() + 1))
    documents = [archives.read(path)[0] for path in CURRENT.glob("*.julei")]
    assert {each["model"]["$kind"] for each in documents} == {kind.name for kind in MODELS.values()}
    kinds = {node.get("$kind") for node in archives.objects(documents)}
    assert kinds ^ {*KINDS, "array", None} == {"encoding.sentence_model"}  # pinned in tests/cli/test_text.py


def test_every_public_estimator_can_be_saved():
    public = [getattr(home, name) for home in (julei, julei.distances) for name in home.__all__]
    assert {each for each in public if isinstance(each, type) and issubclass(each, BaseEstimator)} < set(
        MODELS
    )


def test_the_page_names_every_kind():
    page = (Path(__file__).parents[2] / "docs/reference/kinds.md").read_text(encoding="utf-8")
    assert [name for name in KINDS if f"`{name}`" not in page] == []


def test_the_byte_order_the_layout_and_compression_make_no_difference(tmp_path):
    for path in CURRENT.glob("*.julei"):
        document, arrays = archives.read(path)
        swapped = {name: each.astype(each.dtype.newbyteorder(), order="F") for name, each in arrays.items()}
        assert_whole(load(archives.write(tmp_path / "other", document, swapped, zipfile.ZIP_DEFLATED)), path)


def test_an_older_file_takes_each_later_upgrade_in_turn(tmp_path, monkeypatch):
    def double(model, arrays):
        model["attributes"]["n_iter_"] *= 2
        return model

    def shift(model, arrays):
        model["attributes"]["n_iter_"] += 1
        arrays[model["attributes"]["cluster_centers_"]["file"]] += 10
        return model

    model, upgrades = julei.KMeans(3, random_state=0).fit(X), list(_versions.UPGRADES)
    monkeypatch.setattr(_versions, "UPGRADES", upgrades)
    for name, upgrade in (("oldest", double), ("older", shift)):
        save(model, tmp_path / name)
        upgrades.append(upgrade)
    assert load(tmp_path / "oldest").n_iter_ == 2 * model.n_iter_ + 1
    assert load(tmp_path / "older").n_iter_ == model.n_iter_ + 1
    assert (load(tmp_path / "older").predict(NEW + 10) == model.predict(NEW)).all()


def test_the_upgrade_renames_fields_but_never_a_users_keys():
    own = {"kept": 1, "reach": {"parts": 2}, "state": {"kept": 3}}
    old = {"$kind": "Genie", "parameters": own, "state": {"reach": 4}, "of": [{"$kind": "figures.reach"}]}
    changed = {"state": {"max_distance": 4}, "of": [{"$kind": "figures.k_distances"}]}
    assert _versions.UPGRADES[0](old, {}) == old | changed
