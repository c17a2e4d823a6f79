"""How the objects of one class are stored."""

from collections.abc import Callable
from typing import Any, NamedTuple

from julei._saved.expect import Fields as Fields


class Kind(NamedTuple):
    """`join(**split(value))` equals the value. Saved files hold the name and the fields' names."""

    name: str
    cls: type | str  # "library.Class" where the library is optional
    split: Callable[[Any], Fields]  # returns fields that can themselves be stored
    join: Callable[..., Any]  # checks the fields, since a file may come from anywhere
