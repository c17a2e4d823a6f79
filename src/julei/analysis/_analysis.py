"""What `analyze` returns."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei._messages import Style, sentences, warn
from julei.analysis.fitting._assign import Assigner
from julei.analysis.fitting._files import table_of, write_page
from julei.report import (
    AnalysisSummary,
    Figures,
    NumberProfile,
    Structure,
    format_summary,
    render_fragment,
    render_page,
)
from julei.tables.read._files import REPORT, check_writable


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """A table's clusters, and all that is reported of them. `analyze` makes one, and `save` keeps it.

    It prints as the command's summary, and shows itself as the report in a notebook.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,)
        Each row's cluster, from 0 for the largest. Noise is -1. A row that can't be assigned, such as one with no
        value in a used column, is -2. A file's rows are those of `read_table`, without empty rows and totals.
    structure : {"separate", "overlapping", "none"} or None
        Whether the clusters have gaps between them, are groups that touch, or are segments of one cloud. None for
        the method "threshold", whose clusters claim to be no groups.
    levels : list of Analysis
        Up to three answers from coarse to fine, this one among them.
    profile : dict
        For each used column, every cluster's mean or commonest category.
    warnings : list of str
        What to know before trusting the clusters.

    See Also
    --------
    analyze : Make an analysis.

    Examples
    --------
    >>> from julei import analyze
    >>> result = analyze({"x": [1, 2, 3, 50, 51]}, k=2, method="kmeans")
    >>> result.labels.tolist(), result.predict({"x": [49]}).tolist()
    ([0, 0, 0, 1, 1], [1])
    """

    labels: NDArray[np.intp]
    _summary: AnalysisSummary
    _figures: Figures
    _assigner: Assigner
    _title: str
    _command: str
    _others: tuple["Analysis", ...] = ()  # the other levels
    _keeps_rows: bool = True  # whether a saved file may hold the map's points
    _keeps_names: bool = True  # and the rows' names

    @property
    def structure(self) -> Structure | None:
        """The verdict: "separate" groups, "overlapping" groups, or "none" where the clusters divide one cloud."""
        return self._summary.structure

    @property
    def levels(self) -> list["Analysis"]:
        """This analysis, with a coarser and a finer one where the automatic choice found them, from coarse to fine."""
        return sorted([self, *self._others], key=lambda level: level._summary.n_clusters)

    @property
    def profile(self) -> dict[str, list[Any]]:
        """For each used column, every cluster's mean in the original units, or its commonest category."""
        return {
            name: list(column.means if isinstance(column, NumberProfile) else column.modes)
            for name, column in self._summary.profile.items()
        }

    @property
    def warnings(self) -> list[str]:
        """What to know before trusting the clusters, a sentence each."""
        return sentences(self._summary.warnings, "python")

    def predict(self, table: Any) -> NDArray[np.intp]:
        """Return the cluster of each row of a frame, array or file, numbered as in `labels`.

        Columns are matched by name, in any order. Unseen categories and the like raise a warning.
        """
        assignment = self._assigner.assign(table_of(table, self._assigner.encoding.text_columns))
        warn(assignment.warnings)
        return assignment.columns["cluster"]

    def to_dict(self) -> dict[str, Any]:
        """Return what ``julei cluster --json`` prints."""
        return self._summary.to_dict("python")

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the report, one self-contained page; and write it to `path`, such as report.html, if one is given."""
        return self._write_html(path, "python")

    def _write_html(self, path: str | os.PathLike[str] | None, style: Style) -> str:
        if path is not None:
            check_writable(Path(path), REPORT)
        page = render_page(
            self._summary, self._figures, title=self._title, command=self._command, style=style
        )
        if path is not None:
            write_page(page, Path(path))
        return page

    def __repr__(self) -> str:
        messages = "".join(f"\nWarning: {warning}" for warning in self.warnings)
        return format_summary(self._summary, 120, "python") + "\n" * bool(messages) + messages

    def _repr_html_(self) -> str:
        return render_fragment(self._summary, self._figures, title=self._title, command=self._command)
