"""The container: a zip of one JSON document and the arrays that it names."""

import json
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy

from julei import __version__
from julei._backends.arrays import Array
from julei._backends.budget import require_memory
from julei._messages import InputError
from julei.storage._versions import check_version, current_version, upgraded_model
from julei.tables.read._files import MODEL, draft_of

_DOCUMENT = "julei.json"
_NPY_VERSION = (1, 0)


def write_archive(path: Path, model: Any, arrays: Mapping[str, Array]) -> None:
    """Write the zip file. Its members have no date, so one model gives the same bytes at any time."""
    document = {"version": current_version(), "written_by": __version__, "model": model}
    with draft_of(path, MODEL) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, _NPY_VERSION, allow_pickle=False)


def read_archive(file: IO[bytes], title: str) -> tuple[Any, dict[str, Array]]:
    """Return the model's JSON and the arrays. Damage raises whatever the zip, JSON or array reader does."""
    foreign = InputError("{title} is not a model that julei saved.", title=title)
    if file.read(2) != b"PK":
        raise foreign
    with zipfile.ZipFile(file) as archive:
        if _DOCUMENT not in archive.namelist():
            raise foreign
        require_memory(sum(member.file_size for member in archive.infolist()), title, "Use a larger machine.")
        document = json.loads(archive.read(_DOCUMENT))
        check_version(document, title)
        if (name := archive.testzip()) is not None:
            raise ValueError(f"{name} fails its checksum")
        arrays = {name: _read_array(archive, name) for name in archive.namelist() if name.endswith(".npy")}
    return upgraded_model(document, arrays), arrays


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        if npy.read_magic(member) != _NPY_VERSION:
            raise ValueError(f"{name} has another version of NumPy's format")
        shape, _, dtype = npy.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - member.tell():
            raise ValueError(f"{name} is not as long as its header says")  # NumPy allocates by the header
        member.seek(0)
        array: Array = npy.read_array(member, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)
