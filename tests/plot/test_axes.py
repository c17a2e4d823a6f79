"""What holds for every figure."""

import io

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.font_manager import get_font_names

from julei import plot
from julei.plot._axes import _CJK_FONTS

Z = [[0, 1, 1, 2], [2, 3, 1, 2], [4, 5, 8, 4]]
NAMING = {
    "clusters": plot.clusters,
    "profiles": plot.profiles,
    "silhouettes": plot.silhouettes,
    "dendrogram": lambda _, labels, **options: plot.dendrogram(Z, labels, **options),
}


def named(name):
    """Return a table and labels that both hold a text."""
    return pd.DataFrame({name: [0, 1, 9, 10], "y": [0, 1, 0, 1]}), [name, name, "b", "b"]


@pytest.mark.parametrize("name", NAMING)
def test_dollars_are_not_mathematics(ax, name):
    NAMING[name](*named(r"$\nope{$"), ax=ax)
    if name == "clusters":
        ax.legend()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.StringIO(), format="svg")
    assert r">$\nope{$</text>" in file.getvalue()


@pytest.mark.skipif(set(get_font_names()).isdisjoint(_CJK_FONTS), reason="no Chinese font is installed")
@pytest.mark.parametrize("name", NAMING)
def test_chinese_is_drawn_in_a_font_that_has_it(ax, name):
    """Matplotlib warns of each letter that it lacks, and warnings are errors."""
    NAMING[name](*named("含糖率"), ax=ax).figure.savefig(io.BytesIO(), format="png")
    assert "含糖率" in [text.get_text() for text in ax.findobj(mpl.text.Text)]


def test_each_call_without_axes_opens_a_figure_and_changes_no_setting():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    before = dict(mpl.rcParams)
    figures = {draw(*named("a")).figure for draw in NAMING.values()}
    pyplot.close("all")
    assert len(figures) == len(NAMING)
    assert dict(mpl.rcParams) == before


def test_an_array_of_axes_is_refused():
    with pytest.raises(ValueError, match="one Matplotlib Axes"):
        plot.dendrogram(Z, ax=mpl.figure.Figure().subplots(2))
