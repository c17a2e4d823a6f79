from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest

from julei import LatentClass
from tests.frozen import stepmix
from tests.mixture.latent.test_tables import SIZES, customers

pytestmark = pytest.mark.filterwarnings("ignore:EM did not converge")


def assert_same(model, expected):
    assert model.levels_ == expected.levels_
    for name in ("weights_", "means_", "covariances_", "reg_covar_", "lower_bounds_"):
        np.testing.assert_allclose(getattr(model, name), getattr(expected, name), rtol=1e-9)
    np.testing.assert_array_equal(model.labels_.compute(), expected.labels_, strict=True)


def test_workers_type_a_frame_as_one_machine_does(client):
    table, _ = customers(300)
    table.loc[:99, ["spend", "region"]] = None  # all of the first block
    table.loc[250, "region"] = "abroad"
    new = partial(LatentClass, 3, ordinal={"size": SIZES}, max_iter=2, n_init=1, random_state=0)
    expected, frame = new().fit(table), dd.from_pandas(table, npartitions=3)
    model = new().fit(frame)
    assert_same(model, expected)
    assert model.bic(frame) == pytest.approx(expected.bic(table), rel=1e-10)
    np.testing.assert_allclose(model.predict_proba(frame).compute(), expected.predict_proba(table), atol=1e-9)


@pytest.mark.parametrize("covariance_type", ["diag", "full"])
def test_weighted_blocks_with_holes(threads, covariance_type):
    X, weights, _ = stepmix.problem(3, 4, 0.1, covariance_type)
    model = partial(LatentClass, 3, categorical=[3, 4], ordinal=[5, 6], covariance_type=covariance_type)
    new = partial(model, max_iter=3, n_init=2, random_state=0)
    blocks = da.from_array(X, ((2, 0, 298, 100), -1))
    assert_same(new().fit(blocks, sample_weight=weights - 1), new().fit(X, sample_weight=weights - 1))
