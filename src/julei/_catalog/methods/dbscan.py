"""DBSCAN."""

import math
import sys
from dataclasses import replace

from julei._catalog._method import Method, Task
from julei._catalog._settings import DENSE, MIN_SAMPLES, Setting, Values
from julei._messages import InputError, fragment

_EPS = Setting(
    "eps",
    float,
    "a neighbourhood's radius",
    default="auto",
    min=sys.float_info.min,
    wanted=fragment("a number above 0"),
    takes_auto=True,
    fitted="eps_",
    is_distance=True,
)


def _check_rows(arguments: Values, task: Task) -> Values:
    if arguments["eps"] == "auto" and task.n_rows == 1:
        raise InputError("{--eps:auto} needs two rows or more; give a distance.")
    return {}


def _resample(settings: Values, share: float, is_large: bool) -> Values | None:
    return {"min_samples": math.ceil(settings["min_samples"] * share)} if is_large else None


DBSCAN = Method(
    "julei.density:DBSCAN",
    "dbscan",
    "DBSCAN",
    settings=[_EPS, replace(MIN_SAMPLES, default=DENSE)],
    arguments=_check_rows,
    fit_from="julei.analysis.steps._dbscan:fit_from",
    steps="julei.analysis.steps._dbscan:steps",
    figure="k_distances",
    resample=_resample,
    examples=[{}],
    spans_workers=True,
    predicts_from_rows=True,
)
