"""Numbers as people give them in arguments, and as they read them in text and in figures."""

import math
from numbers import Real


def as_float(value: object) -> float:
    """Return an argument to test for its range: NaN unless it is a number, and infinite past float64's."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf


def format_share(share: float) -> str:
    """Return a whole percentage, which is 0% only for none and 100% only for all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{_past_half(share, 2):.0%}"


def format_count(count: float) -> str:
    """Return a number of rows, or a sum of their weights."""
    return f"{count:,.0f}" if count >= 100 else f"{count:.3g}"


def format_skewed(value: float, spread: float) -> str:
    """Keep three digits of a number, since its column's spread comes from far values and may round it to 0.

    A whole number, as the median of counts is, has no decimals.
    """
    if float(value).is_integer() and abs(value) < 1e12:
        return _fixed(value, spread, 0)
    return format_number(value, min(abs(value), spread))


def format_number(value: float, spread: float) -> str:
    """Return a number to the third digit of its column's spread, so that clusters far from 0 still differ."""
    decimals = 2 - math.floor(math.log10(spread or 1))
    if -12 < decimals < 9:
        return _fixed(value, spread, max(decimals, 0))
    digits = decimals + math.floor(math.log10(abs(value) or spread))
    return f"{value:.{min(max(digits, 2), 16)}e}"


def _fixed(value: float, spread: float, decimals: int) -> str:
    is_like_year = 1800 <= value < 2100 and 0.5 < spread < 100
    return f"{_past_half(value, decimals):z{',' * (not is_like_year)}.{decimals}f}"


def _past_half(value: float, decimals: int) -> float:
    """Nudge a number so that a half rounds away from zero, as in a spreadsheet, whatever error its sum has."""
    return value + math.copysign(10.0 ** -(decimals + 6), value)
