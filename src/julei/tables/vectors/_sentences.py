"""Embed texts with a sentence model in the ONNX format, from the Hugging Face hub or from a folder."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei._messages import InputError

_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_MAX_TOKENS = 256  # where the tokenizer sets no limit
_BATCH_TOKENS = 2048
_BLOCK_TEXTS = 10_000  # that are tokenized at a time


@dataclass(frozen=True)
class SentenceModel:
    """Says which model it is, and holds none of its weights. Saved models hold these fields for good."""

    name: str  # on the hub, or a folder; a saved model has only the last part of its path
    revision: str | None  # the hub's commit; None for a folder
    checksum: str
    width: int

    def in_folder(self, folder: str | os.PathLike[str]) -> "SentenceModel":
        return replace(self, name=os.fspath(folder), revision=None)

    def without_path(self) -> "SentenceModel":
        return self if self.revision else self.in_folder(name_without_path(self.name))

    def apply(self, texts: Sequence[str]) -> Floats:
        """Return a vector of length 1 for each text."""
        if self.revision is None and not Path(self.name).is_dir():
            text = "The sentence model isn't in {name!r}; give its folder with {--embed}."
            raise InputError(text, name=self.name)
        if _checksum(files := _find(self.name, self.revision)) != self.checksum:
            text = "The sentence model {name!r} has changed since the clusters were found; cluster again."
            raise InputError(text, name=self.name)
        network, vectors = _load(files, self.checksum), np.empty((len(texts), self.width))
        for start in range(0, len(texts), _BLOCK_TEXTS):
            vectors[start : start + _BLOCK_TEXTS] = network.embed(texts[start : start + _BLOCK_TEXTS])
        return vectors


def _is_folder(name: str) -> bool:
    return Path(name).is_dir() or Path(name).is_absolute() or name.startswith(".")


def name_without_path(name: str) -> str:
    """Return a model as a report may name it: a folder as if it lay in the working one."""
    return f"./{Path(name).resolve().name}" if _is_folder(name) else name


def open_sentence_model(name: str) -> SentenceModel:
    """Return the model in a folder of that name, or else download it."""
    is_folder = _is_folder(name)
    checksum = _checksum(files := _find(name, None if is_folder else "main"))
    try:
        (vector,) = _load(files, checksum).embed(["a"])
    except Exception as error:  # which is all that the errors of ONNX Runtime and tokenizers have in common
        text = "{name!r} can't be run as a sentence model: {cause}"
        raise InputError(text, name=name, cause=str(error).partition("\n")[0]) from error
    model = SentenceModel(name, files.tokenizer.parent.name, checksum, len(vector))
    return model.in_folder(Path(name).resolve()) if is_folder else model


class _Files(NamedTuple):
    tokenizer: Path
    network: Path
    pooling: Path  # which may be absent


def _find(name: str, revision: str | None) -> _Files:
    """Return a model's files. The hub is asked only for its main branch, or for a commit that isn't cached."""
    if not all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers"))):
        text = "A sentence model needs more packages; install them with pip install {extra!r}."
        raise InputError(text, extra="julei[text]")
    if revision is None:
        return _files_in(Path(name), name)
    if revision != "main":
        with suppress(InputError):
            return _files_in(_fetch(name, revision, local_files_only=True), name)
    return _files_in(_fetch(name, revision), name)


def _fetch(name: str, revision: str, **options: bool) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import tqdm

    class TerminalBar(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            super().__init__(*arguments, **keywords | {"disable": None, "leave": False})

    wanted = [_TOKENIZER, _POOLING, *_NETWORKS, *(f"{network}_data" for network in _NETWORKS)]
    try:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=wanted, tqdm_class=TerminalBar, **options
            )
        )
    except (OSError, ValueError) as error:
        text = (
            "{name!r} is not a folder, and no model of that name could be fetched from the Hugging Face hub."
        )
        raise InputError(text, name=name) from error


def _files_in(folder: Path, name: str) -> _Files:
    networks = [folder / each for each in _NETWORKS if (folder / each).is_file()]
    if not networks or not (folder / _TOKENIZER).is_file():
        text = "Found no sentence model in {name!r}, which needs tokenizer.json, and model.onnx or onnx/model.onnx."
        raise InputError(text, name=name)
    return _Files(folder / _TOKENIZER, networks[0], folder / _POOLING)


def _checksum(files: _Files) -> str:
    digest = hashlib.sha256()
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


class _Network(NamedTuple):
    tokenizer: Any
    session: Any
    pooled: slice  # the tokens whose mean stands for a text

    def embed(self, texts: Sequence[str]) -> Floats:
        tokens = [encoding.ids for encoding in self.tokenizer.encode_batch(list(texts), padding=None)]
        lengths, parts = np.array(list(map(len, tokens))), list[Floats]()
        for length in np.unique(lengths):  # texts of one length need no padding
            ids = np.array([tokens[row] for row in np.flatnonzero(lengths == length)], np.int64)
            parts += map(self._run, np.array_split(ids, min(1 + ids.size // _BATCH_TOKENS, len(ids))))
        vectors = np.concatenate(parts)[lengths.argsort(kind="stable").argsort()]
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def _run(self, ids: Any) -> Floats:
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        inputs = {each.name: given[each.name] for each in self.session.get_inputs()}
        names = [each.name for each in self.session.get_outputs()]
        name = "sentence_embedding" if "sentence_embedding" in names else names[0]
        output = self.session.run([name], inputs)[0].astype(np.float64)
        return np.asarray(output[:, self.pooled].mean(axis=1) if output.ndim == 3 else output)


@lru_cache(maxsize=1)
def _load(files: _Files, checksum: str) -> _Network:
    """Load a model. The checksum only keeps the cache from giving one whose files have changed."""
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Tokenizer, Truncation

    tokenizer, options = Tokenizer.from_file(str(files.tokenizer)), SessionOptions()
    tokenizer.truncation = tokenizer.truncation or Truncation(_MAX_TOKENS)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = InferenceSession(files.network, options, ["CPUExecutionProvider"])
    pooling = json.loads(files.pooling.read_bytes()) if files.pooling.is_file() else {}
    pooled = slice(None)
    if pooling.get("pooling_mode_cls_token"):
        pooled = slice(1)
    elif pooling.get("pooling_mode_lasttoken"):
        pooled = slice(-1, None)
    return _Network(tokenizer.compile(), session, pooled)
