"""Turn a sheet's text into columns of numbers and of categories."""

import numpy as np
from numpy.typing import NDArray

from julei.tables._errors import quote, quote_some
from julei.tables._sheet import Sheet
from julei.tables._spelling import NUMBER, decimal_marks, fold, is_missing, unused_name
from julei.tables._table import MISSING, Column, NumberColumn, Table, TextColumn

_SAMPLE = 100
_FEW_NUMBERS = 5  # with no more than this, numbers among words are levels: 1, 2, 3, "more"
_NUMBER_SHARE = 0.8
_OTHER = {".": ",", ",": "."}


def parse_sheet(sheet: Sheet) -> Table:
    """Return a sheet's columns, but for those with neither a name nor a value."""
    warnings = list(sheet.warnings)
    names = _column_names(sheet.header, warnings)
    marks = _choose_decimal_marks(sheet, names, warnings)
    columns = [_parse_column(sheet, index, name, marks[index], warnings) for index, name in enumerate(names)]
    named = zip(columns, sheet.header, strict=True)
    return Table([column for column, cell in named if cell.strip() or column.n_distinct] or columns, warnings)


def _column_names(header: list[str], warnings: list[str]) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(header, start=1):
        name = " ".join(cell.split()) or f"column{number}"
        if name in names:
            other = unused_name(name, {*names, *header})
            warnings.append(
                f"Column {number} repeats the name {quote(name)}, so it is called {quote(other)}."
            )
            name = other
        names.append(name)
    return names


def _choose_decimal_marks(sheet: Sheet, names: list[str], warnings: list[str]) -> list[str]:
    """Return each column's decimal mark: as its own cells show, else as the other columns' do."""
    shown: list[set[str]] = []
    doubtful: dict[int, str] = {}  # a cell such as 1,234, which is a number either way
    for index in range(len(names)):
        marked = "contains(cell, '.') OR contains(cell, ',')"
        cells = sheet.array(f"SELECT cell FROM {sheet.column(index)} WHERE {marked} LIMIT {_SAMPLE}")
        readings = {cell: marks for cell in cells if (marks := decimal_marks(cell))}
        if 2 * len(readings) <= len(set(cells)):  # a column of text shows nothing
            readings = {}
        shown.append({mark for marks in readings.values() if len(marks) == 1 for mark in marks})
        either = [cell for cell, marks in readings.items() if len(marks) == 2]
        if either and len(shown[index]) != 1:
            doubtful[index] = either[0]
    in_file: set[str] = set().union(*shown)
    usual = "," if sheet.delimiter == ";" else "."
    if len(in_file) == 1:
        (usual,) = in_file
    else:
        for index, cell in doubtful.items():
            if "," in cell or usual == ",":
                meaning = "the decimal mark" if usual in cell else "a thousands separator"
                warnings.append(
                    f"In {quote(names[index])}, the mark in {quote(cell)} is taken as {meaning}; "
                    "if that is wrong, save the file with decimal points and no thousands separators."
                )
    return [min(marks) if len(marks) == 1 else usual for marks in shown]


def _number_expression(mark: str) -> str:
    """Return SQL for the number in `cell`, or NULL. Patterns are slow, so a plain cast is tried first."""
    plain = "try_cast(cell AS DOUBLE)" if mark == "." else "try_cast(replace(cell, ',', '.') AS DOUBLE)"
    cases = []
    for reading in (mark, _OTHER[mark]):
        bare = f"regexp_replace(translate(cell, '−(', '--'), '[^-0-9eE{reading}]', '', 'g')"
        value = f"try_cast(replace({bare}, ',', '.') AS DOUBLE)"
        cases.append(f"WHEN regexp_full_match(cell, $re${NUMBER[reading]}$re$) THEN {value}")
    is_plain = f"NOT contains(cell, '{_OTHER[mark]}') AND NOT contains(cell, '_')"  # a cast skips underscores
    return f"coalesce(CASE WHEN {is_plain} THEN {plain} END, CASE {' '.join(cases)} END)"


def _parse_column(sheet: Sheet, index: int, name: str, mark: str, warnings: list[str]) -> Column:
    cells, number = sheet.column(index), _number_expression(mark)
    numbers = NumberColumn(name, sheet.array(f"SELECT coalesce({number}, 'NaN'::DOUBLE) FROM {cells}"))
    n_numbers = len(numbers.present)
    if n_numbers == sheet.n_rows:
        return numbers
    if n_numbers:
        query = f"SELECT cell, count(*) FROM {cells} WHERE {number} IS NULL GROUP BY cell ORDER BY cell"
        others = sheet.database.execute(query).fetchall()
        words = {cell: count for cell, count in others if not is_missing(fold(cell))}
        if not words:
            return numbers
        n_words, examples = sum(words.values()), quote_some(list(words))
        share = n_numbers / (n_numbers + n_words)
        if numbers.n_distinct > _FEW_NUMBERS and (share >= _NUMBER_SHARE or len(words) == 1):
            warnings.append(f"In {quote(name)}, {n_words:,} cell(s) of text count as missing: {examples}.")
            return numbers
        if share > 0.5:
            warnings.append(f"{quote(name)} is read as text, since beside numbers it holds {examples}.")
    return _text_column(sheet, cells, name, warnings)


def _text_column(sheet: Sheet, cells: str, name: str, warnings: list[str]) -> TextColumn:
    """Return a column whose levels are in sorted order, each in its commonest spelling."""
    sheet.database.execute(f"""
        CREATE OR REPLACE TABLE spellings AS
        SELECT cell FROM {cells} GROUP BY cell ORDER BY count(*) DESC, cell""")
    spellings: list[str] = sheet.array("FROM spellings").tolist()
    keys = [fold(spelling) for spelling in spellings]
    commonest = dict(zip(reversed(keys), reversed(spellings), strict=True))
    levels = sorted(key for key in commonest if not is_missing(key))
    code_of = {key: code for code, key in enumerate(levels)}
    codes: NDArray[np.int32] = np.array([code_of.get(key, MISSING) for key in keys], dtype=np.int32)
    for key, spelling in zip(keys, spellings, strict=True):
        # A and a may well be two things, as alleles are.
        if len(key) <= 2 and key in code_of and spelling.strip() != commonest[key].strip():
            warnings.append(f"In {quote(name)}, {quote(spelling)} and {quote(commonest[key])} count as one.")
            break
    query = f"SELECT position, spellings.rowid AS spelling FROM {cells} JOIN spellings USING (cell)"
    joined = sheet.database.execute(query).fetchnumpy()  # in no particular order
    row_codes = np.empty(sheet.n_rows, dtype=np.int32)
    row_codes[joined["position"]] = codes[joined["spelling"]]
    return TextColumn(name, row_codes, [commonest[key].strip() for key in levels])
