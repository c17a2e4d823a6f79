"""Genie."""

from julei._catalog._method import Automatic, Method
from julei._catalog._settings import K, Setting
from julei._messages import fragment

_GINI = Setting(
    "gini_threshold",
    float,
    "lower gives more even sizes",
    default=0.3,
    max=1,
    wanted=fragment("a number from 0 to 1"),
)

GENIE = Method(
    "julei.hierarchy:Genie",
    "genie",
    "Genie",
    settings=[K, _GINI],
    needs=["k"],
    automatic=Automatic("tree", rank=3),
    builds_tree=True,
    predicts_from_rows=True,
)
