"""Threshold clustering."""

from julei._catalog._method import Method
from julei._catalog._metrics import MetricSpec
from julei._catalog._settings import Setting, Values
from julei._messages import InputError

_DEFINITIONS = ("diameter", "nearest", "sample_mean", "pair_mean")


def _check_diameter(settings: Values, metric: MetricSpec) -> Values:
    if settings["max_diameter"] is not None and settings["definition"] != "pair_mean":
        text = "{--max-diameter} doesn't apply to {--definition:{definition}}; it is for pair_mean."
        raise InputError(text, definition=settings["definition"])
    return {}


THRESHOLD = Method(
    "julei.hierarchy:ThresholdClustering",
    "threshold",
    "threshold clustering",
    settings=[
        Setting("definition", str, "what the threshold limits", default="diameter", choices=_DEFINITIONS),
        Setting("threshold", float, "the limit within a cluster", is_distance=True),
        Setting("max_diameter", float, "with pair_mean, a limit for every pair as well", is_distance=True),
    ],
    needs=["threshold"],
    complete=_check_diameter,
    examples=[{"threshold": 0.5}],
    finds_groups=False,  # its clusters only keep a limit
    predicts_from_rows=True,
)
