"""The options of an analysis, as the command and `analyze` both give them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from julei._catalog import METHODS, METRICS, SETTINGS
from julei._catalog._settings import SIZES
from julei.tables import MissingCodes, Table, with_formats
from julei.tables.encode._distances import with_both_halves


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to measure a table, and how to cluster it. With no `columns`, the column rules choose."""

    transpose: bool = False  # whether the table was read so; new rows then are too
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ordinal: Mapping[str, Sequence[str]] = field(default_factory=dict)
    text: Sequence[str] = ()  # columns that are clustered by what they say
    embed: str | None = None  # the sentence model for those
    missing: MissingCodes = field(default_factory=dict)
    decimal: str | None = None
    scale: str = "auto"
    truth: str | None = None
    row_names: str | None = None
    weight: str | None = None  # the column that says how much each row counts
    describe: Sequence[str] = ()  # columns that are profiled, and not clustered
    classes: str | None = None  # the column from which MinkovDM learns how far apart categories are
    metric: str = "euclidean"
    seed: int = 0
    exact: bool = False
    keep_rows: bool = False  # in a saved analysis
    cluster_names: Sequence[str] = ()
    details: bool = False  # whether rows are written with their distances, silhouettes and next clusters
    lang: str = "en"
    verbose: bool = False
    is_other_level: bool = False  # than the chosen one, and so worth less time

    method: str = "auto"
    k: int | None = None  # None is chosen, where the method needs one
    init: Sequence[int] = ()  # the data rows to start from, from 1
    steps: bool = False
    k_range: tuple[int, int] | None = None  # the least and the greatest k to choose from
    settings: Mapping[str, Any] = field(default_factory=dict)  # the method's others that were given

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Pick the options from the arguments of a command or a function. None stands for the default."""
        given = {name: value for name, value in values.items() if value is not None}
        if isinstance(given.get("k"), tuple):
            given["k_range"] = given.pop("k")
        own = {each.name: given.pop(each.name) for each in fields(cls) if each.name in given}
        own["settings"] = {name: given[name] for name in SETTINGS if name in given}
        options = cls(**own)
        if options.method == "auto" and options.bounds_sizes:
            return replace(
                options, method=next(name for name in METHODS if SIZES[0] in METHODS[name].settings)
            )
        return options

    @property
    def sizes(self) -> list[float | None]:
        """The least and the greatest size of a cluster."""
        return [self.settings.get(setting.name) for setting in SIZES]

    @property
    def bounds_sizes(self) -> bool:
        return self.sizes != [None, None]

    @property
    def given(self) -> dict[str, Any]:
        """The method's settings that were given, k included."""
        return dict(self.settings) if self.fewest_k is None else {"k": self.fewest_k, **self.settings}

    @property
    def fewest_k(self) -> int | None:
        return self.k_range[0] if self.k_range else self.k

    def with_k(self, k: int | None) -> Self:
        return replace(self, k=k, k_range=None)

    @property
    def text_columns(self) -> list[str]:
        """The columns whose cells are names, even where they look like numbers."""
        names = (self.truth, self.row_names, self.classes, *self.categorical, *self.ordinal, *self.text)
        return [name for name in names if name is not None]

    def set_apart(self, labels: str | None) -> list[str]:
        """Return the columns that are named for something else than clustering."""
        names = (labels, self.truth, self.row_names, self.weight, *self.describe, *self.ignore)
        return [name for name in names if name is not None]

    def format_cells(self, table: Table, labels: str | None = None) -> Table:
        """Return a table as it reads with the user's missing codes, decimal mark and metric."""
        held_out = [self.truth, self.row_names, self.classes, self.weight, labels]
        table = with_formats(table, self.missing, self.decimal, as_text=self.text_columns, held_out=held_out)
        is_square = self.metric in METRICS and METRICS[self.metric].is_precomputed
        return with_both_halves(table, self.columns, self.set_apart(labels)) if is_square else table
