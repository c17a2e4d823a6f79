"""The column rules as a scikit-learn transformer."""

import re
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from julei._backends.blockwise import blockwise
from julei._backends.dask_input import refuse_dask
from julei._backends.fitting import atomic
from julei.tables.columns._formats import listed, missing_codes, with_formats
from julei.tables.columns._frames import as_table, write_cell
from julei.tables.columns._table import Table
from julei.tables.encode._fit import fit_encoding
from julei.tables.encode._plan import plan_columns


class Use(NamedTuple):
    """A column's role, and the reason for it as a sentence."""

    role: str
    reason: str


class TableEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn a table of mixed columns into numbers among which Euclidean distance is fair.

    Ids, dates, constants and free text are left out. Numbers and ratings are scaled, and a missing one is estimated
    from the row's other columns. Categories are one-hot, times 0.5; one that `fit` didn't see is all zeros. `plan_` has
    each decision with its reason. In an array of numbers, every column that varies is a measurement.

    Parameters
    ----------
    columns : list of columns, optional
        Use only these, even those that the rules would leave out. A column is given by its name or position.
    ignore : list of columns, optional
        Leave these out.
    categorical : list of columns, optional
        Use these as unordered categories, whatever they hold.
    ordinal : dict, optional
        ``{column: levels}``, from the lowest up. A level's rank is scaled as a number is. Ordered pandas
        categoricals, Polars Enums and ordered Arrow dictionaries bring their own.
    scale : {"auto", "standard", "robust", "none"}, default="auto"
        "standard" uses the mean and the standard deviation, and "robust" the median and the interquartile range.
        "auto" is "standard", after the logarithm of a skewed column and without markers such as -999.
    missing : list or dict, optional
        Codes that stand for a missing cell, such as ``[9, 99]``; or ``{column: codes}``.
    decimal : {"point", "comma"}, optional
        The decimal mark, where cells of text such as 1,234 leave it open.

    Attributes
    ----------
    plan_ : dict
        Each column's `role` ("number", "category" or "excluded") and `reason`, under its name.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if the table had any.

    See Also
    --------
    read_table : Read a table from a file.
    julei.distances.Gower : Measure rows of mixed columns without encoding them.

    Notes
    -----
    The first rule that fits a column decides its role. Those marked * don't apply to a column that is named in
    `columns`, `categorical` or `ordinal`. `analyze` and the commands follow the same rules.

    1. An empty or constant column is excluded, and so is one that is more than half missing*.
    2. Dates are excluded*: as text, as integers like 20240131, or as large numbers under a name like `created_at`.
    3. Over 5 distinct integers with no repeat are excluded as an id* if they are consecutive; or too crowded to be
       distinct by chance, and rising or mostly consecutive; or rising, with one length of 8 digits or more.
    4. Text or integers with over 5 values and over 20% distinct are excluded* under a name for a code or serial number,
       such as `id`, `zip` or `Sample Number`.
    5. Text with over 50 values, or over half distinct, is excluded*. So are integers with over 50 values under a code's
       name.
    6. An ordered pandas categorical, Polars Enum or Arrow dictionary is used by its rank. Other text is a category.
    7. Integers that occur twice or more on average are a category if they have a code's name*, or, unless the scale is
       "none", only two values.
    8. Any other column is a number.

    An infinite value in a used column is refused. Integers that could all be spreadsheet dates or Unix times from 1990
    to 2039 are used with a warning.

    Before a logarithm, a column with zeros is raised by its smallest positive value, so that its unit doesn't matter. A
    marker must be 8 times as large as any other value (80 times if it occurs once), or a repeated negative number apart
    from non-negative ones.

    Six or more numeric columns share one centre, spread and logarithm under "auto" if their names differ only in a
    year, month, date or time; or in a number, where neighbouring columns correlate by over 0.8 and distant ones less.

    A missing number gets the mean of its row's likeliest group, even in a column that was complete in the fit. The
    groups come from a mixture of up to 64 Gaussians, fitted to a sample of up to 3,000 rows with the missing cells left
    out. It holds means of several rows, and no single row. A group too rare for that sample gets the values of the
    nearest one. Outliers don't blur the groups, unless they are over a tenth of the rows.

    The result is always float64. `analyze` and the commands instead hold a scaled matrix of over 2²⁵ values in float32,
    under the Minkowski and cosine metrics.

    Examples
    --------
    >>> from julei import TableEncoder
    >>> fruit = {"mass": [110.5, 130.5, 110.5, 130.5], "colour": ["red", "Red", "green", "green"], "farm": ["A"] * 4}
    >>> encoder = TableEncoder().fit(fruit)
    >>> encoder.plan_["farm"]
    Use(role='excluded', reason='constant')
    >>> encoder.get_feature_names_out().tolist()
    ['mass', 'colour=green', 'colour=red']
    >>> encoder.transform({"colour": ["RED", "blue"], "mass": [140.5, None]})
    array([[2. , 0. , 0.5],
           [0. , 0. , 0. ]])
    """

    def __init__(
        self,
        columns: Any = None,
        *,
        ignore: Any = None,
        categorical: Any = None,
        ordinal: Any = None,
        scale: str = "auto",
        missing: Any = None,
        decimal: str | None = None,
    ) -> None:
        self.columns = columns
        self.ignore = ignore
        self.categorical = categorical
        self.ordinal = ordinal
        self.scale = scale
        self.missing = missing
        self.decimal = decimal

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Decide each column's role, and fit its scaling or list its categories.

        Parameters
        ----------
        X : table, frame, array, list of rows or dict of columns
            The rows, two or more.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        if not isinstance(self.ordinal, Mapping | None):
            raise ValueError(f"ordinal must be a dict from columns to their levels; got {self.ordinal!r}.")
        named = [*listed(self.categorical), *(self.ordinal or ())]
        table = as_table(X, as_text=(texts := [name for name in named if isinstance(name, str)]))
        if isinstance(given := self.missing, Mapping):
            given = {_name(table, column, "missing"): codes for column, codes in given.items()}
        table = with_formats(table, missing_codes(given), self.decimal, as_text=texts)
        if len(table) == 1:
            raise ValueError("Found 1 sample, in which every column is constant; fit to two rows or more.")
        if self.columns is not None and not listed(self.columns):
            raise ValueError("columns names no column; use None to let the rules choose.")
        chosen: dict[str, Any] = {
            option: [_name(table, column, option) for column in listed(getattr(self, option))]
            for option in ("columns", "ignore", "categorical")
        }
        orders = {_name(table, key, "ordinal"): _order(each) for key, each in (self.ordinal or {}).items()}
        plans = plan_columns(table, **chosen, ordinal=orders, scale=self.scale)
        self._encoding = fit_encoding(table, plans, scale=self.scale)
        names = table.columns if table._has_names else [f"x{position}" for position in range(len(plans))]
        uses = (Use(plan.role, plan.reason.render("python")) for plan in plans)
        self.plan_ = dict(zip(names, uses, strict=True))
        self.n_features_in_ = len(plans)
        if table._has_names:
            self.feature_names_in_ = np.array(_own_names(X, table), object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    @blockwise(np.float64, lambda model: len(model.get_feature_names_out()))
    def transform(self, X: Any) -> NDArray[np.float64]:
        """Return a row of numbers for each row. Columns are found by name, in any order, and others ignored."""
        check_is_fitted(self)
        table = as_table(X, as_text=self._encoding.text_columns)
        if not (table._has_names and self._encoding.has_names) and table.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {table.shape[1]} features, but TableEncoder is expecting {self.n_features_in_} "
                "features as input."
            )
        return self._encoding.apply(table)

    def inverse_transform(self, X: Any) -> NDArray[Any]:
        """Return encoded rows, such as centres, as a table: numbers in their own units and the likeliest categories.

        It has a column for each one that was fitted. It holds floats if all are used as numbers, and else objects,
        with None in the columns that were left out.
        """
        check_is_fitted(self)
        refuse_dask(X, "X", self)
        decoded, encoders = self._encoding.decode(X), self._encoding.encoders
        is_numeric = all(use.role == "number" for use in self.plan_.values())
        rows = np.empty((len(X), self.n_features_in_), np.float64 if is_numeric else object)
        for column_encoder in encoders:
            rows[:, column_encoder.position] = decoded[column_encoder.name]
        return rows

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Return a name for each column of `transform`: a number's own, or ``column=value`` for a category."""
        check_is_fitted(self)
        fitted = getattr(self, "feature_names_in_", None)
        names = list(self.plan_ if input_features is None else input_features)
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}, as in fit.")
        if input_features is not None and fitted is not None and names != fitted.tolist():
            raise ValueError("input_features is not equal to feature_names_in_.")
        encoders = [replace(each, name=str(names[each.position])) for each in self._encoding.encoders]
        return np.array(replace(self._encoding, encoders=encoders).feature_names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _own_names(X: Any, table: Table) -> list[str]:
    """Return a frame's names with their spacing as it was, which is how a pipeline passes them on."""
    names = list(getattr(X, "columns", table.columns))
    return names if all(isinstance(name, str) for name in names) else table.columns


def _name(table: Table, column: Any, option: str) -> str:
    """Return the name of a column given by its name or, unless a column is named by that number, its position."""
    names = table.columns
    if isinstance(column, bool | np.bool_):
        raise ValueError(f"{option} takes the names or positions of columns, and no mask.")
    if not table._has_names and re.fullmatch(r"x\d+", str(column)):
        column = int(column[1:])
    if not isinstance(column, Integral) or str(column) in names:
        return str(column)
    if not -len(names) <= int(column) < len(names):
        raise ValueError(f"{option} names the position {column}, and the table has {len(names)} columns.")
    return names[int(column)]


def _order(levels: Any) -> list[str]:
    if isinstance(levels, str | AbstractSet | Mapping) or not isinstance(levels, Iterable):
        raise ValueError(f"ordinal must list a column's levels in order; got {levels!r}.")
    return list(map(write_cell, levels))
