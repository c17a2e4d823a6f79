"""mclust's 14 models of the covariances, and the choice among them."""

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import minimize
from sklearn.datasets import load_iris

from julei import GaussianMixture, select_k
from tests.mixture.cases import CODES, form, frozen, quiet_fit, start
from tests.reference.mixture import as_matrices

MCLUST = frozen("mclust")
X = np.array(MCLUST["X"])


def fitted(code, max_iter):
    model = GaussianMixture(**start(MCLUST["means"], code), reg_covar=0, tol=1e-13, max_iter=max_iter)
    return quiet_fit(model, X)


@pytest.mark.parametrize("code", CODES)
def test_likelihoods_and_counts_of_parameters_are_mclusts(code):
    model, index = fitted(code, 200), MCLUST["models"].index(code)
    assert model.aic(X) / 2 + len(X) * model.score(X) == pytest.approx(MCLUST["n_parameters"][index])
    assert np.diff(model.lower_bounds_).min() > -1e-13
    if code != "VVE":
        assert len(X) * fitted(code, 1).score(X) == pytest.approx(MCLUST["one_step"][index], abs=1e-5)
        assert len(X) * model.score(X) == pytest.approx(MCLUST["converged"][index], abs=1e-8)


def test_vve_has_mclusts_likelihood_at_its_parameters_and_goes_on_to_a_higher_one():
    given = {
        "weights_init": MCLUST["vve_weights"],
        "means_init": MCLUST["vve_means"],
        "precisions_init": np.linalg.inv(MCLUST["vve_covariances"]),
    }
    model = GaussianMixture(3, covariance_type="VVE", **given, reg_covar=0, tol=1e-13).fit(X)
    assert len(X) * model.lower_bounds_[0] == pytest.approx(MCLUST["vve_likelihood"], abs=1e-8)
    assert len(X) * model.lower_bound_ > MCLUST["vve_likelihood"] + 0.2
    assert model.lower_bound_ == pytest.approx(fitted("VVE", 200).lower_bound_, abs=1e-11)


def test_the_axes_of_vve_are_those_that_a_general_optimiser_finds():
    own, model = fitted("VVV", 1), fitted("VVE", 1)

    def variances(angles):
        skew = np.zeros((4, 4))
        skew[np.triu_indices(4, 1)] = angles
        axes = expm(skew - skew.T)
        return np.einsum("ia,kij,ja->ka", axes, own.covariances_, axes)

    best = minimize(lambda angles: own.weights_ @ np.log(variances(angles)).sum(axis=1), np.zeros(6)).x
    np.testing.assert_allclose(np.linalg.eigvalsh(model.covariances_), np.sort(variances(best)), 1e-3)


@pytest.mark.parametrize("code", CODES)
def test_covariances_keep_their_constraint_with_regularisation_and_missing_cells(code):
    settings = {
        "covariance_type": code,
        "allow_missing": True,
        "reg_covar": [0.1, 0.2, 0, 1],
        "random_state": 0,
    }
    model = GaussianMixture(3, **settings).fit(np.array(MCLUST["holes"], float))
    matrices = as_matrices(model.covariances_, form(code), 3, 4)
    volumes = np.linalg.det(matrices) ** (1 / 4)
    shapes = np.linalg.eigvalsh(matrices) / volumes[:, None]
    assert np.allclose(volumes, volumes[0]) == (code[0] == "E")
    assert np.allclose(shapes, shapes[0]) == (code[1] != "V")
    assert np.allclose(matrices @ matrices[0], matrices[0] @ matrices) == (code[2] != "V")


@pytest.mark.parametrize("code", [*CODES, "auto"])
def test_no_model_has_a_unit_or_an_origin(code):
    new = GaussianMixture(3, covariance_type=code, random_state=0).fit_predict
    for rows in (1e-100 * X, 1e100 * X, X + 1e7):
        np.testing.assert_array_equal(new(rows), new(X))


@pytest.mark.parametrize("code", [*CODES, "auto"])
@pytest.mark.parametrize("reg_covar", ["auto", 0])
def test_flat_and_lopsided_rows_give_finite_fits(code, reg_covar):
    for rows in (
        X[:, [0, 0, 1]] * [1, 1, 0],
        X * [1e-60, 1, 1e9, 1e60],
        np.eye(2).repeat(5, 0),
        X[:, :1],
        X.T,
    ):
        model = GaussianMixture(3, covariance_type=code, reg_covar=reg_covar, max_iter=5, random_state=0)
        assert np.isfinite(quiet_fit(model, rows).score_samples(rows)).all()


@pytest.mark.parametrize(("rows", "k"), [(X, 3), (X[:, :2], 2), (load_iris().data, 2)])
def test_auto_keeps_the_model_of_lowest_bic(rows, k):
    fits = [GaussianMixture(k, covariance_type=code, random_state=0).fit(rows) for code in CODES]
    best = min(fits, key=lambda model: model.bic(rows))
    model = GaussianMixture(k, covariance_type="auto", random_state=0).fit(rows)
    assert (model.covariance_type, model.covariance_type_) == ("auto", best.covariance_type)
    np.testing.assert_allclose(model.covariances_, best.covariances_, 1e-9)
    assert model.set_params(warm_start=True).fit(rows[::3]).covariance_type_ == best.covariance_type


@pytest.mark.parametrize("extra", [np.full((30, 2), 9.0), [[9, 9], [9.5, 9.5], [10, 10.001]]])
def test_a_component_on_equal_or_few_rows_does_not_win(extra):
    rows = np.vstack([np.random.default_rng(0).normal(size=(60, 2)), extra])
    model = GaussianMixture(2, covariance_type="auto", random_state=0).fit(rows)
    assert quiet_fit(GaussianMixture(2, random_state=0), rows).bic(rows) < model.bic(rows)
    assert model.covariance_type_ in ("EII", "EEI", "EEE", "EVI")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("covariance_type", ["auto", "full"])
@pytest.mark.parametrize("shape", [(50, 4), (24, 3)])
def test_a_small_table_of_noise_has_one_component(shape, covariance_type):
    rows = np.random.default_rng(0).normal(size=shape)
    model = GaussianMixture(covariance_type=covariance_type, random_state=0)
    assert select_k(model, rows, range(1, 10)).best_k == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("covariance_type", ["auto", "full", "diag"])
def test_an_outlier_gets_a_component_and_hides_no_group(covariance_type):
    rows = np.random.default_rng(0).normal(size=(150, 2)) + 9 * np.eye(3)[np.arange(150) % 3, :2]
    model = GaussianMixture(covariance_type=covariance_type, random_state=0)
    assert select_k(model, np.vstack([rows, [300, 300]]), range(1, 7)).best_k == 4


def test_auto_takes_no_precisions():
    with pytest.raises(ValueError, match="name that type"):
        GaussianMixture(covariance_type="auto", precisions_init=[np.eye(4)]).fit(X)


@pytest.mark.parametrize("total", [1, 15])
def test_weights_that_are_shares_choose_the_model_that_no_weights_do(total):
    X, model = load_iris().data, GaussianMixture(3, covariance_type="auto", random_state=0)
    expected = model.fit(X).covariance_type_
    assert model.fit(X, sample_weight=np.full(len(X), total / len(X))).covariance_type_ == expected != "EII"
