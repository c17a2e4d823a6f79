"""BayesianGaussianMixture, beside scikit-learn's."""

import copy

import numpy as np
import pytest
from sklearn import mixture

from julei import BayesianGaussianMixture
from julei.metrics import adjusted_rand_score
from tests.contract.compare import attributes
from tests.mixture.cases import assert_close, each_type, frozen, quiet_fit

X = np.array(frozen("mclust")["X"])
PRIORS = {"full": np.eye(4) + 0.5, "tied": np.eye(4) + 0.5, "diag": [1.0, 2, 3, 4], "spherical": 2.0}


def going_on_from(theirs):
    ours = BayesianGaussianMixture(**theirs.get_params())
    vars(ours).update(copy.deepcopy(attributes(theirs)))
    return ours


@each_type
@pytest.mark.parametrize("prior_type", ["dirichlet_process", "dirichlet_distribution"])
@pytest.mark.parametrize("has_priors", [False, True])
def test_from_the_same_start_everything_is_scikit_learns(covariance_type, prior_type, has_priors):
    priors = {
        "weight_concentration_prior": 1e-3,
        "mean_precision_prior": 0.1,
        "mean_prior": [1.0, 2, 0, -1],
        "degrees_of_freedom_prior": 7.5,
        "covariance_prior": PRIORS[covariance_type],
    }
    settings = {"covariance_type": covariance_type, "weight_concentration_prior_type": prior_type}
    settings |= {"reg_covar": 0.01, "warm_start": True, "max_iter": 1, "random_state": 0}
    theirs = quiet_fit(
        mixture.BayesianGaussianMixture(n_components=7, **settings, **priors if has_priors else {}), X
    )
    ours = quiet_fit(going_on_from(theirs.set_params(max_iter=60)), X)
    expected = attributes(quiet_fit(theirs, X))
    expected["lower_bounds_"] = np.ravel(expected["lower_bounds_"])  # which are arrays if tied
    assert ours.converged_ == expected.pop("converged_")
    assert_close(ours, expected, 1e-8)
    rows = np.vstack([X, 100 * X[:9]])  # So far out, a component with no rows may be the likeliest.
    np.testing.assert_allclose(ours.score_samples(rows), theirs.score_samples(rows), 1e-8)
    np.testing.assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), 0, 1e-7)
    np.testing.assert_array_equal(ours.labels_, theirs.predict(X))


@each_type
def test_a_weight_is_a_number_of_copies(covariance_type):
    settings = {"covariance_type": covariance_type, "warm_start": True, "max_iter": 5, "random_state": 0}
    model, counts = quiet_fit(BayesianGaussianMixture(5, **settings), X), np.arange(len(X)) % 4
    expected = attributes(quiet_fit(copy.deepcopy(model), X.repeat(counts, axis=0)))
    del expected["labels_"], expected["converged_"]
    assert_close(quiet_fit(model, X, sample_weight=counts), expected, 1e-10)


@pytest.mark.parametrize("init_params", ["kmeans", "k-means++", "random_from_data"])
def test_needless_components_are_emptied_while_the_bound_rises(init_params):
    groups = np.arange(300) % 3
    rows = np.random.default_rng(0).normal(size=(300, 2)) + 12 * np.eye(3)[groups, :2]
    settings = {"init_params": init_params, "n_init": 2, "max_iter": 500, "random_state": 0}
    model = BayesianGaussianMixture(8, **settings).fit(rows)
    assert (adjusted_rand_score(groups, model.labels_), (model.weights_ > 0.01).sum()) == (1, 3)
    assert np.diff(model.lower_bounds_).min() > -1e-6
    assert model.sample(5)[0].shape == (5, 2)


@each_type
def test_flat_rows_give_finite_fits(covariance_type):
    for rows in (X[:, [0, 0, 1]] * [1, 1, 0], np.ones((9, 2)), X.T):
        model = quiet_fit(BayesianGaussianMixture(4, covariance_type=covariance_type, random_state=0), rows)
        assert np.isfinite([*model.score_samples(rows), model.lower_bound_]).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("covariance_type", "VEV"),
        ("weight_concentration_prior_type", "flat"),
        ("weight_concentration_prior", 0),
        ("mean_precision_prior", "1"),
        ("mean_prior", [0, 0]),
        ("degrees_of_freedom_prior", 3),
        ("covariance_prior", 1.0),
        ("covariance_prior", np.ones((4, 4))),
    ],
)
def test_a_wrong_prior_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        BayesianGaussianMixture(**{name: value}).fit(X)
