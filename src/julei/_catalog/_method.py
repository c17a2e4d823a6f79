"""What a method declares about itself."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from julei._catalog._metrics import METRICS, MetricSpec
from julei._catalog._settings import Setting, Values


class Task(NamedTuple):
    """What a method may know about the fit that it is set up for."""

    n_rows: int
    metric: MetricSpec
    is_trial: bool  # one of the many quick fits of a search
    is_exact: bool  # the user asked for no approximation


class Automatic(NamedTuple):
    """A method's place in the automatic search."""

    # Of the "central" methods, the first that takes the metric suits every table. A "latent" one models categories,
    # and the others need numbers. A "dense" or a "graph" method finds its own numbers of clusters.
    role: Literal["central", "mixture", "tree", "dense", "graph", "latent"]
    rank: int  # the order of the trials, and of equal candidates the lower rank wins


def report_recall(model: Any) -> Values:
    """Say that a fit's neighbours were approximate if they were, whatever was asked for, and give their recall."""
    return (
        {"approximate": True, "recall": round(model.recall_, 2)}
        if model.approximate_
        else {"approximate": None}
    )


@dataclass(frozen=True)
class Method:
    """An estimator of the library. With a `name`, it is also a method of `analyze` and of the command.

    An analysis completes the settings, passes each under its `argument`, and adds `metric`, `random_state` and
    `verbose` where the estimator takes them. What is saved of a fit is declared by the estimator, in `_saved`.
    """

    estimator: str  # "module:Class"
    name: str = ""  # the value of --method; saved files hold it
    title: str = ""  # as in "Found by ..."
    _: KW_ONLY
    settings: Sequence[Setting] = ()  # in the order in which they are reported
    needs: Sequence[str] = ()  # exactly one of these settings; if k is among them, it can be chosen instead
    takes: Callable[[MetricSpec], bool] = lambda metric: True
    # Returns defaults that depend on other settings or on the metric, and refuses what doesn't go together.
    complete: Callable[[Values, MetricSpec], Values] = lambda settings, metric: {}
    # Returns more arguments for the estimator, or other values, given those that the settings make.
    arguments: Callable[[Values, Task], Values] = lambda arguments, task: {}
    # "module:function" that takes the estimator and the table's points, in place of a plain fit.
    fit: str = ""
    fit_from: str = ""  # the same for --init: the function also takes the positions of the starting rows
    steps: str = ""  # for --steps, a function of the fitted estimator, a `Tracer` and those positions
    reports: Callable[[Any], Values] = lambda model: {}  # what a fit adds to the reported settings
    figure: Literal["condensed_tree", "k_distances"] | None = None  # what the report draws for it alone
    # Returns the settings that ask the same of a share of the rows, or None if none do. The last
    # argument says whether the share is a third or more. With k given, the settings stay as they are.
    resample: Callable[[Values, float, bool], Values | None] = lambda settings, share, is_large: (
        {} if is_large else None
    )
    # Each is fitted by the warm-up: arguments of `analyze`, or without a `name` those of the estimator.
    examples: Sequence[Values] = ({"k": 4},)
    automatic: Automatic | None = None
    # With --scheduler: returns the arguments with which an estimator that was fitted to a sample goes on to all rows.
    resume: Callable[[Any], Values] | None = None
    spans_workers: bool = False  # with --scheduler it is fitted to all rows at once, and keeps some of them

    predicts_from_rows: bool = False  # so that its saved model holds them anyway
    builds_tree: bool = False  # one fit has the clusters for every k, in `linkage_matrix_`
    is_mixture: bool = False  # it has `bic`, and a component may be no row's cluster
    finds_groups: bool = True  # its clusters claim to be natural groups, so that claim is tested
    takes_cells: bool = False  # it models missing cells itself, so it gets NaN in place of their estimates
    takes_float32: bool = False  # it has kernels of its own for single precision

    def load(self) -> Any:
        """Import and return the estimator's class."""
        return resolve_name(self.estimator)

    @property
    def takes_weights(self) -> bool:
        return "sample_weight" in inspect.signature(self.load().fit).parameters

    @property
    def setting_names(self) -> list[str]:
        return [setting.name for setting in self.settings]

    @property
    def metrics(self) -> list[str]:
        return [name for name, metric in METRICS.items() if self.takes(metric)]

    @property
    def dask_metrics(self) -> list[str]:
        """The metrics under which it runs with --scheduler, which may be none."""
        return [
            name for name in self.metrics if METRICS[name].on_dask and (self.resume or self.spans_workers)
        ]
