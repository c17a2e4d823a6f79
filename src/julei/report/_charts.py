"""The figures that an analysis has, by name, for the page and as Matplotlib figures."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.cells import cell_len

from julei._catalog import METHODS
from julei._messages import phrase
from julei.plot._axes import draw_on
from julei.plot._curves import Curves, draw_curves
from julei.plot._dendrogram import draw_tree, leaf_names
from julei.plot._heat_map import COLUMN_WIDTH, draw_heat_map
from julei.plot._k_distances import draw_k_distances
from julei.plot._map import draw_map
from julei.plot._profiles import draw_profiles, feature_names
from julei.plot._scores import ScoresByK, draw_scores
from julei.plot._silhouettes import draw_silhouettes
from julei.plot._style import NAME_WIDTH, ROW_NAME_WIDTH
from julei.report._cards import as_shown
from julei.report._figures import Figures
from julei.report._results import AnalysisSummary, Candidate, NumberProfile, Search

_MAX_FEATURES = 14
_MIN_DRAWN_K = 12

# Lengths are in points.
_WIDTH, _SMALL_WIDTH = 420, 290

_LETTER, _SMALL_LETTER = 5.4, 4.0  # about the width of one
_ROW_HEIGHT = 8.6  # of the heat map
_FIGURE_SCALE = 1.2 / 72  # inches for a point of the page's figure


class Chart(NamedTuple):
    draw: Callable[[Axes], Axes]
    height: float  # of the axes, which have these margins
    left: float = 54
    bottom: float = 38
    top: float = 16
    right: float = 12
    width: float = _WIDTH  # of the figure

    @property
    def full_height(self) -> float:
        return self.top + self.height + self.bottom

    def figure(self) -> Figure:
        """Return a new figure in the caller's Matplotlib style. pyplot doesn't know of it."""
        figure = Figure((_WIDTH * _FIGURE_SCALE, self.full_height * _FIGURE_SCALE), layout="constrained")
        draw_on(figure.subplots(), lambda ax, _: self.draw(ax), None)
        return figure


def all_charts(summary: AnalysisSummary, figures: Figures) -> dict[str, Chart]:
    return dict([*cluster_charts(summary, as_shown(summary, figures)), *search_charts(summary.search)])


def cluster_charts(summary: AnalysisSummary, figures: Figures) -> Iterator[tuple[str, Chart]]:
    if found := figures.map:
        margins = (6, 6) if found.kind == "neighbors" else ()
        yield "map", Chart(partial(draw_map, found=found), 120 if found.kind == "line" else 290, *margins)
    if profiles := figures.profiles:
        profiles = replace(profiles, drawn=profiles.drawn[:_MAX_FEATURES])
        height, left = 21.0 * len(profiles.drawn), _text_width(feature_names(profiles), 40) + 10
        bottom = _text_width(profiles.names, NAME_WIDTH) + 30 if profiles.has_crowded_names else 36
        yield "profiles", Chart(partial(draw_profiles, found=profiles), height, left, bottom)
    named = ((name, summary.profile.get(name)) for name in summary.series)
    if figures.profiles and (
        series := {name: each for name, each in named if isinstance(each, NumberProfile)}
    ):
        means = np.array([each.means for each in series.values()], float).T[figures.named]
        stds = np.array([each.stds or [None] * summary.n_clusters for each in series.values()], float).T[
            figures.named
        ]
        yield (
            "curves",
            Chart(partial(draw_curves, found=Curves([*series], means, stds, figures.profiles.names)), 200),
        )
    if heat := figures.heat_map:
        top = _text_width(heat.columns, COLUMN_WIDTH, _SMALL_LETTER) + 10
        right = _text_width(heat.leaf_names, ROW_NAME_WIDTH, _SMALL_LETTER) + 14
        height = max(_ROW_HEIGHT * len(heat.contrasts), 60)
        yield "heat_map", Chart(partial(draw_heat_map, found=heat), height, 6, 4, top, right)
    if bands := figures.silhouettes:
        height, left = max(190, 17 * len(bands.names)), _text_width(bands.names, NAME_WIDTH) + 30
        yield "silhouettes", Chart(partial(draw_silhouettes, found=bands), height, left)
    if tree := figures.tree:
        bottom = _text_width(leaf_names(tree), ROW_NAME_WIDTH) + 24
        yield "tree", Chart(partial(draw_tree, found=tree), 200, bottom=bottom)
    if figures.k_distances:
        yield "k_distances", Chart(partial(draw_k_distances, found=figures.k_distances), 190)


def search_charts(search: Search | None) -> Iterator[tuple[str, Chart]]:
    """Yield each measure that the search has at several numbers of clusters."""
    measures: dict[str, tuple[str, Callable[[Candidate], float | None]]] = {
        "elbow": (phrase("Variation left within the clusters"), lambda each: each.inertia_share),
        "search": (phrase("Score"), lambda each: each.score),
        "silhouette_by_k": (phrase("Silhouette"), lambda each: each.evidence.get("silhouette")),
        "stability_by_k": (phrase("Stability"), lambda each: each.evidence.get("stability")),
    }
    for name, (title, measure) in measures.items():
        curves = _curves(search, measure) if search else {}
        if search and len({k for curve in curves.values() for k in curve}) > 1:
            if name == "elbow":  # one cluster leaves all of it
                curves = {
                    method: curve | {1: 1.0} if min(curve) <= 3 else curve for method, curve in curves.items()
                }
            scores = ScoresByK(curves, search.candidates[0].n_clusters, title, is_share=name == "elbow")
            yield name, Chart(partial(draw_scores, found=scores), 170, width=_SMALL_WIDTH)


def _curves(search: Search, measure: Callable[[Candidate], float | None]) -> dict[str, dict[int, float]]:
    """Return the measure of each method's best candidate at each number of clusters, up to well past the choice."""
    curves: dict[str, dict[int, float]] = {}
    counts = sorted({candidate.n_clusters for candidate in search.candidates})
    limit = max(*counts[:_MIN_DRAWN_K], 2 * search.candidates[0].n_clusters)
    for candidate in search.candidates:
        if (value := measure(candidate)) is not None and candidate.n_clusters <= limit:
            title = phrase(METHODS[candidate.method].title)
            curves.setdefault(title, {}).setdefault(candidate.n_clusters, value)
    return curves


def _text_width(names: list[str], limit: int, letter: float = _LETTER) -> float:
    return letter * min(max(map(cell_len, names)), limit)
