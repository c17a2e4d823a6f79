"""The format's versions. Only the last is read into objects; an older file is first rewritten, step by step.

A parameter or field that a file lacks takes its default, so a new one needs a default that keeps the old behaviour. For
the first change after a release, and for a renamed or dropped field:

1. Add a step to `UPGRADES`, which raises the version. It rewrites a document of the last version as one of the new,
   with values that keep the model's behaviour.
2. Run `python -m tests.storage.stored` to write the new version's folder, and then `make docs`. A released version's
   folder never changes.
"""

from collections.abc import Callable
from typing import Any

from julei import __version__
from julei._backends.arrays import Array
from julei._messages import InputError
from julei.storage._format1 import upgrade_from_1

# The first step takes a model's JSON from version 1 to version 2, and so on. It may add to the arrays.
UPGRADES: list[Callable[[Any, dict[str, Array]], Any]] = [upgrade_from_1]


def current_version() -> int:
    return len(UPGRADES) + 1


def check_version(document: Any, title: str) -> None:
    version = document["version"]
    if type(version) is not int or version < 1:
        raise ValueError("its version is not a whole number from 1")
    if version > current_version():
        text = (
            "{title} was saved by the newer julei {writer!r} in format {version}, and julei {own} reads "
            "formats up to {newest}; upgrade julei."
        )
        writer, newest = str(document.get("written_by")), current_version()
        raise InputError(text, title=title, writer=writer, version=version, own=__version__, newest=newest)


def upgraded_model(document: Any, arrays: dict[str, Array]) -> Any:
    model = document["model"]
    for upgrade in UPGRADES[document["version"] - 1 :]:
        model = upgrade(model, arrays)
    return model
