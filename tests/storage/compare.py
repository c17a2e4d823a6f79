"""Equality of models, down to types and bits."""

import copy
import dataclasses
import inspect

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from julei import load, save
from tests.contract.compare import attributes


def reloaded(model, folder):
    save(model, folder / "model.julei")
    return load(folder / "model.julei")


def assert_same(found, wanted):
    assert type(found) is type(wanted)
    if isinstance(wanted, BaseEstimator):
        assert vars(found).keys() == vars(wanted).keys()  # the private parts too
        assert_same(found.get_params(deep=False), wanted.get_params(deep=False))
        assert_same(attributes(found), attributes(wanted))
        assert_same(getattr(found, "feature_names_in_", None), getattr(wanted, "feature_names_in_", None))
    elif dataclasses.is_dataclass(wanted):
        for field in dataclasses.fields(wanted):
            assert_same(getattr(found, field.name), getattr(wanted, field.name))
    elif isinstance(wanted, dict):
        assert_same(list(found.items()), list(wanted.items()))
    elif isinstance(wanted, list | tuple):
        for pair in zip(found, wanted, strict=True):
            assert_same(*pair)
    elif isinstance(wanted, np.random.RandomState):
        assert_same(found.get_state(), wanted.get_state())
    elif isinstance(wanted, np.ndarray):
        assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
        assert_same(found.tolist(), wanted.tolist())
    elif sparse.issparse(wanted):
        assert (found.shape, found.dtype, (found != wanted).nnz) == (wanted.shape, wanted.dtype, 0)
    elif isinstance(wanted, pd.DataFrame):
        pd.testing.assert_frame_equal(found, wanted, check_exact=True)
    elif hasattr(wanted, "equals"):
        assert found.equals(wanted)
    else:
        assert found is wanted or found == wanted or repr(found) == repr(wanted) == "nan"


def results(model, X):
    """Call every public method that needs only rows, or nothing."""
    model, found = copy.deepcopy(model), {}  # a RandomState moves on
    for name in dir(model):
        if name.startswith(("_", "fit", "set_", "inverse", "get_metadata", "get_params")):
            continue
        if inspect.ismethod(method := getattr(model, name, None)):
            needed = [p.name for p in inspect.signature(method).parameters.values() if p.default is p.empty]
            if needed in ([], ["X"]):
                found[name] = method(*[X] * len(needed))
    return found
