"""An analysis's results as plain values, and their rendering as text or HTML. Nothing here is public."""

from julei.report._figures import Figures
from julei.report._indices import INTERNAL
from julei.report._page import render_fragment, render_page
from julei.report._results import (
    AnalysisSummary,
    Candidate,
    CategoryProfile,
    ClusterRule,
    ColumnUse,
    Condition,
    Described,
    Estimates,
    MemberNames,
    NumberProfile,
    Profile,
    Search,
    Statistics,
    Structure,
    TextProfile,
    passed_on,
)
from julei.report._terminal import format_summary
from julei.report._text import printable
from julei.report._words import STABLE, warnings_beside_verdict

__all__ = [
    "INTERNAL",
    "STABLE",
    "AnalysisSummary",
    "Candidate",
    "CategoryProfile",
    "ClusterRule",
    "ColumnUse",
    "Condition",
    "Described",
    "Estimates",
    "Figures",
    "MemberNames",
    "NumberProfile",
    "Profile",
    "Search",
    "Statistics",
    "Structure",
    "TextProfile",
    "format_summary",
    "passed_on",
    "printable",
    "render_fragment",
    "render_page",
    "warnings_beside_verdict",
]
