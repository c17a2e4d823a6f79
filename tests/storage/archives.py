"""Reading and changing a saved file with nothing but what docs/reference/kinds.md says of it."""

import io
import json
import zipfile

import numpy as np


def read(path):
    """Return the document, and the arrays by name."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members.pop("julei.json"), parse_constant={}.__getitem__)
    return document, {name: np.load(io.BytesIO(content)) for name, content in members.items()}


def write(path, document, arrays, compression=zipfile.ZIP_STORED):
    """An array may be given as the bytes of its file."""
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("julei.json", json.dumps(document))
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                member.write(array) if isinstance(array, bytes) else np.save(member, array)
    return path


def objects(node):
    """Yield every JSON object within a value."""
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for child in list(node.values() if isinstance(node, dict) else node):
            yield from objects(child)
