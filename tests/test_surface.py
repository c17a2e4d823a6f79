"""What is public stays, so no name, argument or flag comes or goes by accident.

After a deliberate addition, `python -m tests.test_surface` writes tests/frozen/surface.txt again.
"""

import inspect
import re
from pathlib import Path

import typer

import julei
from julei.analysis import Analysis
from julei.analysis._lvq import Classifier
from julei.analysis.selection._select import Selection
from julei.cli._app import app
from julei.distances._axioms import Axiom, Axioms
from julei.metrics._pairs import PairCounts
from julei.summary import Summary
from julei.tables import Table

FROZEN = Path(__file__).parent / "frozen" / "surface.txt"
RESULTS = (Analysis, Axiom, Axioms, Classifier, PairCounts, Selection, Summary, Table)  # which users only get


def signature(function):
    """Without annotations, whose spelling depends on the versions of Python and NumPy."""
    parameters = inspect.signature(function).parameters.values()
    text = str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))
    return re.sub(r"<function (\w+) at \w+>", r"\1", text)


def members(title, cls):
    """What julei's own classes define. scikit-learn adds the rest, and the `set_..._request` methods.

    Fitted attributes are pinned by the stored models, in tests/storage.
    """
    own = [each for each in cls.__mro__ if each.__module__.startswith("julei.")]
    fields = inspect.get_annotations(cls) if cls in RESULTS else ()
    for name in sorted({*fields, *(name for each in own for name in vars(each))}):
        if not re.fullmatch(r"_.*|set_\w+_request", name):
            member = inspect.getattr_static(cls, name, None)
            yield f"{title}.{name}{signature(member) if inspect.isfunction(member) else ''}"


def names(module):
    for name in sorted(module.__all__):
        value, title = getattr(module, name), f"{module.__name__}.{name}"
        if inspect.ismodule(value):
            yield from names(value)
        elif (module is not julei and value is getattr(julei, name, None)) or not value.__module__.startswith(
            "julei."
        ):
            yield title
        else:
            yield f"{title}{signature(value)}"
            yield from members(title, value) if inspect.isclass(value) else ()


def flags():
    for name, command in sorted(typer.main.get_command(app).commands.items()):
        yield from sorted(f"julei {name} {' '.join(each.opts)}" for each in command.params) or [
            f"julei {name}"
        ]


def surface():
    return [*names(julei), *(line for cls in RESULTS for line in members(cls.__name__, cls)), *flags()]


def test_the_public_surface_is_the_frozen_one():
    assert surface() == FROZEN.read_text().splitlines()


if __name__ == "__main__":
    FROZEN.write_text("".join(f"{line}\n" for line in surface()))
