"""Sentences from docstrings that every user has, embedded once by all-MiniLM-L6-v2."""

import ast
import re
import sys
import sysconfig
import zlib
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

MODEL = "Xenova/all-MiniLM-L6-v2"  # the ONNX build of sentence-transformers/all-MiniLM-L6-v2
PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers>=1")
N_SENTENCES = 20_000
CACHE = Path(sys.prefix, f"all-MiniLM-L6-v2-{N_SENTENCES}.npy")

_LEFT_OUT = {"site-packages", "test", "tests"}
_SENTENCE = re.compile(r"[A-Z][a-z]*,?( [\w'`(),-]+){3,19}\.")  # 4 to 20 words


def _docstrings(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*.py"):
        if _LEFT_OUT.isdisjoint(path.relative_to(folder).parts):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                    yield ast.get_docstring(node) or ""


def sentences() -> list[str]:
    """Return distinct sentences in the order of a checksum, which mixes topics and varies little with versions."""
    folders = [Path(sysconfig.get_path("stdlib"))]
    folders += [Path(find_spec(name).origin).parent for name in ("scipy", "sklearn")]
    pieces = (
        " ".join(piece.split())
        for folder in folders
        for text in _docstrings(folder)
        for piece in re.split(r"(?<=\.)\s+|\n\n|\n(?= {4}[A-Z])", text)
    )
    distinct = {piece.lower(): piece for piece in sorted(filter(_SENTENCE.fullmatch, pieces))}
    return sorted(distinct.values(), key=lambda text: zlib.crc32(text.encode()))[:N_SENTENCES]


def embed(texts: list[str]) -> np.ndarray:
    """Return the mean of each text's token vectors, at unit length."""
    from julei.tables.vectors._sentences import open_sentence_model

    return open_sentence_model(MODEL).apply(texts).astype(np.float32)


def embeddings() -> np.ndarray:
    if not CACHE.exists():
        print(f"  embedding {N_SENTENCES:,} sentences, once", file=sys.stderr)
        draft = CACHE.with_suffix(".draft.npy")
        np.save(draft, embed(sentences()))
        draft.replace(CACHE)
    return np.load(CACHE)
