"""How well, and how fast, texts are clustered."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import data, sentences
from benchmarks.model import Limits, Reading, SkipError
from benchmarks.timing import alone

TICKETS = data.SETS.parent / "jobs/tickets.csv"


def _tickets_score(embed):
    from julei import analyze

    found = analyze(TICKETS, text="text", embed=embed, truth="category", k=77)
    return found.to_dict()["external"]["normalized_mutual_info"]


def quality(settings):
    if not TICKETS.is_file():
        raise SkipError("the tickets are not in ../shared/data/jobs")
    for name, embed, limit in [("by default", None, 0.36), ("with all-MiniLM-L6-v2", sentences.MODEL, 0.21)]:
        what = f"Banking77's 3,080 tickets, -k 77, {name}: 1 - normalised mutual information"
        yield Reading(what, 1 - alone(_tickets_score, embed), limit)


def write_texts(path, n_rows):
    """Write texts that nearly all differ: each is two sentences from docstrings."""
    pool = sentences.sentences()
    pairs = np.random.default_rng(0).integers(len(pool), size=(n_rows, 2))
    lines = (f'{row},"{pool[first]} {pool[second]}"\n' for row, (first, second) in enumerate(pairs))
    path.write_text("id,text\n" + "".join(lines), encoding="utf-8")


def _seconds(path):
    from julei import analyze

    start = time.perf_counter()
    analyze(path, text="text").to_html()
    return time.perf_counter() - start


def scale(settings):
    with TemporaryDirectory() as folder:
        write_texts(path := Path(folder, "texts.csv"), n_rows := int(100_000 * settings.scale))
        seconds = min(alone(_seconds, path) for _ in range(2))  # the first may compile
    yield Reading(f"{n_rows:,} texts of two sentences, from the file to the report", seconds, 60, "s")


ROWS = [
    Limits("text-quality", "Clusters of texts against their topics", quality, sentences.PACKAGES),
    Limits("text-scale", "`analyze` on many short texts, with no k", scale),
]
