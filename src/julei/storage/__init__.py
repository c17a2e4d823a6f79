"""Save a fitted model or an analysis, and load it again. docs/saving.md defines the format."""

from julei.storage._files import load, save

__all__ = ["load", "save"]
