"""What a prototype classifier learnt from a table, as plain values and as text."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from statistics import pstdev
from typing import Any

from julei._messages import Message, Style, phrase, sentences
from julei._messages.numerals import format_number, format_share
from julei.report._results import ColumnUse
from julei.report._step_tables import format_steps
from julei.report._steps import Steps
from julei.report._text import GAP, align, align_in_parts, largest, printable, shorten
from julei.report._words import count

_ROUNDING = 1e-12  # numbers that differ by less than this share are shown as equal


@dataclass(frozen=True)
class ClassScore:
    """A class, its rows, and the share of them that was predicted right while held out."""

    name: str
    n_rows: int
    accuracy: float


@dataclass(frozen=True)
class Prototype:
    """A prototype's class, the rows that are nearest to it, and its value in each column's own unit."""

    label: str
    n_rows: int
    values: dict[str, float | str | None]  # for a category, the nearest one; None is missing


@dataclass(frozen=True, kw_only=True)
class PrototypeSummary:
    """Everything that is reported of a classifier."""

    n_rows: int
    n_left_out: int  # rows with no class, which nothing below counts
    target: str
    method: str
    parameters: dict[str, Any]
    seed: int
    columns: dict[str, ColumnUse]
    classes: list[ClassScore]
    prototypes: list[Prototype]
    relevances: dict[str, float] | None  # each used column's share of the learnt distance
    n_folds: int
    accuracy: float  # on the rows held out
    baseline: float  # the share of the largest class
    warnings: list[Message]
    steps: Steps | None = None

    def to_dict(self, style: Style) -> dict[str, Any]:
        """Return the summary in the types that JSON has, with the keys that every command gives.

        For those keys, the rows nearest to a prototype count as a cluster.
        """
        sizes = [prototype.n_rows for prototype in self.prototypes]
        clusters = {"n_clusters": len(sizes), "sizes": sizes, "n_noise": 0, "internal": {}, "external": {}}
        columns = {name: use.to_dict(style) for name, use in self.columns.items()}
        plain = asdict(replace(self, steps=None)) | {"steps": self.steps and self.steps.to_dict()}
        return plain | clusters | {"columns": columns, "warnings": sentences(self.warnings, style)}


def format_prototypes(summary: PrototypeSummary, width: int) -> str:
    """Return the columns' roles, the prototypes, any relevances and the accuracy, for that width."""
    uses = [[name, phrase(use.role), use.reason.render("command")] for name, use in summary.columns.items()]
    sections = [
        [format_steps(summary.steps, width)] if summary.steps else [],
        list(_headline(summary)),
        [phrase("Columns"), *align(uses, n_left=3)],
        list(_prototype_lines(summary.prototypes, width)),
        list(_relevance_lines(summary.relevances)) if summary.relevances else [],
        list(_accuracy_lines(summary)),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _headline(summary: PrototypeSummary) -> Iterator[str]:
    relevance = summary.parameters.get("relevance")
    method = phrase("{method}[ with {relevance} relevance]", method=summary.method, relevance=relevance)
    yield phrase(
        "{n} rows in {k} classes of {target}; {prototypes}, by {method}",
        n=summary.n_rows,
        k=len(summary.classes),
        target=printable(summary.target),
        prototypes=count(len(summary.prototypes), "prototype"),
        method=method,
    )
    if n_rows := summary.n_left_out:
        text = (
            "{n} of the rows ({share}) are left out" if n_rows > 1 else "1 of the rows ({share}) is left out"
        )
        yield phrase(text, n=n_rows, share=format_share(n_rows / summary.n_rows))


def _prototype_lines(prototypes: list[Prototype], width: int) -> Iterator[str]:
    shown = [prototypes[index] for index in largest([each.n_rows for each in prototypes])]
    rows = [
        [phrase("class"), *(shorten(each.label) for each in shown)],
        [phrase("nearest rows"), *(f"{each.n_rows:,}" for each in shown)],
        *([name, *_cells([each.values[name] for each in shown])] for name in shown[0].values),
    ]
    yield phrase("Prototypes (a number in its column's unit; the nearest category)")
    yield from align_in_parts(rows, width)
    if len(shown) < len(prototypes):
        yield GAP + phrase(
            "These are the {n} with the most rows; --json has all {total}.",
            n=len(shown),
            total=len(prototypes),
        )


def _cells(values: list[float | str | None]) -> list[str]:
    numbers = [value for value in values if isinstance(value, float)] or [0.0]
    size, spread = max(map(abs, numbers)), pstdev(numbers)
    spread = spread if spread > _ROUNDING * size else size
    return [format_number(value, spread) if isinstance(value, float) else shorten(value) for value in values]


def _relevance_lines(relevances: dict[str, float]) -> Iterator[str]:
    yield phrase("Relevance (each column's share of the learnt distance)")
    ranked = sorted(relevances, key=lambda name: -relevances[name])
    yield from align([[name, f"{relevances[name]:.1%}"] for name in ranked], n_left=1)


def _accuracy_lines(summary: PrototypeSummary) -> Iterator[str]:
    shown = [summary.classes[index] for index in largest([each.n_rows for each in summary.classes])]
    commonest = max(shown, key=lambda each: each.n_rows)
    n_rows = f"{summary.n_rows - summary.n_left_out:,}"
    rows = [
        [phrase("class"), phrase("rows"), phrase("right")],
        *([shorten(each.name), f"{each.n_rows:,}", f"{each.accuracy:.1%}"] for each in shown),
        [phrase("all"), n_rows, f"{summary.accuracy:.1%}"],
        [phrase("baseline: always {name}", name=shorten(commonest.name)), n_rows, f"{summary.baseline:.1%}"],
    ]
    yield phrase("Accuracy on rows held out ({n}-fold cross-validation)", n=summary.n_folds)
    yield from align(rows, n_left=1)
    if len(shown) < len(summary.classes):
        yield GAP + phrase(
            "These are the {n} largest classes; --json has all {total}.",
            n=len(shown),
            total=len(summary.classes),
        )
