"""Choose the rows that a named method starts from, and trace its fit."""

from dataclasses import replace
from pkgutil import resolve_name

from julei._backends.arrays import Array
from julei._catalog import METHODS
from julei._messages import InputError
from julei.analysis.fitting._methods import Fit, fit
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._warnings import library_warnings
from julei.analysis.steps._tracer import Tracer, check_size
from julei.report._steps import Steps
from julei.tables import Table


def fit_in_steps(table: Table, points: TablePoints, options: Options) -> tuple[Fit, Steps | None]:
    """Fit from the rows of `--init`, and list the rounds under `--steps`. Without either, this is the plain fit."""
    if not (options.steps or options.init):
        return fit(points, options), None
    method, tracer = METHODS[options.method], Tracer.of(table, points)
    has_centers = bool(method.fit_from) and options.k is not None
    if options.steps:
        check_size(len(points.matrix), points.matrix.shape[1], (options.k or 0) * has_centers)
        if has_centers and points.spec.is_angular:
            text = (
                "{--steps} shows centres in the file's units, and under {--metric:{metric}} they have none."
            )
            raise InputError(text, metric=options.metric)
    start: Array | None = None
    if options.init:
        start = tracer.positions(options.init)
    elif has_centers:
        start = tracer.draw(options.k or 1, options.seed)
        options = options.with_k(len(start))
    found = fit(points, options, start=start)
    if not options.steps:
        return found, None
    with library_warnings():  # The fit has given them already.
        steps: Steps = resolve_name(method.steps)(found.model, tracer, start)
    return found, steps


def with_numbers(steps: Steps | None, numbers: Array) -> Steps | None:
    """Return the steps with the number under which each of the model's clusters is reported."""
    return steps and replace(steps, cluster_numbers=numbers.tolist())
