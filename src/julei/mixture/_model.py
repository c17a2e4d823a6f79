"""A mixture's parameters, and the types of covariance.

Covariances are held in a form that broadcasts over components and columns, so most code needn't know their type:
(k, d, d) if full, (1, d, d) if tied, (k, d) if diagonal and (k, 1) if spherical. A type with a further
constraint is held as the simplest of these four that includes it.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats


class Mixture(NamedTuple):
    weights: Floats
    means: Floats
    covariances: Floats
    factors: Floats  # of the precisions: upper triangles U with U Uᵀ the precision, or 1 / standard deviation
    # What a variational fit adds to the log-densities, in place of the weights'.
    log_weights: Floats | None = None


class ComponentStatistics(NamedTuple):
    """The rows' weighted statistics in each component, with no regularisation."""

    shares: Floats  # of the total weight
    means: Floats
    covariances: Floats  # (k, d, d), or (k, d) for the variances alone


class CovarianceType(NamedTuple):
    code: str  # mclust's: whether volume, shape and orientation are Equal, Variable or the Identity

    @property
    def has_matrices(self) -> bool:
        return self.code[2] != "I"

    @property
    def is_pooled(self) -> bool:
        """Whether matrices are averaged over the components, or variances over the columns."""
        return self.code == "EEE" or self.code[1] == "I"

    @property
    def is_constrained(self) -> bool:
        """Whether the M step needs more than pooling."""
        return self not in COVARIANCE_TYPES.values()

    def inner_shape(self, k: int, d: int) -> tuple[int, ...]:
        if self.has_matrices:
            return (1 if self.is_pooled else k, d, d)
        return (k, 1 if self.is_pooled else d)

    def public_shape(self, k: int, d: int) -> tuple[int, ...]:
        if self.has_matrices:
            return (d, d) if self.is_pooled else (k, d, d)
        return (k,) if self.is_pooled else (k, d)

    def n_parameters(self, k: int, d: int) -> int:
        """Return the number of free parameters of a whole mixture."""
        counts, sizes = {"I": 0, "E": 1, "V": k}, (1, d - 1, d * (d - 1) // 2)
        return (
            k - 1 + k * d + sum(counts[letter] * size for letter, size in zip(self.code, sizes, strict=True))
        )

    def pool(self, covariances: Floats, shares: Floats) -> Floats:
        """Return the likeliest covariances of this type, given each cluster's own, or their diagonals."""
        if not self.is_pooled:
            return covariances
        if self.has_matrices:
            return np.asarray(np.einsum("k,k...->...", shares, covariances)[None])
        return np.asarray(covariances.mean(axis=1, keepdims=True))


COVARIANCE_TYPES = {
    "full": CovarianceType("VVV"),
    "tied": CovarianceType("EEE"),
    "diag": CovarianceType("VVI"),
    "spherical": CovarianceType("VII"),
}
_CODES = ("EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV")
MODELS = {code: CovarianceType(code) for code in _CODES}


def diagonals(matrices: Floats) -> Floats:
    """Return a view of the diagonals of some matrices. Variances stand for diagonal matrices, and are their own."""
    return np.einsum("kii->ki", matrices) if matrices.ndim == 3 else matrices


def precisions_of(factors: Floats) -> Floats:
    return factors @ factors.transpose(0, 2, 1) if factors.ndim == 3 else np.square(factors)


def draw(mixture: Mixture, counts: list[int], random: np.random.RandomState) -> Floats:
    """Draw `counts[j]` rows from each component j in turn."""
    covariances = mixture.covariances
    roots = np.linalg.cholesky(covariances) if covariances.ndim == 3 else np.sqrt(covariances)
    X = random.standard_normal((sum(counts), mixture.means.shape[1]))
    for j, rows in enumerate(np.split(X, np.cumsum(counts)[:-1])):
        rows[:] = mixture.means[j] + (rows @ roots[j % len(roots)].T if roots.ndim == 3 else rows * roots[j])
    return X
