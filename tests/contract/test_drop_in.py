"""Drop-in: changing the import is the whole migration, and docs/migrating.md lists what differs."""

import ast
import inspect
import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import julei
from tests.contract.compare import assert_agree, attributes, bits
from tests.contract.members import ESTIMATORS, FIRSTS, INDICES, MEMBERS, TRANSFORMERS

PAGE = Path(__file__).parents[2] / "docs" / "migrating.md"
TWINNED = [member for member in FIRSTS if member.twin]
COMPARABLE = [m for m in MEMBERS if m.twin and set(m.options) <= set(inspect.signature(m.twin).parameters)]


def twin_parameters(member):
    parameters = inspect.signature(member.twin).parameters
    return {
        name: p for name, p in parameters.items() if p.default != "deprecated" and p.kind != p.VAR_KEYWORD
    }


def twin_of(model, member):
    names = twin_parameters(member).keys() - set(member.differs)
    return member.twin(**{name: value for name, value in model.get_params().items() if name in names})


@pytest.mark.parametrize("member", TWINNED, ids=str)
def test_arguments_and_defaults_are_scikit_learns(member):
    def described(parameters):
        placed = ((place, p) for place, p in enumerate(parameters.values()) if p.name not in member.differs)
        return {(p.name, p.default, min(place, n_positional)) for place, p in placed}

    n_positional = 1 if member in ESTIMATORS else 2  # the rest are keywords, even where scikit-learn's aren't
    assert described(twin_parameters(member)) - described(member.signature) == set()


@pytest.mark.parametrize("member", TWINNED, ids=str)
def test_each_difference_is_documented(member):
    sections = re.split(r"^#+ ", PAGE.read_text(encoding="utf-8"), flags=re.MULTILINE)
    section = next((text for text in sections if text.startswith(f"`{member.name}`")), None)
    if member in INDICES:
        section = next((text for text in sections if f"`{member.name}`" in text), None)
    assert section, f"{PAGE.name} has no section on {member.name}."
    section += next(text for text in sections if text.startswith("Every estimator"))
    added = member.signature.keys() - twin_parameters(member).keys()
    differences = [*added, *member.differs, *getattr(member, "excused", ())]
    assert [name for name in differences if f"`{name}" not in section] == []


@pytest.mark.parametrize("member", [m for m in COMPARABLE if m in ESTIMATORS], ids=str)
def test_the_same_start_gives_the_same_partition_and_attributes(member):
    X, y = member.sample(400, 20)
    ours = member.started(X, y)
    theirs = twin_of(ours, member)
    with warnings.catch_warnings(action="ignore"):
        expected = theirs.fit_predict(X)
    assert_agree({"labels_": ours.fit_predict(X)}, {"labels_": expected})
    public = {name for name in dir(theirs) if not name.startswith("_") and hasattr(theirs, name)}
    assert public - set(dir(ours)) - set(member.differs) == set()
    shapes = {
        name: np.shape(value) for name, value in attributes(theirs).items() if name not in member.differs
    }
    assert {name: np.shape(getattr(ours, name)) for name in shapes} == shapes


@pytest.mark.parametrize("member", [m for m in COMPARABLE if m in INDICES], ids=str)
def test_an_index_has_scikit_learns_value(member):
    X, y = member.sample(400, 20)
    assert_agree(member.run(X, y), {"score": member.twin(X, y, **member.options)})


def failed_checks(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 20
    return {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}


@pytest.mark.parametrize("member", [m for m in FIRSTS if m in ESTIMATORS + TRANSFORMERS], ids=str)
def test_scikit_learns_own_checks(member):
    failed = failed_checks(member.new(**member.checked))
    assert {name: error for name, error in failed.items() if name not in member.excused} == {}
    if member.excused and member.twin:
        with warnings.catch_warnings(action="ignore"):
            assert set(member.excused) <= failed_checks(twin_of(member.new(), member)).keys()


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_a_grid_search_over_a_pipeline(member):
    X, y = member.sample()
    pipeline = make_pipeline(FunctionTransformer(np.negative), member.new())
    grid = {f"{pipeline.steps[-1][0]}__n_jobs": [1, 2]}
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.5
    np.testing.assert_array_equal(search.predict(X), member.run(-X, y)["predict"])


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_clones_and_pickles_behave_as_the_original(member):
    X, y = member.sample()
    model = member.started(X, y).fit(X, y)
    assert attributes(clone(model)) == {}
    for copy in (clone(model).fit(X, y), pickle.loads(pickle.dumps(model))):
        assert bits(attributes(copy)) == bits(attributes(model))
        np.testing.assert_array_equal(copy.predict(X + 1), model.predict(X + 1))


def test_only_public_scikit_learn_is_imported_and_never_its_clustering():
    imported = set()
    for source in Path(julei.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {prefix + alias.name for alias in node.names}
    assert "sklearn.base.BaseEstimator" in imported
    assert [name for name in imported if re.match(r"sklearn(\.cluster|\.mixture|\b.*\._)", name)] == []
