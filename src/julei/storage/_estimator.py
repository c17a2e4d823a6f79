"""What is stored of any estimator: its parameters, its public fitted attributes, and the rest that it needs."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from julei._backends.dask_input import is_dask
from julei._catalog import CATALOG
from julei._saved.expect import Absentable, Checks, Sizes, anything, check_fields
from julei.hdbscan import HDBSCAN
from julei.storage._kind import Fields, Kind


class State(NamedTuple):
    """The private state of a fit, which `set(model, **get(model))` builds again."""

    checks: Checks
    get: Callable[[Any], Fields]
    set: Callable[..., object]


NO_STATE = State({}, lambda model: {}, lambda model: None)


def is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def estimator_kind(name: str, cls: type, attributes: Checks, state: State = NO_STATE) -> Kind:
    # The methods check their own parameters. One that a file lacks is newer than the file, and takes its default.
    parameter_checks = dict.fromkeys(inspect.signature(cls).parameters, Absentable(anything))

    def split(model: Any) -> Fields:
        fields = {"parameters": model.get_params(deep=False)}
        if output := getattr(model, "_sklearn_output_config", {}).get("transform"):
            fields["output"] = output
        if not is_fitted(model):  # which a metric among the parameters needn't be
            return fields
        if hasattr(model, "_gathered"):  # its state may be on Dask's workers
            model = model._gathered()
        fitted = {key: vars(model)[key] for key in sorted(vars(model)) if key[-1] == "_" and key[0] != "_"}
        if is_dask(fitted.get("labels_")) and isinstance(attributes["labels_"], Absentable):
            del fitted["labels_"]  # `predict` makes them again
        return fields | {"attributes": fitted, "state": state.get(model)}

    def join(parameters: Fields, output: str | None = None, **fit: Fields) -> Any:
        model = cls(**check_fields(parameters, parameter_checks, {}))
        if output is not None:
            model.set_output(transform=output)
        if fit:
            sizes: Sizes = {}
            vars(model).update(check_fields(fit["attributes"], attributes, sizes))
            state.set(model, **check_fields(fit["state"], state.checks, sizes))
        return model

    return Kind(name, cls, split, join)


def _declared_kind(cls: Any, prefix: str = "") -> Kind:
    get, restore = getattr(cls, "_export_state", NO_STATE.get), getattr(cls, "_restore_state", NO_STATE.set)
    return estimator_kind(
        prefix + cls.__name__, cls, cls._saved.attributes, State(cls._saved.state, get, restore)
    )


ESTIMATORS = [*(_declared_kind(method.load()) for method in CATALOG), _declared_kind(HDBSCAN, "hdbscan.")]
