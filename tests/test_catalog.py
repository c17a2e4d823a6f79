"""A declaration is all that a method needs, and it agrees with the library."""

import ast
import inspect
import subprocess
import sys

import numpy as np
import pytest

from julei import KMeans, analyze
from julei._backends.threads import Threads
from julei._catalog import METHODS, METRICS, SETTINGS, Method, Setting
from julei._messages import InputError
from julei.analysis import _arguments
from julei.distances._open import open_data
from tests.test_structure import MODULES

X = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0, 0], [9, 9]], 30, axis=0)


class Resolving(KMeans):
    """Chooses a setting itself, as Leiden's method will."""

    def __init__(self, resolution="auto", verbose=0):
        super().__init__(2, random_state=0, verbose=verbose)
        self.resolution = resolution

    def fit(self, X):
        self.resolution_, self.approximate_ = 0.5 if self.resolution == "auto" else self.resolution, True
        return super().fit(X)


def test_a_declaration_gives_a_method_its_setting_its_checks_and_its_report(monkeypatch):
    setting = Setting("resolution", float, "", default="auto", takes_auto=True, fitted="resolution_")
    method = Method(
        f"{__name__}:Resolving",
        "new",
        "a new method",
        settings=[setting],
        reports=lambda model: {"approximate": model.approximate_},
    )
    monkeypatch.setitem(METHODS, "new", method)
    monkeypatch.setitem(SETTINGS, "resolution", setting)
    monkeypatch.setitem(_arguments._CHECKS, "resolution", _arguments._setting)
    found = analyze(X, method="new")
    assert found.to_dict()["parameters"] == {"resolution": 0.5, "approximate": True}
    assert "Found by a new method with resolution 0.5, approximate" in found.to_html()
    assert analyze(X, method="new", resolution=2).to_dict()["parameters"]["resolution"] == 2
    with pytest.raises(InputError, match="resolution must be auto or a number of at least 0"):
        analyze(X, method="new", resolution=-1)
    with pytest.raises(InputError, match="it is for leiden or new"):
        analyze(X, method="dbscan", resolution=1)


@pytest.mark.parametrize("name", METHODS)
def test_a_methods_settings_are_its_estimators_and_are_documented(name):
    method = METHODS[name]
    parameters = inspect.signature(method.load()).parameters
    assert f'"{name}"' in analyze.__doc__
    assert "verbose" in parameters
    assert set(method.needs) <= set(method.setting_names)
    for each in method.settings:
        assert (each.argument or each.name) in parameters
        assert each.name == "k" or f"`{each.name}`" in analyze.__doc__
        shared = SETTINGS[each.name]  # by which a flag is parsed, before the method is known
        for field in ("type", "min", "max", "takes_auto", "is_distance"):
            assert getattr(each, field) == getattr(shared, field)


@pytest.mark.parametrize("name", [name for name in METRICS if not METRICS[name].learns_from_classes])
def test_a_metric_has_a_mean_if_the_library_says_so(name):
    rows = 1 - np.eye(3) if METRICS[name].is_precomputed else X / 20
    assert METRICS[name].has_mean == open_data(rows, name, None, Threads(1)).metric.has_mean


def test_no_code_of_the_analysis_compares_with_a_methods_or_metrics_name():
    packages = tuple(f"julei.{name}" for name in ("analysis", "cli", "report", "storage"))
    found = [
        (name, node.value)
        for name, tree in MODULES.items()
        if name.startswith(packages)
        for comparison in ast.walk(tree)
        if isinstance(comparison, ast.Compare)
        for node in ast.walk(comparison)
        if isinstance(node, ast.Constant) and node.value in {*METHODS, *METRICS} - SETTINGS.keys()
    ]
    assert found == []


@pytest.mark.subprocess
def test_the_catalog_imports_no_heavy_library():
    code = "import sys, julei._catalog; assert not {'numpy', 'numba', 'sklearn'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
