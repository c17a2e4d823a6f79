"""A good guest: it takes input as it comes and leaves it alone, and it lives with the rest of the process."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.utils import get_tags

from tests.contract.compare import assert_agree, bits, outcome
from tests.contract.kinds import heavy_bits
from tests.contract.members import ESTIMATORS, MEMBERS
from tests.interpreter import run_python


def mapped(array, folder):
    np.save(path := folder / f"{len(list(folder.iterdir()))}.npy", array)
    return np.load(path, mmap_mode="r")


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def framed(table, column):
    return lambda a: table({f"column {j}": a[:, j] for j in range(a.shape[1])}) if a.ndim == 2 else column(a)


FORMS = {
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    "strided": lambda a: a[..., ::-1].repeat(2, axis=-1)[..., ::-2],
    "Fortran order": np.asfortranarray,
    "unaligned": unaligned,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "int64": lambda a: a.astype(np.int64),
    "int8": lambda a: a.astype(np.int8),
    "list": np.ndarray.tolist,
    "pandas": framed(pd.DataFrame, pd.Series),
    "pandas, nullable": lambda a: framed(pd.DataFrame, pd.Series)(a).convert_dtypes(),
    "Polars": framed(pl.DataFrame, pl.Series),
    "Arrow": framed(pa.table, pa.array),
}


@pytest.mark.parametrize("member", MEMBERS, ids=str)
def test_every_form_of_input_gives_the_same_result(member, tmp_path):
    X, y = member.sample()
    X = np.round(X)
    expected = member.run(X, y)
    for name, form in (FORMS | {"memory-mapped": lambda a: mapped(a, tmp_path)}).items():
        np.testing.assert_equal(member.run(form(X), form(y)), expected, err_msg=name)


@pytest.mark.parametrize("member", MEMBERS, ids=str)
def test_inputs_are_unchanged_and_stay_writable(member):
    for dtype in (np.float64, np.float32):
        given = [member.sample()[0].astype(dtype), member.sample()[1].copy()]
        before = [array.copy() for array in given]
        member.run(*given, **member.accepted(copy=False, copy_x=False))
        np.testing.assert_equal(given, before)
        assert all(array.flags.writeable for array in given)


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_parameters_and_weights_are_unchanged(member):
    X, y = member.sample()
    model = member.started(X, y)
    extras = {"sample_weight": np.arange(1.0, len(X) + 1)} if member.takes_weights else {}
    before = bits(model.get_params() | extras)
    model.fit(X, y, **extras)
    assert bits(model.get_params() | extras) == before


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
@pytest.mark.parametrize("form", ["pandas", "Polars", "Arrow"])
def test_the_columns_of_a_frame_are_remembered(member, form):
    X, y = member.sample()
    model = member.new().fit(FORMS[form](X), y)
    assert model.feature_names_in_.tolist() == ["column 0", "column 1", "column 2"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(pd.DataFrame(X, columns=model.feature_names_in_[::-1]))


@pytest.mark.parametrize("member", [m for m in ESTIMATORS if get_tags(m.subject).input_tags.sparse], ids=str)
def test_sparse_rows_give_the_same_clusters_and_are_unchanged(member):
    X, y = member.sample()
    unsorted = sparse.csr_array((X[:, ::-1].ravel(), np.tile([2, 1, 0], len(X)), 3 * np.arange(len(X) + 1)))
    before = bits(vars(unsorted))
    assert_agree(member.run(unsorted, y), outcome(member.run(X, y)))
    assert bits(vars(unsorted)) == before


@pytest.mark.parametrize("member", MEMBERS, ids=str)
def test_several_threads_may_call_at_once(member):
    expected = heavy_bits(member)
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(member.heavy) for _ in range(2)]
    assert [bits(call.result()) for call in calls] == [expected] * 2


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_several_threads_may_share_a_fitted_model(member):
    model = member.new().fit(*member.sample())
    parts = np.split(member.sample(4000, 20)[0], 8)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(model.predict, parts)), list(map(model.predict, parts)))


@pytest.mark.subprocess
def test_importing_loads_neither_numba_nor_scikit_learn():
    script = """
        import sys, julei
        print(sorted({"numba", "sklearn"} & sys.modules.keys()), set(julei.__all__) <= set(dir(julei)))
    """
    assert run_python(script) == "[] True"


@pytest.mark.subprocess
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and interval timers")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
class TestInAnotherProcess:
    """One interpreter serves all members and all of these tests: see `visit.py`."""

    @pytest.fixture(scope="class")
    @staticmethod
    def report():
        for member in MEMBERS:  # the visitor can read the kernel cache, but not fill it
            heavy_bits(member)
            member.run(*member.sample())
        return json.loads(run_python("from tests.contract.visit import main; main()"))

    @pytest.mark.parametrize("member", MEMBERS, ids=str)
    @pytest.mark.parametrize("circumstance", ["with no writable folder", "after fork"])
    def test_results_are_the_same(self, report, member, circumstance):
        assert report[circumstance][str(member)] == heavy_bits(member)

    @pytest.mark.parametrize("member", MEMBERS, ids=str)
    def test_ctrl_c_is_prompt_and_breaks_nothing(self, report, member):
        delay, afterwards = report["interrupted"][str(member)]
        assert delay < 3  # seconds of processor time on two threads, which a busy machine doesn't stretch
        assert afterwards == bits(member.run(*member.sample()))

    def test_no_global_setting_changes(self, report):
        assert report["settings after"] == report["settings before"]
