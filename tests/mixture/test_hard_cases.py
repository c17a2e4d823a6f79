"""Origins, units, and components that collapse."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

from julei import GaussianMixture
from julei.mixture._starts import METHODS
from tests.contract.compare import partition
from tests.mixture.cases import PARAMETERS, TYPES, each_type, quiet_fit, start, variances
from tests.samples import blobs, col, tables


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def two_groups(gap, d):
    return normal(400, d) + gap * np.outer(np.arange(400) % 2, np.eye(d)[0])


def fit(X, k, covariance_type, **options):
    return GaussianMixture(k, covariance_type=covariance_type, random_state=0, **options).fit(X)


@each_type
def test_one_gaussian_far_from_zero(covariance_type):
    near, far = (variances(fit(offset + normal(200, 2), 1, covariance_type)) for offset in (0, 1.7e9))
    np.testing.assert_allclose(far, 1, atol=0.15)
    np.testing.assert_allclose(far, near, rtol=1e-6)


@each_type
@pytest.mark.parametrize("factor", [1e-5, 1e-100, 1e100])
def test_two_gaussians_in_any_unit(covariance_type, factor):
    X = two_groups(10, 2)
    plain, scaled = fit(X, 2, covariance_type), fit(factor * X, 2, covariance_type)
    assert partition(plain.labels_) == [0, 1] * 200
    np.testing.assert_array_equal(scaled.labels_, plain.labels_)
    np.testing.assert_allclose(variances(scaled), factor**2 * variances(plain), rtol=1e-10)


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag"])
def test_each_column_may_have_its_own_unit(covariance_type):
    X, units = two_groups(10, 3), np.array([1e9, 1, 1e-9])
    plain, scaled = fit(X, 2, covariance_type), fit(units * X, 2, covariance_type)
    np.testing.assert_allclose(variances(scaled), units**2 * variances(plain), rtol=1e-9)


@each_type
@pytest.mark.parametrize("gap", [1e4, 1e10])
@pytest.mark.parametrize("init_params", ["kmeans", "k-means++"])
def test_far_gaussians_with_a_constant_column(covariance_type, gap, init_params):
    X = np.column_stack([two_groups(gap, 1), np.full(400, 7)])
    model = fit(X, 2, covariance_type, init_params=init_params)
    np.testing.assert_allclose(
        variances(model)[:, 0], 0.5 if covariance_type == "spherical" else 1, rtol=0.15
    )
    assert model.reg_covar_.min() > 0


@each_type
def test_collinear_columns_fit_at_any_scale(covariance_type):
    X = normal(100, 1) * [1, 2, 3]
    plain, scaled = fit(X, 2, covariance_type), fit(1e6 * X, 2, covariance_type)
    np.testing.assert_array_equal(scaled.labels_, plain.labels_)
    np.testing.assert_allclose(scaled.means_, 1e6 * plain.means_, rtol=1e-6)


@pytest.mark.parametrize("reg_covar", [0, 1e-6])
def test_a_singular_covariance_is_rescued_and_named(reg_covar):
    X = 1e6 * normal(100, 1) * [1, 2, 3]
    with pytest.warns(ConvergenceWarning, match="Components 0, 1 collapsed"):
        model = fit(X, 2, "full", reg_covar=reg_covar)
    assert model.converged_
    np.testing.assert_array_equal(model.labels_, fit(X, 2, "full").labels_)


@each_type
def test_wild_outliers_do_not_set_reg_covar(covariance_type):
    X = np.concatenate([two_groups(10, 2), 1e9 + 1e7 * normal(30, 2)])
    assert fit(X, 3, covariance_type).reg_covar_.max() < 1e-4


@pytest.mark.parametrize("covariance_type", ["full", "diag", "spherical"])
@pytest.mark.parametrize("reg_covar", ["auto", 0, 1e-6])
def test_a_component_on_equal_rows_is_named(covariance_type, reg_covar):
    X = np.concatenate([normal(100, 2), np.full((5, 2), 30.0)])
    with pytest.warns(ConvergenceWarning, match="Component 1 collapsed"):
        model = GaussianMixture(**start(X[[0, -1]], covariance_type), reg_covar=reg_covar).fit(X)
    assert model.converged_
    assert model.labels_.tolist() == [0] * 100 + [1] * 5
    np.testing.assert_allclose(variances(model)[0].mean(), X[:100].var(axis=0).mean(), rtol=1e-5)
    assert 0 < variances(model)[1].max() < 1e-5


@each_type
def test_a_component_with_no_rows_keeps_its_mean_and_is_named(covariance_type):
    with pytest.warns(ConvergenceWarning, match="Component 1 collapsed"):
        model = GaussianMixture(**start([[0, 0], [1e4, 0]], covariance_type)).fit(normal(100, 2))
    assert (model.weights_.tolist(), model.means_[1].tolist()) == ([1, 0], [1e4, 0])
    assert model.predict_proba([[1e4, 0]]).tolist() == [[1, 0]]


@each_type
def test_fewer_distinct_rows_than_components(covariance_type):
    X = col(0, 1, 5).repeat(10, axis=0)
    with pytest.warns(ConvergenceWarning, match="collapsed"):
        model = fit(X, 5, covariance_type)
    np.testing.assert_allclose(sorted(model.weights_), [0, 0, 1 / 3, 1 / 3, 1 / 3])
    np.testing.assert_array_equal(model.means_[model.labels_], X)


@settings(max_examples=150)
@given(
    tables(),
    st.sampled_from(TYPES),
    st.integers(1, 6),
    st.sampled_from(["auto", 0, 1e-6]),
    st.sampled_from(METHODS),
)
def test_awkward_rows_give_a_proper_mixture(X, covariance_type, k, reg_covar, init_params):
    options = {"covariance_type": covariance_type, "reg_covar": reg_covar, "init_params": init_params}
    model = quiet_fit(GaussianMixture(min(k, len(X)), **options, max_iter=10, random_state=0), X)
    assert all(np.isfinite(getattr(model, name)).all() for name in (*PARAMETERS, "precisions_"))
    assert variances(model).min() > 0
    assert np.isfinite([model.bic(X), model.icl(X), *model.sample(5)[0].flat]).all()
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1, rtol=1e-14)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(("factor", "message"), [(1e150, r"row \d+, column 1"), (1e-130, "Column 1")])
def test_a_column_whose_variance_would_leave_float64_is_refused(factor, message):
    with pytest.raises(ValueError, match=f"{message}.*Rescale"):
        GaussianMixture().fit(blobs(50, 2, 2) * [1, factor])


@each_type
def test_a_new_row_whose_distances_overflow_is_refused(covariance_type):
    model = fit(two_groups(10, 2), 2, covariance_type)
    with pytest.raises(ValueError, match="Row 1 of X is so far"):
        model.predict_proba([[0, 0], [1e300, -1e300]])


@pytest.mark.parametrize("covariance_type", ["full", "diag", "spherical"])
def test_a_greater_reg_covar_ends_the_warning_that_advises_it(covariance_type):
    X = np.concatenate([normal(100, 2), np.full((5, 2), 8.0)])
    with pytest.warns(ConvergenceWarning, match="a greater reg_covar"):
        fit(X, 2, covariance_type)
    assert variances(fit(X, 2, covariance_type, reg_covar=0.01)).min() == pytest.approx(0.01)


@each_type
def test_regularising_many_columns_is_no_collapse(covariance_type):
    X = 0.3 * normal(600, 60) + np.arange(600)[:, None] % 2 * np.resize([2, -2], 60)
    assert partition(fit(X, 2, covariance_type, reg_covar=0.01).labels_) == [0, 1] * 300


@pytest.mark.parametrize("reg_covar", [[1], [1, -1], [1, np.nan], [[1, 1]], ["a", "b"]])
def test_a_bad_array_of_regularisation_is_refused(reg_covar):
    with pytest.raises(ValueError, match="reg_covar"):
        fit(normal(20, 2), 1, "full", reg_covar=reg_covar)
