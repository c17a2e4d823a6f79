"""What the user chose."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from julei._messages import InputError, option
from julei.tables import MissingCodes, Table, with_formats


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to measure a table, and how to cluster it. With no `columns`, the column rules choose."""

    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ordinal: Mapping[str, Sequence[str]] = field(default_factory=dict)
    missing: MissingCodes = field(default_factory=dict)
    decimal: str | None = None
    scale: str = "auto"
    truth: str | None = None
    classes: str | None = None  # the column from which MinkovDM learns how far apart categories are
    metric: str = "euclidean"
    seed: int = 0
    exact: bool = False
    verbose: bool = False

    method: str = "auto"
    # The methods' own settings are None unless given. Distances are in the metric's unit on the command line.
    k: int | None = None  # None is chosen, where the method needs one
    covariance: str | None = None
    eps: float | Literal["auto"] | None = None
    min_samples: int | None = None
    min_cluster_size: int | None = None
    assign_noise: bool | None = None
    linkage: str | None = None
    gini_threshold: float | None = None
    threshold: float | None = None
    definition: str | None = None
    max_diameter: float | None = None

    @property
    def text_columns(self) -> list[str]:
        """The columns whose cells are names, even where they look like numbers."""
        return [
            name for name in (self.truth, self.classes, *self.categorical, *self.ordinal) if name is not None
        ]

    def format_cells(self, table: Table, labels: str | None = None) -> Table:
        """Return a table as it reads with the user's missing codes and decimal mark."""
        held_out = [self.truth, self.classes, labels]
        return with_formats(table, self.missing, self.decimal, as_text=self.text_columns, held_out=held_out)


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        text = "{option} takes {choices}, not {value!r}."
        raise InputError(text, option=option(name), choices=list(choices), value=value)
