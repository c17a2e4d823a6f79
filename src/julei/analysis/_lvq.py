"""Learn prototypes for the classes in a table's column, and measure how well they predict it."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from julei._catalog import check_choice
from julei._messages import InputError, Message, phrase, quote, warn
from julei._messages.progress import progress
from julei.analysis.fitting._encode import encode_new_rows, encode_rows
from julei.analysis.fitting._files import Input, table_of
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._stages import is_long
from julei.analysis.steps._lvq import Schedule
from julei.analysis.steps._tracer import Tracer, check_size
from julei.lvq import GLVQ, LVQ
from julei.lvq._online import VARIANTS
from julei.report import ColumnUse
from julei.report._prototypes import ClassScore, Prototype, PrototypeSummary
from julei.tables import Encoding, Table, fit_encoding, plan_columns, read_labels

N_FOLDS = 5
MAX_CLASSES = 1000
_FEW_CLASSES = 20  # that needn't have a row for each fold, on average
_RANGE_MARGIN = 0.1  # of a column's range, by which a prototype may pass it without a warning

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Classifier:
    """Prototypes with the encoding that they were learnt in. The model's class c is `summary.classes[c]`.

    `julei lvq` makes one. Its `--json` has `target`, `method`, `parameters`, `seed`, `columns`, `relevances` and
    `warnings`; each of the `prototypes` with its `label`, `n_rows` and `values`; each of the `classes` with its `name`,
    `n_rows` and `accuracy`; and the overall `accuracy`, `n_folds` and the `baseline` of always naming the largest
    class. Its counts are those of `Analysis.to_dict`, with a prototype's rows as a cluster.
    """

    encoding: Encoding
    model: LVQ | GLVQ
    target: str
    summary: PrototypeSummary

    def predict(self, table: Any) -> NDArray[Any]:
        """Return the class of each row of a frame, array or file, as text; or None, if it has no used value.

        Columns are matched by name, in any order. Unseen categories and the like raise a warning.
        """
        table = table_of(table, self.encoding.text_columns)
        points = encode_new_rows(table, self.encoding, "euclidean")
        warn(points.warnings)
        names = np.array([each.name for each in self.summary.classes], object)
        classes = np.full(len(table), None)
        if len(points.rows):
            classes[points.rows] = names[self.model.predict(points.matrix)]
        return classes


@dataclass(frozen=True)
class Training:
    """What the user chose for the classifier."""

    prototypes_per_class: int = 1
    variant: str = "glvq"
    relevance: str | None = None

    def new_model(self, seed: int) -> LVQ | GLVQ:
        check_choice("variant", self.variant, ["glvq", *VARIANTS])
        if self.relevance is not None:
            check_choice("relevance", self.relevance, ["diagonal", "matrix"])
        if self.variant == "glvq":
            return GLVQ(self.prototypes_per_class, relevance=self.relevance, random_state=seed)
        if self.relevance is not None:
            text = "{--relevance} is for {--variant:glvq}, and not {variant}."
            raise InputError(text, variant=self.variant)
        return LVQ(self.prototypes_per_class, variant=self.variant, random_state=seed)


def classify_file(file: Input, target: str, training: Training, options: Options) -> Classifier:
    """Learn the classes in a file's column `target` from its other columns."""
    model = training.new_model(options.seed)
    if options.steps and training.variant != "lvq1":
        raise InputError("{--steps} is for {--variant:lvq1}, and not {variant}.", variant=training.variant)
    table = options.format_cells(table_of(file, [target, *options.text_columns], options.verbose), target)
    if options.steps:
        check_size(len(table))
    target = _target_name(table, target, options)
    points = encode_rows(table, options, target)
    classes, names = read_labels(table.find(target, "target").take(points.rows).as_text(), noise="")
    sizes, n_folds = np.bincount(classes), min(N_FOLDS, len(classes))
    _check_classes(target, names, sizes)
    tracer = Tracer.of(table, points)
    schedule = Schedule.of(tracer, classes, names, training.prototypes_per_class, options)

    is_right, folds = np.empty(len(classes), bool), assign_folds(classes, n_folds, options.seed)
    with (
        warnings.catch_warnings(record=True) as caught,
        progress(phrase("Fitting"), n_folds + 1, show=options.verbose and is_long(table)) as advance,
    ):
        warnings.simplefilter("always", ConvergenceWarning)
        for fold in range(n_folds):
            is_held = folds == fold
            predicted = _predict_held_out(model, schedule, table, points, classes, is_held, options)
            is_right[is_held] = predicted == classes[is_held]
            advance(1)
        model = schedule.fit(model, points.matrix, classes)
        advance(1)

    uses = {plan.column.name: ColumnUse(plan.role, plan.reason) for plan in points.plans}
    shares = np.bincount(classes, is_right) / sizes
    relevance = getattr(model, "relevance_", None)  # which only GLVQ has
    summary = PrototypeSummary(
        n_rows=len(table),
        n_left_out=len(table) - len(classes),
        target=target,
        method=training.variant,
        parameters={"prototypes_per_class": training.prototypes_per_class, "relevance": training.relevance},
        seed=options.seed,
        columns=uses | {target: ColumnUse("truth", Message("target", "holds the classes to learn"))},
        classes=list(map(ClassScore, names, sizes.tolist(), shares.tolist())),
        prototypes=_prototypes(model, points, names),
        relevances=None if relevance is None else _relevances(relevance, points),
        n_folds=n_folds,
        accuracy=float(is_right.mean()),
        baseline=float(sizes.max() / len(classes)),
        warnings=[*table._warnings, *points.warnings],
        steps=schedule.steps(model, tracer, classes, names),
    )
    n_unsettled = sum(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    summary.warnings.extend(_warnings(summary, training, n_unsettled))
    if beyond := _columns_exceeded(summary.prototypes, points.encoding):
        text = "Prototypes are placed to tell classes apart, and some lie beyond every row in {columns!r}."
        summary.warnings.append(Message("prototypes_beyond", text, columns=beyond))
    return Classifier(points.encoding, model, target, summary)


def assign_folds(classes: Indices, n_folds: int, seed: int) -> Indices:
    """Return each row's fold. Every class is dealt out in turn, so that a rare one is spread as far as it goes."""
    order = np.random.default_rng(seed).permutation(len(classes))
    folds = np.empty(len(classes), np.intp)
    folds[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(classes)) % n_folds
    return folds


def _predict_held_out(
    model: LVQ | GLVQ,
    schedule: Schedule,
    table: Table,
    points: TablePoints,
    classes: Indices,
    is_held: NDArray[np.bool_],
    options: Options,
) -> NDArray[Any]:
    """Predict some rows from the others, which alone set the scales, estimates and categories of the used columns."""
    try:
        plans = plan_columns(
            table,
            columns=points.encoding.column_names,
            categorical=[plan.column.name for plan in points.plans if plan.coding == "one-hot"],
            ordinal=options.ordinal,
            scale=options.scale,
            rows=points.rows[~is_held],
        )
    except InputError:  # no column varies among the others
        return np.full(np.count_nonzero(is_held), np.bincount(classes[~is_held]).argmax())
    encoding = replace(fit_encoding(table, plans, scale=options.scale), dtype=points.encoding.dtype)
    fitted = schedule.without(is_held, classes).fit(
        model, encoding.apply(table, points.rows[~is_held]), classes[~is_held]
    )
    return np.asarray(fitted.predict(encoding.apply(table, points.rows[is_held])))


def _target_name(table: Table, target: str, options: Options) -> str:
    column = table.find(target, "target")
    if column in table.find_all(options.columns, "columns"):
        raise InputError("{column!r} is the {--target}, so it can't be in {--columns}.", column=column.name)
    return column.name


def _check_classes(target: str, names: list[str], sizes: Indices) -> None:
    name, n_classes, n_rows = quote(target), len(names), int(sizes.sum())
    if n_classes == 1:
        text = "{name} holds only the class {names!r}; {--target} needs two or more."
        raise InputError(text, name=name, names=names[0])
    if n_classes > max(_FEW_CLASSES, n_rows / N_FOLDS):
        text = (
            "{name} has {n_classes} values in {n_rows} rows, like an id or a measurement; {--target} needs a column of "
            "classes."
        )
        raise InputError(text, name=name, n_classes=n_classes, n_rows=n_rows)
    if n_classes > MAX_CLASSES:
        text = "{name} has {n_classes} classes, more than the limit of {max_classes}; group them."
        raise InputError(text, name=name, n_classes=n_classes, max_classes=MAX_CLASSES)
    if np.count_nonzero(sizes > 1) < 2:
        text = "{name} needs two classes of two rows or more, so that some rows can be held out."
        raise InputError(text, name=name)


def _prototypes(model: LVQ | GLVQ, points: TablePoints, names: list[str]) -> list[Prototype]:
    with np.errstate(over="ignore"):  # one that was pushed far out may have no value on a logarithm's scale
        columns = points.encoding.decode(model.prototypes_)
    cells = {
        name: (values if values.dtype == object else np.nan_to_num(values)).tolist()
        for name, values in columns.items()
    }
    sizes = np.bincount(model.assign(points.matrix), minlength=len(model.prototypes_)).tolist()
    return [
        Prototype(names[label], sizes[j], {name: values[j] for name, values in cells.items()})
        for j, label in enumerate(model.prototype_labels_)
    ]


def _columns_exceeded(prototypes: list[Prototype], encoding: Encoding) -> list[str]:
    """Return the columns of numbers in which a prototype is clearly outside the rows' range."""
    names = []
    for encoder in encoding.encoders:
        if encoder.kind == "number" and encoder.scaling is not None:
            values = np.array([each.values[encoder.name] for each in prototypes], float)
            minimum, maximum = encoder.scaling.minimum, encoder.scaling.maximum
            margin = _RANGE_MARGIN * (maximum - minimum)
            if (
                ((values < minimum - margin) | (values > maximum + margin)) & (values != encoder.marker)
            ).any():
                names.append(encoder.name)
    return names


def _relevances(relevance: NDArray[np.float64], points: TablePoints) -> dict[str, float]:
    """Return the shares in the mean squared distance that each column would give alone.

    For standardised numbers these are the relevance's diagonal. For the rest, they allow for the encoding.
    """
    owners = points.encoding.owners
    unit, amounts = max(points.matrix.max(), -points.matrix.min()), {}
    for name in points.encoding.column_names:
        own = np.flatnonzero(owners == name)
        block = relevance[np.ix_(own, own)] if relevance.ndim == 2 else np.diag(relevance[own])
        amounts[name] = max(0.0, float((block * np.cov(points.matrix[:, own].T / unit)).sum()))
    total = sum(amounts.values()) or 1.0
    return {name: amount / total for name, amount in amounts.items()}


def _warnings(summary: PrototypeSummary, training: Training, n_unsettled: int) -> Iterator[Message]:
    if lone := [each.name for each in summary.classes if each.n_rows == 1]:
        text = "A class of one row can't be predicted while it is held out, so counts as wrong: {classes!r}."
        yield Message("lone_class", text, classes=lone)
    if rare := [each.name for each in summary.classes if 1 < each.n_rows < N_FOLDS]:
        text = "The accuracy of a class with under {limit} rows means little: {classes!r}."
        yield Message("rare_class", text, limit=N_FOLDS, classes=rare)
    labels, wanted = [each.label for each in summary.prototypes], training.prototypes_per_class
    if short := [each.name for each in summary.classes if labels.count(each.name) < wanted]:
        text = "A class with under {limit} distinct rows has a prototype for each: {classes!r}."
        yield Message("few_prototypes", text, limit=wanted, classes=short)
    if idle := list(dict.fromkeys(each.label for each in summary.prototypes if not each.n_rows)):
        text = "A prototype that is nearest to no row says nothing of its class: see {classes!r}."
        yield Message("idle_prototype", text, classes=idle)
    if n_unsettled:
        if training.variant == "glvq":
            text = "In {count} of the {n_fits} fits, the cost was still falling at the last step."
        else:
            text = (
                "In {count} of the {n_fits} fits, the prototypes ran away from the rows, so the starting ones were "
                "kept; try more {--prototypes-per-class}, or {--variant:glvq}."
            )
        yield Message("not_converged", text, count=n_unsettled, n_fits=summary.n_folds + 1)
    if summary.accuracy <= summary.baseline:
        yield Message("at_baseline", "The prototypes predict no better than always naming the largest class.")
