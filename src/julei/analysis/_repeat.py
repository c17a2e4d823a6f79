"""Spell out the command or the call that repeats an analysis."""

import csv
import io
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from julei._messages import flag
from julei.analysis.fitting._options import Options
from julei.tables.vectors._sentences import name_without_path


def spell_command(verb: str, file: str, options: Options, **more: Any) -> str:
    words = ["julei", verb, f"./{file}" if file.startswith("-") else file]
    for name, value in _given(options, more):
        if name == "k" and isinstance(value, tuple):
            values = ["-".join(map(str, value))]
        elif isinstance(value, Mapping):
            values = [f"{column}={_listed(levels)}".removeprefix("=") for column, levels in value.items()]
        else:
            values = [_listed(value) if isinstance(value, list | tuple) else str(value)]
        for text in values:
            words += [flag(name)] if value is True else [flag(name), text]
    return shlex.join(words)


def spell_call(options: Options) -> str:
    arguments = [
        f"{'random_state' if name == 'seed' else name}={value!r}" for name, value in _given(options, {})
    ]
    return f"julei.analyze({', '.join(['table', *arguments])})"


def _given(options: Options, more: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the settings that differ from the defaults, and that bear on the result."""
    yield from ((name, value) for name, value in more.items() if value is not None)
    defaults = vars(Options())
    for name, value in vars(options).items():
        if name not in ("verbose", "details", "settings") and value not in (defaults[name], []):
            yield name.removesuffix("_range"), name_without_path(value) if name == "embed" else value
    yield from options.settings.items()


def _listed(names: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()
