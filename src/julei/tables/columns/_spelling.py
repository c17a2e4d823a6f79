"""How people write numbers, dates, names and missing values.

The number patterns mean the same to Python and to DuckDB.
"""

import re
import unicodedata
from typing import NamedTuple

_MISSING = {"", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "\\n"}
_MISSING |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # a spreadsheet's errors
_SPACE = "[ \u00a0\u202f]"
_CURRENCY = "$€£¥₹₩₽₺₪₫฿"


def _number(mark: str, separator: str) -> str:
    groups = "|".join(f"(?:{each}[0-9]{{3}})+" for each in (f"[{separator}]", "['’]", _SPACE))
    thousands = f"[1-9][0-9]{{0,2}}(?:{groups})"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    whole = f"(?:[0-9]+|{thousands}{lakhs})"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    amount = f"(?:[{_CURRENCY}]{_SPACE}*-?)?{digits}(?:{_SPACE}?[%{_CURRENCY}])?"
    signed = f"[-+−]?{amount}|{amount}[-−]|(?:[{_CURRENCY}]{_SPACE}*)?[(]{amount}[)]"
    # The accounting format's zero is a dash beside a currency sign, or one that is padded to line up.
    zero = f"[{_CURRENCY}]{_SPACE}*[-–]|[-–]{_SPACE}+[{_CURRENCY}]|{_SPACE}-{_SPACE}{{2}}"
    return f"{_SPACE}*(?:{signed}|{zero}){_SPACE}*"


# By decimal mark. Accountants put a negative number in brackets, or its minus last.
NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_NUMBER = {mark: re.compile(pattern) for mark, pattern in NUMBER.items()}
_FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_TO_ASCII = str.maketrans("−￥￡", "-¥£") | _FROM_FULL_WIDTH
_SYMBOL = re.compile(f"[%{_CURRENCY}]")
# A quick way to pass over words, ids and dates: whatever isn't ASCII is left to the full patterns.
LIKE_NUMBER = re.compile(
    r"(?>[-+($ ]*)(?:(?>[0-9.,' ]+)(?:[eE][-+]?[0-9]+)?)?(?>[-%$) ]*)(?:\Z|[^\x00-\x7f])"
)
_ADORNMENT = {mark: re.compile(f"[^-0-9eE{mark}]") for mark in NUMBER}

TOTAL = re.compile(r"(?:.+ |sub-?)?totals?(?: ?\(.*\))?:?|(?:.+ )?(?:[合总小]计|汇总):?|sum:?")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_TIME = r"\d\d?:\d\d.*"
_CALENDAR = [
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}",
    r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])",
    rf"{_DAY}\.?[-/ ]?{_MONTH}[-/ ,]*\d{{2,4}}",
    rf"{_MONTH}[-/ ](?:{_DAY}[-/ ,]+)?\d{{2,4}}",
    r"\d{4}年\d\d?月(?:\d\d?日)?",
]
_DATE = re.compile(rf"(?:[a-z]{{3,9}},? )?(?:{'|'.join(_CALENDAR)})(?:[t, ]+{_TIME})?")


class Number(NamedTuple):
    value: float
    mark: int  # the character code of the decimal mark that it was read with; 0 if either would do
    is_ambiguous: bool  # whether that mark could group thousands instead, as in 1,234
    symbol: int  # the character code of its currency or percent sign, or 0


def fold(text: str, *, keep_case: bool = False) -> str:
    """Return what is left of a text without letter case, character width, spacing and a final period."""
    text = unicodedata.normalize("NFKC", text)
    return " ".join((text if keep_case else text.casefold()).split()).strip("\0").removesuffix(".")


def is_missing(folded: str) -> bool:
    return folded in _MISSING


def is_date(text: str) -> bool:
    return _DATE.fullmatch(fold(text)) is not None


def decimal_marks(text: str) -> set[str]:
    """Return the decimal marks with which a text is a number: both for 12 and 1,234, none for a word."""
    return {mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)}


def read_number(text: str) -> Number | None:
    """Return the number that a text spells. An ambiguous mark is taken as the decimal one."""
    text = text if text.isascii() else text.translate(_TO_ASCII)
    if not (marks := decimal_marks(text)):
        return None
    written = marks.intersection(text)
    mark = min(written or marks)
    digits = _ADORNMENT[mark].sub("", text.replace("(", "-")).replace(",", ".")
    # A dash after the decimal mark, as in 5,-, means a round price.
    is_negative = digits.startswith("-") or (digits.endswith("-") and not digits.endswith(".-"))
    size, symbol = float(digits.strip("-") or 0), ord(found[0]) if (found := _SYMBOL.search(text)) else 0
    value = -size + 0.0 if is_negative else size
    if len(marks) == 1:
        return Number(value, ord(mark), False, symbol)
    return Number(value, ord(mark) if written else 0, bool(written), symbol)


def spell(number: float) -> str:
    """Return the shortest text that reads as a number."""
    return repr(number + 0.0).removesuffix(".0")


def natural_key(text: str) -> str:
    """Return a key that sorts "group 9" before "group 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)


def words(name: str) -> list[str]:
    """Return the words of a column's name, in snake case, camel case or plain writing."""
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
