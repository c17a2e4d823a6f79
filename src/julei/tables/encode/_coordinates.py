"""Find a table's latitude and longitude."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei._messages import InputError, Message, fragment
from julei.tables.columns._columns import Column, NumberColumn, TextColumn
from julei.tables.columns._spelling import read_number, words
from julei.tables.columns._table import Table


class _Axis(NamedTuple):
    name: Message
    names: set[str]
    abbreviations: set[str]  # these yield to a name in full, since "long" is also a word
    minimum: int
    maximum: int


_LATITUDE = _Axis(fragment("latitude"), {"latitude", "纬度"}, {"lat"}, -90, 90)
_LONGITUDE = _Axis(fragment("longitude"), {"longitude", "经度"}, {"lon", "lng", "long"}, -180, 360)
_ADVICE = Message("advice", "give the latitude and then the longitude in {--columns}")


def find_coordinates(
    table: Table, *, columns: Sequence[str] = (), ignore: Sequence[str] = ()
) -> tuple[NumberColumn, NumberColumn]:
    """Return the latitude and the longitude, in degrees: by their names, or else as the two `columns`."""
    ignored = set(table.find_all(ignore, "ignore"))
    named = dict.fromkeys(table.find_all(columns, "columns")) or table._columns
    candidates = [column for column in named if column not in ignored]
    if not columns:
        latitude, longitude = _only(candidates, _LATITUDE), _only(candidates, _LONGITUDE)
    elif len(candidates) != 2:
        text = "{--metric:haversine} takes two columns, not {n_candidates}; {advice}."
        raise InputError(text, n_candidates=len(candidates), advice=_ADVICE)
    else:
        latitude, longitude = candidates
        if _named(candidates, _LATITUDE) == [longitude] or _named(candidates, _LONGITUDE) == [latitude]:
            latitude, longitude = longitude, latitude
    if latitude is longitude:
        text = "{name!r} holds both coordinates; give each a column of its own."
        raise InputError(text, name=latitude.name)
    return _degrees(latitude, _LATITUDE), _degrees(longitude, _LONGITUDE)


def named_coordinates(columns: Sequence[Column]) -> list[NumberColumn]:
    """Return the latitude and the longitude if some columns plainly hold them, by names and values, or else none."""
    try:
        found = [_degrees(_only(columns, axis), axis) for axis in (_LATITUDE, _LONGITUDE)]
    except InputError:
        return []
    return [] if found[0] is found[1] else found


def unwrap_longitudes(longitudes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Cut the globe at the widest gap between the locations, which needn't be at 180°."""
    turned = longitudes % 360
    around = np.sort(turned[~np.isnan(turned)])
    west = around[(np.diff(around, append=around[0] + 360).argmax() + 1) % len(around)]
    return np.asarray(np.where(turned < west, turned + 360, turned) - 360 * (west > 180))


def is_latitude(column: Column) -> bool:
    return bool(_named([column], _LATITUDE))


def _named(columns: Sequence[Column], axis: _Axis) -> list[Column]:
    in_full = [column for column in columns if axis.names.intersection(words(column.name))]
    return in_full or [column for column in columns if axis.abbreviations.intersection(words(column.name))]


def _only(columns: Sequence[Column], axis: _Axis) -> Column:
    found = _named(columns, axis)
    if not found:
        text = "{--metric:haversine} finds no column named like {name}; {advice}."
        raise InputError(text, name=axis.name, advice=_ADVICE)
    if len(found) > 1:
        text = "More than one column may be the {name} ({names!r}); {advice}."
        raise InputError(text, name=axis.name, names=[column.name for column in found], advice=_ADVICE)
    return found[0]


def _degrees(column: Column, axis: _Axis) -> NumberColumn:
    subject = fragment("{column!r} is taken as the {axis}, but", column=column.name, axis=axis.name)
    if isinstance(column, TextColumn):
        texts = [level for level in column.levels if not read_number(level)]
        if column.levels and not texts:  # numbers are read as names only in the columns of those options
            text = "{subject} another option holds it out, or takes it as categories; {advice}."
            raise InputError(text, subject=subject, advice=_ADVICE)
        content = fragment("holds {cell!r}", cell=texts[0]) if texts else fragment("is empty")
        text = "{subject} {content}; it must be in decimal degrees, such as -33.86."
        raise InputError(text, subject=subject, content=content)
    if (beyond := (column.values < axis.minimum) | (column.values > axis.maximum)).any():
        row = np.argmax(beyond)
        text = "{subject} is {value} in data row {row}; it must be in degrees, from {low} to {high}."
        value, low, high = f"{column.values[row]:.10g}", axis.minimum, axis.maximum
        raise InputError(text, subject=subject, value=value, row=row + 1, low=low, high=high)
    return column
