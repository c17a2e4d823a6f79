"""Turn a sheet's text into columns of numbers and of categories."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from julei.tables._categories import Spellings, spellings_of, text_column
from julei.tables._columns import Column, NumberColumn, TextColumn
from julei.tables._errors import quote, quote_some
from julei.tables._names import column_names, names_like
from julei.tables._numbers import Numbers, read_numbers, settle_doubts
from julei.tables._sheet import Sheet
from julei.tables._spelling import fold, is_missing, unit_of
from julei.tables._table import Table

_FEW_NUMBERS = 5  # with no more than this, numbers among words are levels: 1, 2, 3, "more"
_NUMBER_SHARE = 0.8


class Cells(NamedTuple):
    """A column that may hold numbers or text."""

    name: str
    numbers: Numbers
    others: Spellings  # the cells that are no numbers
    texts: Callable[[], list[str]]  # every cell


def parse_sheet(
    sheet: Sheet, *, as_text: Iterable[str] = (), truth: str | None = None, labels: str | None = None
) -> Table:
    """Return a sheet's columns, but for those with neither a name nor a value."""
    warnings = list(sheet.warnings)
    names = column_names(sheet.header, warnings)
    as_text = [*as_text, *filter(None, (truth, labels))]
    cells = (
        Cells(name, numbers, others, partial(sheet.column, index))
        for index, (name, (numbers, others)) in enumerate(zip(names, read_numbers(sheet), strict=True))
    )
    columns = parse_columns(cells, find_texts(names, as_text), sheet.delimiter, warnings)
    named = zip(columns, sheet.header, strict=True)
    kept = [column for column, cell in named if cell.strip() or column.n_distinct] or columns
    return Table(kept, warnings, has_names=sheet.has_header)


def find_texts(names: Sequence[str], as_text: Iterable[str]) -> set[str]:
    """Return the columns that are meant. A name that means none is refused by whoever looks it up later."""
    return {found for name in as_text for found in names_like(names, name)}


def parse_columns(
    columns: Iterable[Cells | Column], as_text: Container[str], delimiter: str, warnings: list[str]
) -> list[Column]:
    """Give each column a type. In those of `as_text`, 1.1 and 1.10 are two values, and so is a word among numbers."""
    numeric: dict[str, Numbers] = {}
    parsed: list[Column] = []
    for cells in columns:
        if not isinstance(cells, Cells):
            parsed.append(cells)
            continue
        name, numbers, others, texts = cells
        if name not in as_text and _is_numeric(NumberColumn(name, numbers.values), others, warnings):
            numeric[name] = numbers
            parsed.append(NumberColumn(name, numbers.values))
            continue
        spellings = others if len(others.codes) == len(numbers.values) else spellings_of(texts())
        column = text_column(name, spellings, warnings)
        if name not in as_text and (unit := _common_unit(column)):
            warnings.append(
                f"{quote(name)} is read as text; if it holds numbers, remove {quote(unit)} from its cells."
            )
        parsed.append(column)
    warnings += settle_doubts(numeric, delimiter)
    return parsed


def _is_numeric(column: NumberColumn, others: Spellings, warnings: list[str]) -> bool:
    """Return whether a column is one of numbers, given its numbers and its other cells."""
    if not (n_numbers := len(column.present)):
        return False
    counted = zip(others.texts, others.counts.tolist(), strict=True)
    words = {text: count for text, count in counted if count and not is_missing(fold(text))}
    if not words:
        return True
    name, n_words, examples = quote(column.name), sum(words.values()), quote_some(sorted(words))
    share = n_numbers / (n_numbers + n_words)
    if column.n_distinct > _FEW_NUMBERS and (share >= _NUMBER_SHARE or len(words) == 1):
        warnings.append(f"In {name}, {n_words:,} cell(s) of text count as missing: {examples}.")
        return True
    if share > 0.5:
        warnings.append(f"{name} is read as text, since beside numbers it holds {examples}.")
    return False


def _common_unit(column: TextColumn) -> str | None:
    """Return the word that follows a number in most of a column's values, as in 39.1 mm."""
    sample = column.levels[:: 1 + column.n_distinct // 100]
    for unit, count in Counter(filter(None, map(unit_of, sample))).most_common(1):
        if count > max(_FEW_NUMBERS, len(sample) / 2):
            return unit
    return None
