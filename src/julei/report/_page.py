"""The summary as one HTML page. It has no script and refers to no other file, and a user's text is escaped."""

import math
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from julei._catalog import METRICS
from julei._messages import Style, phrase, sentences
from julei._messages.numerals import format_share
from julei.report import _tables, _words
from julei.report._figures import Figures
from julei.report._indices import EXTERNAL, INTERNAL
from julei.report._results import AnalysisSummary, passed_on
from julei.report._steps import Steps
from julei.report._text import printable

if TYPE_CHECKING:
    from jinja2 import Environment

# These bound the page's size.
_MAX_PROFILED = 60  # columns
_MAX_COLUMNS = 500
_MAX_WARNINGS = 50
_MAX_SIDE_BY_SIDE = 8  # clusters in a table


class _Card(NamedTuple):
    name: str
    color: str
    size: int
    share: float
    highlights: list[_words.Highlight]
    truth: str  # its commonest class, if the classes are known


def render_page(
    summary: AnalysisSummary, figures: Figures, *, title: str, command: str, style: Style = "python"
) -> str:
    """Return a whole document. The title names the table, and the command repeats the analysis."""
    return _render("page.html", summary, figures, title, command, style)


def render_fragment(summary: AnalysisSummary, figures: Figures, *, title: str = "", command: str = "") -> str:
    """Return the report as one element, for a notebook. Its styles apply to nothing outside it."""
    return _render("report.html", summary, figures, title, command, "python")


def render_steps(steps: Steps, title: str) -> str:
    """Return a whole document of the steps alone."""
    from julei.report._step_pictures import steps_context

    return (
        _environment()
        .get_template("steps_page.html")
        .render(title=title, steps=steps_context(steps, "command"))
    )


def _render(
    template: str, summary: AnalysisSummary, figures: Figures, title: str, command: str, style: Style
) -> str:
    from julei.plot._style import GREY
    from julei.report._step_pictures import steps_context
    from julei.report._svg import draw_figures

    summary = passed_on(summary)
    columns = sorted(summary.columns.items(), key=lambda column: column[1].role == "excluded")
    profiled = _profiled_columns(summary, figures)
    page = _environment().get_template(template)
    return page.render(
        steps=summary.steps and steps_context(summary.steps, style),
        title=title,
        command=command,
        summary=summary,
        figures=figures,
        svgs=draw_figures(figures, summary.search),
        n_used_rows=summary.n_rows - summary.n_left_out,
        headline=_words.headline(summary),
        verdict=list(_words.verdict(summary)),
        provenance=_words.provenance(summary),
        warnings=sentences(summary.warnings, style)[:_MAX_WARNINGS],
        cards=_cards(summary, figures),
        noise_color=GREY,
        n_profiled=len(profiled),
        profile_tables=_in_parts(_tables.profile_rows(summary, figures.named, profiled)),
        statistics_rows=_tables.statistics_rows(summary, figures.named),
        search_rows=_tables.search_rows(summary.search) if summary.search else [],
        search_note=_tables.search_note(summary.search) if summary.search else "",
        notes=list(_tables.internal_notes(summary, style)),
        estimated=summary.estimated.keys if summary.estimated else [],
        columns=[(name, use.to_dict(style)) for name, use in columns[:_MAX_COLUMNS]],
    )


def _cards(summary: AnalysisSummary, figures: Figures) -> list[_Card]:
    from julei.plot._style import color

    cards = []
    for label, cluster in enumerate(figures.named):
        size = summary.sizes[cluster]
        share = size / (summary.n_rows - summary.n_left_out)
        if METRICS[summary.metric].is_geographic:
            highlights = _words.mean_location(summary, cluster)
        else:
            highlights = _words.highlights(figures.profiles, label, share) if figures.profiles else []
        truth = _words.commonest_class(summary, figures.truth, label) if figures.truth else ""
        cards.append(_Card(summary.cluster_ids[cluster], color(label), size, share, highlights, truth))
    return cards


def _profiled_columns(summary: AnalysisSummary, figures: Figures) -> list[str]:
    """Return the columns in the table's order: all, or a selection that includes the most distinctive."""
    distinctive = filter(summary.profile.__contains__, figures.profiles.columns if figures.profiles else [])
    chosen = set(islice(dict.fromkeys([*distinctive, *summary.profile]), _MAX_PROFILED))
    return [name for name in summary.profile if name in chosen]


def _in_parts(rows: _tables.Rows) -> list[_tables.Rows]:
    """Split a table into even parts that fit the page, each with the first column."""
    n_cells = len(rows[0]) - 1
    size = math.ceil(n_cells / math.ceil(n_cells / _MAX_SIDE_BY_SIDE))
    return [[[row[0], *row[start : start + size]] for row in rows] for start in range(1, n_cells + 1, size)]


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("julei.report"),
        autoescape=True,
        finalize=_legible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": _words.count,
        "share": format_share,
        "score": _tables.score_text,
        "cut": lambda text, limit=80: text if len(text) <= limit else f"{text[: limit - 1]}…",
        "upper_first": lambda text: text[:1].upper() + text[1:],
    }
    environment.globals |= {"INTERNAL": INTERNAL, "EXTERNAL": EXTERNAL, "truth_name": _words.truth_name}
    environment.globals["phrase"] = phrase
    return environment


def _legible(value: Any) -> Any:
    """Spell out control characters, and bytes of a file's name that are not text. Markup is left alone."""
    return printable(value).encode(errors="backslashreplace").decode() if type(value) is str else value
