"""HDBSCAN."""

from julei._catalog._method import Automatic, Method, report_recall
from julei._catalog._settings import DENSE, MIN_SAMPLES, Setting, Values


def _resample(settings: Values, share: float, is_large: bool) -> Values | None:
    """No count shrinks below the default, with which the clusters would break into scraps."""
    if not is_large and settings["min_cluster_size"] * share < DENSE:
        return None
    names = ("min_cluster_size", "min_samples")
    return {name: max(round(settings[name] * share), min(settings[name], DENSE)) for name in names}


HDBSCAN = Method(
    "julei.density:HDBSCAN",
    "hdbscan",
    "HDBSCAN",
    settings=[
        Setting(
            "min_cluster_size", int, "the fewest rows of a cluster", default=DENSE, min=2, counts_rows=True
        ),
        MIN_SAMPLES,
        Setting("assign_noise", bool, "put each row of noise in the nearest cluster", default=False),
        Setting(
            "approximate",
            bool,
            "find the neighbours of many wide rows approximately",
            default=False,
            argument="exact",
        ),
    ],
    arguments=lambda arguments, task: {"exact": not arguments["exact"]},  # the setting says the opposite
    reports=report_recall,
    complete=lambda settings, metric: {
        "min_samples": settings["min_samples"] or settings["min_cluster_size"]
    },
    figure="condensed_tree",
    resample=_resample,
    examples=[{}],
    automatic=Automatic("dense", rank=4),
    predicts_from_rows=True,
)
