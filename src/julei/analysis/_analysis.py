"""What `analyze` returns."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from julei._catalog._settings import check_choice
from julei._messages import LANGUAGES, Style, fragment, in_language, phrase, sentences, warn
from julei.analysis.fitting._assign import Assigner
from julei.analysis.fitting._files import table_of, write_page
from julei.analysis.fitting._names import checked_names, name_rows, renamed
from julei.analysis.fitting._origin import Origin
from julei.report import (
    AnalysisSummary,
    Figures,
    NumberProfile,
    Structure,
    format_summary,
    render_fragment,
    render_page,
    warnings_beside_verdict,
)
from julei.report._sheets import summary_sheets
from julei.tables._errors import unwritable
from julei.tables.read._files import REPORT, TABLE, check_writable, draft_of, is_workbook
from julei.tables.read._xlsx import write_workbook

if TYPE_CHECKING:
    from matplotlib.figure import Figure

P = ParamSpec("P")
R = TypeVar("R")


def _worded(method: Callable[Concatenate["Analysis", P], R]) -> Callable[Concatenate["Analysis", P], R]:
    """Run a method in its analysis's language."""

    @wraps(method)
    def run(self: "Analysis", /, *arguments: P.args, **keywords: P.kwargs) -> R:
        with in_language(self._lang):
            return method(self, *arguments, **keywords)

    return run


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
    keywords : dict
        For each column of `text`, every cluster's keywords, from the most telling.
    cluster_names : list of str
        The names that were given, or else short ones from what sets each cluster apart.
    rules : list of str or None
        For each cluster, up to three conditions in the table's units that roughly pick it out, if any do.
    members : list of list of str, or None
        With `row_names`, up to 200 of each cluster's rows, from the most typical.
    details : dict
        With ``details=True``, each row's "distance_to_center", "silhouette" and "next_cluster". `save` omits it.
    figure_names : list of str
        The figures that `figure` can draw.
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
    >>> result.cluster_names, result.rules
    (['low x', 'high x'], ['x ≤ 30', 'x ≥ 30'])
    >>> result.rename({0: "small", 1: "large"}).predict({"x": [49]}, names=True).tolist()
    ['large']
    """

    labels: NDArray[np.intp]
    _summary: AnalysisSummary
    _figures: Figures
    _assigner: Assigner
    _title: str
    _command: str
    _others: tuple["Analysis", ...] = ()  # the other levels
    _keeps_rows: bool = True  # whether a saved file may hold the figures of single rows
    _keeps_names: bool = True  # and the rows' names
    _origin: Origin | None = None  # which an analysis that was saved lacks, along with the next two
    _probabilities: NDArray[np.float64] | None = None
    details: dict[str, NDArray[Any]] = field(default_factory=dict)
    _lang: str = "en"  # which isn't saved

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
    def keywords(self) -> dict[str, list[list[str]]]:
        """For each column of `text`, the words that set every cluster apart. `to_dict` also has their shares."""
        return {name: list(map(list, each.keywords)) for name, each in self._summary.texts.items()}

    @property
    @_worded
    def cluster_names(self) -> list[str]:
        """The names that were given, or else those that are suggested."""
        return self._summary.names

    @property
    @_worded
    def rules(self) -> list[str | None]:
        """For each cluster, a few conditions that roughly pick it out. `to_dict` says how often they are right."""
        rules = self._summary.rules or [None] * self._summary.n_clusters
        return [rule.message.render("python") if rule else None for rule in rules]

    @property
    def members(self) -> list[list[str]] | None:
        """The names of each cluster's rows, from the most typical. `to_dict` also has the borderline ones."""
        return None if self._summary.members is None else [list(each.names) for each in self._summary.members]

    @property
    @_worded
    def warnings(self) -> list[str]:
        """What to know before trusting the clusters, a sentence each."""
        return sentences(self._summary.warnings, "python")

    @_worded
    def rename(self, names: Mapping[int, str] | Sequence[str]) -> "Analysis":
        """Return this analysis with names for its clusters: a list of all, or a dict of some by their numbers.

        The others keep their `cluster_names`. The names go into the report, the workbook and the saved model.
        """
        checked = checked_names(renamed(self.cluster_names, names), self._summary.n_clusters)
        summary = replace(self._summary, cluster_names=checked)
        return replace(self, _summary=summary, _assigner=replace(self._assigner, names=checked))

    def translate(self, lang: str) -> "Analysis":
        """Return this analysis with its summary, warnings, report, figures and workbook in "en" or "zh" (Chinese)."""
        others = tuple(level.translate(lang) for level in self._others)
        return replace(self, _others=others, _lang=check_choice("lang", lang, LANGUAGES))

    @_worded
    def predict(
        self,
        table: Any,
        *,
        names: bool = False,
        transpose: bool | None = None,
        embed: str | os.PathLike[str] | None = None,
    ) -> NDArray[Any]:
        """Return the cluster of each row of a frame, array or file, numbered as in `labels`.

        Columns are matched by name, in any order. Unseen categories and the like raise a warning. With
        ``names=True`` each row gets its cluster's name, or "noise", or None if it can't be assigned. The table is
        transposed if the analysed one was, unless `transpose` says otherwise. `embed` is the folder of the
        analysis's sentence model, whose path a saved one doesn't hold.
        """
        encoding = self._assigner.encoding
        transpose = encoding.is_transposed if transpose is None else transpose
        assigner = self._assigner.with_model_in(embed)
        assignment = assigner.assign(table_of(table, encoding.text_columns, transpose=transpose))
        warn(assignment.warnings)
        labels = assignment.columns["cluster"]
        return name_rows(labels, self.cluster_names) if names else labels

    @_worded
    def to_dict(self) -> dict[str, Any]:
        """Return what ``julei cluster --json`` prints.

        Lists have an entry for each cluster, in the order of `cluster_ids`. None stands for what is missing or doesn't
        apply.

        - `method`, `parameters`, `metric`, `unit` and `seed` say what was fitted. From `julei evaluate`, `labels` names
          the column instead.
        - `structure` is the verdict, and `levels` has the levels' numbers of clusters.
        - `search` has the `candidates`, best first, the `sample_size` and the `rule`.
        - `n_rows` is the sum of `sizes`, `n_noise` and `n_left_out`. `cluster_ids` are text, and `n_clusters` is below
          k if the table has too few distinct rows.
        - `columns` gives each name a `reason` and a `role`: "number", "category", "text", "vector", "excluded",
          "truth", "described", "names" or "weight".
        - With a column of weights, `weights` has the sum in each cluster, and last in the noise.
        - `profile` has, for a number, `counts`, `means`, `medians`, `stds`, `total_shares` and `is_skewed`; and for a
          category, `modes`, `shares`, and `counts` of its `levels`. Keys such as `noise_mean` and `overall_mode` are
          for the noise and for all rows. `truth_profile` is a category's. `series` lists the columns that are drawn as
          curves.
        - `texts` gives each column of text its `keywords`, their `shares` of the rows, and any `typical` texts.
        - `described` gives each column a `profile`, a `measure` with its `effect_size`, and a `test` with its
          `p_value`.
        - `cluster_names` are those that were given, beside `suggested_names`. Each of `rules` has `text`, `conditions`,
          `accuracy`, `recall` and `precision`. Each of `members` has up to 200 `names`, and `typical`, `borderline` and
          `next_clusters`.
        - `statistics` has `diameters`, `average_distances`, `silhouettes` and `medoid_rows`, which count data rows from
          1. `stability` is beside it.
        - `internal` has `silhouette`, `davies_bouldin`, `davies_bouldin_pairwise`, `calinski_harabasz` and `dunn`.
          Infinity is the text "Infinity". `omitted` has the reason for each that is absent.
        - `estimated` has the `sample_size`, and the `keys` whose values are estimates. On Dask, `columns` may be one.
          The silhouette and the pairwise Davies–Bouldin index are never estimated under "sqeuclidean", "cosine" and
          "correlation". Dunn's index is exact in up to four encoded columns, except under "hamming" and "jaccard".
        - `external` has each external index against the truth, named without `_score`.
        - `steps` has the `rounds`, if they were asked for.
        - `warnings` has the sentences that the command also writes to standard error.
        """
        return self._summary.to_dict("python")

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the report, one self-contained page; and write it to `path`, such as report.html, if one is given."""
        return self._write_html(path, "python")

    @_worded
    def to_excel(self, path: str | os.PathLike[str]) -> None:
        """Write a workbook with sheets of the rows, the clusters, their profiles and the settings.

        The rows are read again from the file or frame that was analysed, which must not have changed. An analysis
        that was loaded has none, and so writes only the other sheets.
        """
        if not is_workbook(path := Path(path)):
            raise unwritable(path, fragment("it is a workbook, so give it the extension .xlsx"))
        sheets = summary_sheets(self._summary, self._command, "python")
        if self._origin is None:
            with draft_of(path, TABLE) as draft:
                write_workbook(sheets, draft)
            return
        columns = self._assigner.with_names(self.labels)
        if self._probabilities is not None:
            columns["probability"] = self._probabilities
        with self._origin.open() as source:
            warn(source.write(path, columns | self.details, sheets))

    @property
    def figure_names(self) -> list[str]:
        """The names of the figures that this analysis has, for `figure`."""
        from julei.report._charts import all_charts

        return list(all_charts(self._summary, self._figures))

    @_worded
    def figure(self, name: str) -> "Figure":
        """Return a new Matplotlib figure, such as "map", "profiles", "heat_map" or "elbow", to change or to save.

        The map is the first of these that applies. It is *clear* if 90% of a dot's ten nearest dots have its colour, on
        average over the clusters, and 75% in each that has over 20 dots. The second and the fourth need 100 rows.

        1. Longitude and latitude under "haversine", or the table's only one or two numeric columns.
        2. Two of the columns in their own units, if that is clear, and about as clear as the next.
        3. The first two principal components, or classical scaling under a distance such as Gower's, unless they mix
           clusters whose rows are not neighbours.
        4. A layout that keeps each row beside its ten nearest, with the losses of PaCMAP (Wang, Huang, Rudin and
           Shaposhnik, 2021).

        The map draws 2,500 rows and up to 25 of each named cluster. The silhouettes draw 2,500 and up to 100 of each,
        measured against 50,000. The k-distance curve draws 10,000, measured against all.
        """
        from julei.report._charts import all_charts

        charts = all_charts(self._summary, self._figures)
        if name not in charts:
            raise ValueError(
                f"name must be one of {', '.join(map(repr, charts))} for this analysis; got {name!r}."
            )
        return charts[name].figure()

    @property
    def _saves_rows(self) -> bool:
        """Whether a saved file holds single rows: on request, to predict from, as medoids, or as a cluster's mean."""
        has_medoids = hasattr(self._assigner.model, "medoid_indices_")
        return self._keeps_rows or has_medoids or 1 in self._summary.sizes

    @property
    def _page_parts(self) -> dict[str, Any]:
        others = [(level._summary, level._figures) for level in self._others]
        return {"title": self._title, "command": self._command, "others": others}

    @_worded
    def _write_html(self, path: str | os.PathLike[str] | None, style: Style) -> str:
        if path is not None:
            check_writable(Path(path), REPORT)
        page = render_page(self._summary, self._figures, style=style, **self._page_parts)
        if path is not None:
            write_page(page, Path(path))
        return page

    @_worded
    def __repr__(self) -> str:
        warnings = sentences(warnings_beside_verdict(self._summary), "python")
        messages = "".join("\n" + phrase("Warning: {sentence}", sentence=each) for each in warnings)
        return format_summary(self._summary, 120, "python") + "\n" * bool(messages) + messages

    @_worded
    def _repr_html_(self) -> str:
        return render_fragment(self._summary, self._figures, **self._page_parts)
