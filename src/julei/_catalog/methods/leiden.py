"""Leiden."""

from julei._catalog._method import Automatic, Method, report_recall
from julei._catalog._metrics import MetricSpec
from julei._catalog._settings import K, Setting, Values
from julei._messages import InputError

_RESOLUTION = Setting(
    "resolution", float, "higher gives more clusters", default="auto", takes_auto=True, fitted="resolution_"
)


def _check_level(settings: Values, metric: MetricSpec) -> Values:
    if settings["k"] is not None and settings["resolution"] != "auto":
        raise InputError("Give {--k} or {--resolution}, but not both: each decides the other.")
    return {}


LEIDEN = Method(
    "julei.graph:Leiden",
    "leiden",
    "Leiden",
    settings=[
        K,
        _RESOLUTION,
        Setting("n_neighbors", int, "the nearest rows that each is linked to", default=15, min=1),
    ],
    complete=_check_level,
    arguments=lambda arguments, task: {"exact": task.is_exact or "auto"},
    reports=report_recall,
    examples=[{}],
    automatic=Automatic("graph", rank=5),
    predicts_from_rows=True,
)
