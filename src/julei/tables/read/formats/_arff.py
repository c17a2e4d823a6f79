"""Read Weka's ARFF, dense or sparse."""

import re
from pathlib import Path

from julei._messages import InputError
from julei.tables.columns._names import column_names
from julei.tables.read._decode import read_text
from julei.tables.read._raw_table import RawTable
from julei.tables.read.formats._cells import MAX_OBJECT_BYTES, check_shape, raw_table_of_texts

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(
    rf"""@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)
    (?:\s*\{{\s*(?P<first>{_QUOTED}|[^,}}]*).*\}}|\s+(?:numeric|real|integer|string|date)\b)""",
    re.IGNORECASE | re.VERBOSE,
)


def read_arff(path: Path, encoding: str | None) -> tuple[RawTable, list[str]]:
    """Return the cells, and the names of the nominal columns.

    The library is told that every column is a string. It would otherwise refuse dates, and round an integer's 1.5.
    """
    import arff

    content, _, warnings = read_text(path, encoding, max_bytes=MAX_OBJECT_BYTES)
    stripped = enumerate((line.decode().strip() for line in content.splitlines()), start=1)
    lines = {number: line for number, line in stripped if line and not line.startswith("%")}
    data = next((number for number, line in lines.items() if line.lower().startswith("@data")), None)
    if data is None:
        raise InputError("{path} is not in the format {name}, or it is damaged.", path=path, name="ARFF")
    attributes = []
    for number, line in lines.items():
        if number < data and not line.lower().startswith("@relation"):
            if not (attribute := _ATTRIBUTE.match(line)):
                text = "Line {line:d} is not an @attribute of numbers, text, dates or listed values."
                raise InputError(text, line=number)
            attributes.append(attribute)
    numbers = [number for number in lines if number > data]
    check_shape(len(numbers), len(attributes))
    head = ["@relation r", *(f"@attribute c{index} string" for index in range(len(attributes))), "@data"]
    is_sparse, rows = lines[numbers[0]].startswith("{"), []
    zeros = [_unquoted(each["first"] or "0") for each in attributes]  # what a sparse row leaves out
    kind = arff.LOD_GEN if is_sparse else arff.DENSE_GEN
    try:
        for row in arff.load([*head, *map(lines.get, numbers)], return_type=kind)["data"]:
            cells = (row.get(index, zero) for index, zero in enumerate(zeros)) if is_sparse else row
            rows.append(["?" if cell is None else cell for cell in cells])
    except (arff.ArffException, ValueError) as error:
        text = (
            "Line {line:d} doesn't hold one value for each of the {n} attributes; quote any that has a space."
        )
        raise InputError(text, line=numbers[len(rows)], n=len(attributes)) from error
    raw = raw_table_of_texts(
        [_unquoted(each["name"]) for each in attributes], zip(*rows, strict=True), warnings
    )
    return raw, [
        name
        for name, each in zip(column_names(raw.header, []), attributes, strict=True)
        if each["first"] is not None
    ]


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text.strip()
