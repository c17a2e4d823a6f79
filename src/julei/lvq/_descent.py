"""Limited-memory BFGS (Nocedal, 1980). SciPy's goes through BLAS, whose sums depend on its threads."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei._messages.progress import Advance

Objective = Callable[[Floats], tuple[float, Floats]]  # returns the cost at a point, and its gradient

_MEMORY = 10  # the number of past steps that shape the next one, and over which convergence is judged
_ARMIJO = 1e-4  # a step must achieve this share of the decrease that the gradient predicts
_MAX_BACKTRACKS = 30


class Minimum(NamedTuple):
    point: Floats
    cost: float
    n_iter: int
    has_converged: bool


class _Step(NamedTuple):
    move: Floats
    change: Floats  # of the gradient
    curvature: float  # their product


def minimize(function: Objective, point: Floats, max_iter: int, tol: float, advance: Advance) -> Minimum:
    """Descend until ten steps lower the cost by at most `tol` each on average, or none lowers it. It never rises."""
    cost, gradient = function(point)
    steps: deque[_Step] = deque(maxlen=_MEMORY)
    costs = deque([cost], maxlen=_MEMORY + 1)
    for n_iter in range(1, max_iter + 1):
        advance(1)
        if not _dot(gradient, gradient) > 0:
            return Minimum(point, cost, n_iter, True)
        move = _direction(gradient, steps)
        for _ in range(_MAX_BACKTRACKS):
            new_cost, new_gradient = function(point + move)
            if new_cost < cost + _ARMIJO * min(_dot(gradient, move), 0):
                break
            move /= 3
        else:
            return Minimum(point, cost, n_iter, True)
        change = new_gradient - gradient
        if (curvature := _dot(move, change)) > 0:
            steps.append(_Step(move, change, curvature))
        point, cost, gradient = point + move, new_cost, new_gradient
        costs.append(cost)
        if len(costs) > _MEMORY and costs[0] - cost <= _MEMORY * tol:
            return Minimum(point, cost, n_iter, True)
    return Minimum(point, cost, max_iter, False)


def _direction(gradient: Floats, steps: deque[_Step]) -> Floats:
    if not steps:
        return gradient * (-0.1 / math.sqrt(_dot(gradient, gradient)))
    direction, shares = -gradient, []
    for step in reversed(steps):
        shares.append(_dot(step.move, direction) / step.curvature)
        direction -= shares[-1] * step.change
    direction *= steps[-1].curvature / _dot(steps[-1].change, steps[-1].change)
    for step in steps:
        direction += (shares.pop() - _dot(step.change, direction) / step.curvature) * step.move
    return direction


def _dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i", a, b))
