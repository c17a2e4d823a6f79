"""The summary as one HTML page. It refers to no other file, reads without its script, and escapes a user's text."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib import resources
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from julei._messages import Style, language, phrase, sentences
from julei._messages.numerals import format_share
from julei.report import _page_tables, _tables, _words
from julei.report._cards import Card, as_shown, make_cards
from julei.report._figures import Figures
from julei.report._indices import EXTERNAL, INTERNAL
from julei.report._results import AnalysisSummary, Described, passed_on
from julei.report._steps import Steps
from julei.report._text import printable, shorten

if TYPE_CHECKING:
    from jinja2 import Environment

    from julei.report._svg import Drawing

# These bound the page's size.
_MAX_PROFILED = 60  # columns
_MAX_DESCRIBED = 30
_MAX_COLUMNS = 500
_MAX_WARNINGS = 50
_MAX_MEMBERS = 1000  # of all clusters
_MAX_DOT_NAME = 60  # characters

Results = tuple[AnalysisSummary, Figures]


class _Level(NamedTuple):
    """What the page shows of one clustering."""

    summary: AnalysisSummary
    figures: Figures
    is_chosen: bool
    are_segments: bool
    name: str  # such as "3 clusters"
    n_rows: int  # that were used
    n_listed: int  # members of each cluster
    warnings: list[str]
    n_warnings: int
    cards: list[Card]
    profiled: list[str]
    described: list[tuple[str, Described]]
    drawings: dict[str, "Drawing"]
    dots: dict[str, Any] | None  # what the script knows of the map


def render_page(
    summary: AnalysisSummary,
    figures: Figures,
    *,
    title: str,
    command: str,
    style: Style = "python",
    others: Sequence[Results] = (),
) -> str:
    """Return a whole document. The title names the table, the command repeats the run, and the others are levels."""
    return _render("page.html", [(summary, figures), *others], title, command, style)


def render_fragment(
    summary: AnalysisSummary,
    figures: Figures,
    *,
    title: str = "",
    command: str = "",
    others: Sequence[Results] = (),
) -> str:
    """Return the report as one element, for a notebook. Its styles and script apply to nothing outside it."""
    return _render("report.html", [(summary, figures), *others], title, command, "python")


def render_steps(steps: Steps, title: str) -> str:
    """Return a whole document of the steps alone."""
    from julei.report._step_pictures import steps_context

    return (
        _environment()
        .get_template("steps_page.html")
        .render(title=title, steps=steps_context(steps, "command"))
    )


def _render(name: str, results: list[Results], title: str, command: str, style: Style) -> str:
    from markupsafe import Markup

    from julei.report._charts import search_charts
    from julei.report._step_pictures import steps_context
    from julei.report._svg import draw_charts

    levels = [
        _level(passed_on(summary), figures, index, style) for index, (summary, figures) in enumerate(results)
    ]
    summary = levels[0].summary
    columns = sorted(summary.columns.items(), key=lambda column: column[1].role == "excluded")
    script = (resources.files("julei.report") / "templates/report.js").read_text("utf-8")
    page = _environment().get_template(name)
    return page.render(
        steps=summary.steps and steps_context(summary.steps, style),
        title=title,
        command=command,
        style=style,
        summary=summary,
        chosen=levels[0],
        levels=sorted(levels, key=lambda level: level.summary.n_clusters),
        search_drawings=draw_charts(search_charts(summary.search), "all"),
        columns=[(name, use.to_dict(style)) for name, use in columns[:_MAX_COLUMNS]],
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _level(summary: AnalysisSummary, figures: Figures, index: int, style: Style) -> _Level:
    from julei.report._charts import cluster_charts
    from julei.report._svg import draw_charts

    figures = as_shown(summary, figures)
    cards = make_cards(summary, figures)
    # The profiles are a table here.
    charts = ((name, chart) for name, chart in cluster_charts(summary, figures) if name != "profiles")
    drawings, are_segments = draw_charts(charts, str(index)), _words.are_segments(summary)
    warnings = sentences(_words.warnings_beside_verdict(summary), style)
    return _Level(
        summary=summary,
        figures=figures,
        is_chosen=index == 0,
        are_segments=are_segments,
        name=_words.count(summary.n_clusters, "segment" if are_segments else "cluster"),
        n_rows=summary.n_rows - summary.n_left_out,
        n_listed=_MAX_MEMBERS // max(len(cards), 1),
        warnings=warnings[:_MAX_WARNINGS],
        n_warnings=len(warnings),
        cards=cards,
        profiled=_profiled_columns(summary, figures),
        described=[*summary.described.items()][:_MAX_DESCRIBED],
        drawings=drawings,
        dots=_dots(figures, cards, drawings),
    )


def _dots(figures: Figures, cards: list[Card], drawings: dict[str, "Drawing"]) -> dict[str, Any] | None:
    if (found := figures.map) is None or found.row_numbers is None:
        return None
    names = found.row_names or [phrase("Row {n}", n=int(number)) for number in found.row_numbers]
    rows = zip(drawings["map"].positions(found.points), found.labels.tolist(), names, strict=True)
    clusters = {card.label: " · ".join(filter(None, [card.id, card.name])) for card in cards} | {
        -1: phrase("Noise")
    }
    return {
        "rows": [[x, y, label, _legible(shorten(name, _MAX_DOT_NAME))] for (x, y), label, name in rows],
        "clusters": {label: _legible(shorten(name, _MAX_DOT_NAME)) for label, name in clusters.items()},
    }


def _profiled_columns(summary: AnalysisSummary, figures: Figures) -> list[str]:
    """Return the columns in the table's order: all, or a selection that includes the most distinctive."""
    distinctive = filter(summary.profile.__contains__, figures.profiles.columns if figures.profiles else [])
    chosen = set(islice(dict.fromkeys([*distinctive, *summary.profile]), _MAX_PROFILED))
    return [name for name in summary.profile if name in chosen]


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from julei.plot._style import color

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
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    functions: list[Any] = [
        *(phrase, color, _page_tables.column_rows, _page_tables.shaded_rows),
        *(_tables.internal_notes, _tables.search_note, _tables.search_rows, _tables.statistics_rows),
        *(_words.agreement_sentence, _words.difference_sentence, _words.headline, _words.provenance),
        *(_words.truth_name, _words.verdict),
    ]
    environment.globals |= {"language": language.get, "INTERNAL": INTERNAL, "EXTERNAL": EXTERNAL} | {
        each.__name__: each for each in functions
    }
    return environment


def _legible(value: Any) -> Any:
    """Spell out control characters, and bytes of a file's name that are not text. Markup is left alone."""
    return printable(value).encode(errors="backslashreplace").decode() if type(value) is str else value
