"""Every method and metric, declared once. Other code asks an entry for a property, and never tests its name.

The command imports this package for --help, so it imports neither NumPy, Numba nor scikit-learn.
"""

import math
from importlib import import_module
from pkgutil import iter_modules

from julei._catalog import methods
from julei._catalog._method import Method
from julei._catalog._metrics import METRICS, MetricSpec
from julei._catalog._settings import Setting, check_choice

__all__ = [
    "CATALOG",
    "METHODS",
    "METRICS",
    "SETTINGS",
    "Method",
    "MetricSpec",
    "Setting",
    "check_choice",
    "describe_setting",
    "with_role",
]

_FILES = [import_module(f"{methods.__name__}.{file.name}") for file in iter_modules(methods.__path__)]

CATALOG = [each for file in _FILES for each in vars(file).values() if isinstance(each, Method)]
CATALOG.sort(key=lambda method: method.automatic.rank if method.automatic else math.inf)
METHODS = {method.name: method for method in CATALOG if method.name}  # those of `analyze` and the command
SETTINGS = {setting.name: setting for method in METHODS.values() for setting in method.settings}


def with_role(role: str, metric: str) -> list[str]:
    """Return the methods that have a role in the automatic search and take a metric, in the order of their ranks."""
    return [
        name
        for name, each in METHODS.items()
        if each.automatic and each.automatic.role == role and metric in each.metrics
    ]


def describe_setting(name: str) -> str:
    """Return a setting's help: the methods that take it, and what it means to them."""
    owners: dict[str, list[str]] = {}
    for method in METHODS.values():
        for each in (each for each in method.settings if each.name == name):
            choices = f" ({', '.join(each.choices)})" * bool(each.choices)
            default = f"; {each.default} by default" * bool(each.default)
            owners.setdefault(each.help + choices + default, []).append(method.name)
    return " ".join(f"{', '.join(names)}: {text}." for text, names in owners.items())
