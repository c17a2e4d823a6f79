"""Plain results, and how they are shown. Nothing here is public."""

from julei.report._results import CategoryProfile, ColumnUse, NumberProfile, Profile, Summary
from julei.report._terminal import format_summary, printable

__all__ = [
    "CategoryProfile",
    "ColumnUse",
    "NumberProfile",
    "Profile",
    "Summary",
    "format_summary",
    "printable",
]
