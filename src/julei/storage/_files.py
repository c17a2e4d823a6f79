"""`save` and `load`."""

import os
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from julei._messages import InputError, Text, fragment
from julei.storage._archive import read_archive, write_archive
from julei.storage._document import MODELS, Packer, unpack
from julei.storage._estimator import is_fitted
from julei.tables._errors import unreadable
from julei.tables.read._files import MODEL, check_writable


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator or an analysis to a file that every later release opens.

    The file is a zip of JSON and arrays, with no code. It is written whole or not at all. Some models hold their
    training rows: docs/saving.md says which.

    Parameters
    ----------
    model : estimator or Analysis
        Any of julei's estimators, a `Gower` or a `MinkovDM`, once fitted; or what `analyze` returns.
    path : str or path
        The file to write or replace. The usual extension is .julei. The extension of another format, such as .csv,
        is refused. Under any other name, an existing file is replaced only if it is a saved model.

    Raises
    ------
    ValueError
        If the model is not fitted, is of another class, or has a function among its parameters; or if the path
        can't be written.

    See Also
    --------
    julei.load : Read the file back.

    Notes
    -----
    A function as `metric` or `init`, a subclass, a pipeline, another library's model, and attributes that were added or
    reshaped are refused. Replace `init` with `set_params` after the fit, and save a pipeline's steps one by one.
    `pickle` takes all of these, but holds only for one release. Requests for metadata routing are not kept.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from julei import DBSCAN, load, save
    >>> model = DBSCAN(1.5, min_samples=2).fit([[0], [1], [10], [11]])
    >>> with TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/model.julei")
    ...     load(f"{folder}/model.julei").predict([[2], [5], [9]]).tolist()
    [0, -1, 1]
    """
    name = type(model).__name__
    if type(model) not in MODELS:
        text = (
            "Can't save this {module} {name}: save takes one of julei's own estimators or an analysis, and then a path."
            " Save a pipeline step by step."
        )
        raise InputError(text, module=type(model).__module__.partition(".")[0], name=name)
    if not _is_whole(model):
        raise InputError("Can't save this {name}, which is not fitted; call fit first.", name=name)
    check_writable(Path(path), MODEL)
    packer = Packer()
    packed = packer.pack(model)
    try:
        unpack(packed, packer.arrays)  # so that no file is written that wouldn't open
    except (TypeError, ValueError) as error:
        text = "Can't save this {name}, which is not as a fit leaves it ({error})."
        raise InputError(text, name=name, error=error) from error
    write_archive(Path(path), packed, packer.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a file that `save` or a command's ``--save`` wrote, in this release or an earlier one.

    Nothing in the file is run, and it can't name a module to import.

    Parameters
    ----------
    path : str or path
        The file to read.

    Returns
    -------
    estimator or Analysis
        The saved model, with its parameters, attributes and results.

    Raises
    ------
    ValueError
        If the file can't be read, is damaged, is not a saved model, or has a newer format.

    See Also
    --------
    julei.save : Write such a file.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from julei import KMeans, load, save
    >>> with TemporaryDirectory() as folder:
    ...     save(KMeans(1).fit([[0], [4]]), f"{folder}/model.julei")
    ...     load(f"{folder}/model.julei").cluster_centers_
    array([[2.]])
    """
    path = Path(path)
    title = repr(str(path))
    try:
        file = path.open("rb")
    except OSError as error:
        raise unreadable(path, error) from error
    try:
        with file:
            model = unpack(*read_archive(file, title))
        if not _is_whole(model):
            raise ValueError("it holds no fitted model")
    except (InputError, MemoryError):
        raise
    except ModuleNotFoundError as error:
        text = "{title} holds a frame of {name}, so install that to load it."
        raise InputError(text, title=title, name=error.name) from error
    except Exception as error:  # zip, JSON, NumPy and the frame libraries each have errors of their own
        text = "{title} is damaged or cut short ({cause})."
        raise InputError(text, title=title, cause=_cause(error)) from error
    return model


def _is_whole(model: Any) -> bool:
    return type(model) in MODELS and (not isinstance(model, BaseEstimator) or is_fitted(model))


def _cause(error: Exception) -> Text:
    cause = str(error).partition("\n")[0].partition(". ")[0].removesuffix(".")[:200]
    return (
        fragment("{name} is missing", name=cause)
        if isinstance(error, KeyError)
        else cause or type(error).__name__
    )
