"""Read JSON records: a list of objects, or one object on each line."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from julei._messages import InputError
from julei.tables.read._decode import read_text
from julei.tables.read._raw_table import RawTable
from julei.tables.read.formats._cells import MAX_OBJECT_BYTES, check_shape, raw_table_of_texts

_START = re.compile(r"\S")


def read_json(path: Path, encoding: str | None) -> RawTable:
    """Return a column for each key, in the order in which they first occur. An inner object's keys are like a.b."""
    content, _, warnings = read_text(path, encoding, max_bytes=MAX_OBJECT_BYTES)
    try:
        records = _find_records(list(_documents(content.decode())))
        rows = [_unique(_cells(record, "")) for record in records]
        header = list({key: None for row in rows for key in row})
        check_shape(len(rows), len(header))
        for cells in (header, *(row.values() for row in rows)):
            "".join(cells).encode()  # which refuses half of a surrogate pair
        return raw_table_of_texts(header, ([row.get(key, "") for row in rows] for key in header), warnings)
    except json.JSONDecodeError as error:
        text = "{path} is not valid JSON at line {line:d}, character {place:d}."
        raise InputError(text, path=path, line=error.lineno, place=error.colno) from error
    except (RecursionError, UnicodeError) as error:
        raise InputError(
            "{path} is not in the format {name}, or it is damaged.", path=path, name="JSON"
        ) from error


def _documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(object_pairs_hook=_unique), 0
    while start := _START.search(text, end):
        document, end = decoder.raw_decode(text, start.start())
        yield document


def _unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for key, value in pairs:
        if key in found:
            raise InputError("A record has the key {key!r} twice; give each value a key of its own.", key=key)
        found[key] = value
    return found


def _find_records(documents: list[Any]) -> list[Any]:
    """Return the documents, or the list that the only one is, or the only list of objects that it holds."""
    records: Any = documents[0] if len(documents) == 1 else documents
    if isinstance(records, dict):
        lists = [each for each in records.values() if each and isinstance(each, list) and _are_objects(each)]
        is_one_row = not all(isinstance(each, dict | list) for each in records.values()) and not lists
        records = [records] if is_one_row else lists[0] if len(lists) == 1 else None
    if not (isinstance(records, list) and _are_objects(records)):
        raise InputError(
            "JSON must hold an object for each row, in one list or one to a line; pandas writes that with "
            "orient='records'."
        )
    return records


def _are_objects(values: list[Any]) -> bool:
    return all(isinstance(value, dict) for value in values)


def _cells(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        elif isinstance(value, bool | list):
            yield prefix + key, json.dumps(value, ensure_ascii=False)
        else:
            yield prefix + key, "" if value is None else str(value)
