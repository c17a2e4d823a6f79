"""Every method and metric, declared once. Other code asks an entry for a property, and never tests its name.

The command imports this package for --help, so it imports neither NumPy, Numba nor scikit-learn.
"""

from importlib import import_module
from pkgutil import iter_modules

from julei._catalog import methods
from julei._catalog._method import Method
from julei._catalog._metrics import METRICS, MetricEntry
from julei._catalog._settings import K, Setting

__all__ = ["CATALOG", "METHODS", "METRICS", "SETTINGS", "K", "Method", "MetricEntry", "Setting"]

_FILES = [import_module(f"{methods.__name__}.{file.name}") for file in iter_modules(methods.__path__)]

CATALOG = [each for file in _FILES for each in vars(file).values() if isinstance(each, Method)]
CATALOG.sort(key=lambda method: method.name)
METHODS = {method.name: method for method in CATALOG if method.name}  # those of `analyze` and the command
SETTINGS = {setting.name: setting for method in METHODS.values() for setting in method.settings}
