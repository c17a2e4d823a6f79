"""The disk cache of compiled kernels.

Numba's own cache watches only the file that defines a kernel, raises where no folder is writable, and numbers
its files through an index that two processes can race on. This one keeps a self-contained file for each
kernel, signature and processor, stamped with every source file that the kernel could have read.
"""

import contextlib
import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import compiler, serialize
from numba.core.caching import NullCache
from numba.core.runtime import rtsys

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"from (?<!>>> from )(julei[\w.]*) import (\([^)]*|.*)")


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def cache_folder() -> Path:
    """Return the folder that holds this installation's kernels. It may not exist."""
    user = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "julei"
    root = os.environ.get("JULEI_CACHE_DIR") or numba.config.CACHE_DIR or user
    return Path(root) / _digest(f"{_PACKAGE} {sys.version}".encode()).hex()[:16]


@cache
def _sources() -> dict[str, str]:
    """Return the file of each of the package's modules. These are strings, which are much quicker than paths."""
    files = {}
    for folder, subfolders, names in os.walk(_PACKAGE):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        package = "julei" + folder.removeprefix(str(_PACKAGE)).replace(os.sep, ".")
        for name in (name for name in names if name.endswith(".py")):
            files[f"{package}.{name[:-3]}".removesuffix(".__init__")] = f"{folder}{os.sep}{name}"
    return files


@cache
def _read(source: str) -> tuple[bytes, set[str]]:
    """Return the digest of a source file, and the package's files that it imports."""
    text, modules = Path(source).read_bytes(), set()
    for module, names in _IMPORT.findall(text.decode()):
        modules |= {module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))}
    return _digest(text), {_sources()[module] for module in modules & _sources().keys()}


@cache
def _stamp(source: str) -> bytes:
    """Return a digest of the compiler's version, a source file and all that it imports from the package."""
    seen, waiting = set(), {source}
    while waiting:
        seen.add(file := waiting.pop())
        waiting |= _read(file)[1] - seen
    versions = f"{numba.__version__} {llvmlite.__version__} {np.__version__}".encode()
    return _digest(versions + b"".join(_read(file)[0] for file in sorted(seen)))


class KernelCache(NullCache):  # type: ignore[misc]
    """What a Numba dispatcher asks before it compiles. Whatever can't be read or written is a miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._stamp: bytes | None = None
        # Stamped at import: by the first call, an upgrade may have replaced the files.
        with contextlib.suppress(OSError):
            self._stamp = _stamp(function.__code__.co_filename)

    def _path(self, signature: Any, codegen: Any) -> Path:
        config = numba.config
        key = f"{signature} {codegen.magic_tuple()} {config.BOUNDSCHECK} {config.OPT!r}"
        return cache_folder() / f"{self._name}-{_digest(key.encode()).hex()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except (OSError, RuntimeError):  # RuntimeError: the user has no home folder
            return None
        checksum, payload = content[:32], content[32:]
        if self._stamp is None or checksum != _digest(self._stamp + payload):
            return None
        # Numba's own cache imports the whole compiler here, and compiles its runtime. Kernels need neither.
        if b"NRT_" in payload:
            rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._stamp is None or result.library.has_dynamic_globals:
            return
        payload = serialize.dumps(result._reduce())
        with contextlib.suppress(OSError, RuntimeError):
            path = self._path(signature, result.codegen)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = path.with_name(uuid.uuid4().hex)
            try:
                draft.write_bytes(_digest(self._stamp + payload) + payload)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
