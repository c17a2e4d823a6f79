"""What the estimators' fits share: undoing a failed fit, the classes of warnings, and the best of several runs."""

from collections.abc import Callable, Iterable
from functools import reduce, wraps
from typing import Any, TypeVar, cast

from sklearn.exceptions import ConvergenceWarning

from julei._backends.arrays import Floats

Method = TypeVar("Method", bound=Callable[..., Any])
Run = TypeVar("Run")

# Costs that agree to this share are equal. Rounding, which depends on the data's unit and on the order of the
# clusters, stays far below it.
COST_TOLERANCE = 2.0**-32


class MaxIterWarning(ConvergenceWarning):  # type: ignore[misc]
    """A fit reached `max_iter` before it converged."""


class FewDistinctRowsWarning(ConvergenceWarning):  # type: ignore[misc]
    """X has fewer distinct rows than the clusters that were asked for."""

    def __str__(self) -> str:
        return "X has only {} distinct rows, so there are that many clusters, not {}.".format(*self.args)


def atomic(fit: Method) -> Method:
    """Leave the estimator as it was if the method raises. The method must replace attributes, not modify them."""

    @wraps(fit)
    def fit_or_restore(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = vars(self).copy()
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast("Method", fit_or_restore)


def is_lower(cost: float, other: float, unit: float = 0.0) -> bool:
    """Return whether a cost is lower by more than rounding. `unit` is the scale of costs that may cancel to 0."""
    return bool(cost + COST_TOLERANCE * max(abs(cost), unit) < other)


def best_run(runs: Iterable[Run], cost: Callable[[Run], float], unit: float = 0.0) -> Run:
    """Return the run of the lowest cost, and the first of those that differ only by rounding."""
    return reduce(lambda best, run: run if is_lower(cost(run), cost(best), unit) else best, runs)


def first_lowest(costs: Floats) -> int:
    """Return the index of the lowest of some non-negative costs, and the first of those equal to rounding."""
    return int((costs <= costs.min() * (1 + COST_TOLERANCE)).argmax())
