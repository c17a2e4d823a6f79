"""Start-up times, and fits so small that overheads are all of them."""

import compileall
import os
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.model import Limits, Reading
from benchmarks.timing import alone

JULEI = Path(sys.executable).with_name("julei")
FIRST_FIT = """
from benchmarks.data import points
import julei
X = points("blobs", {n}, {d}, {k}, "{dtype}")
julei.{model}.fit(X, X[:, 0] > 0)
"""
OTHERS = [
    "KMedoids()",
    "DBSCAN()",
    "HDBSCAN()",
    "Leiden()",
    "SpectralClustering(affinity='nearest_neighbors')",
    "AgglomerativeClustering()",
    "AgglomerativeClustering(linkage='average')",
    "Birch(5)",
    "BisectingKMeans()",
    "Genie(2)",
    "ThresholdClustering(3)",
    "GaussianMixture(8)",
    "LatentClass(8)",
    "LVQ(4)",
    "GLVQ(4, relevance='matrix')",
]
COUNT_COMPILATIONS = """
import contextlib
from numba.core.event import install_recorder
from julei.cli import main
with install_recorder("numba:compile") as recorder, contextlib.suppress(SystemExit):
    main()
print(sum(event.is_start for _, event in recorder.buffer))
"""


def _main_arguments(folder):
    """The README's main command."""
    return ["cluster", "examples/penguins.csv", "--report", f"{folder}/report.html"]


def _process(command, cache):
    """Return the seconds that a command takes, and the finished process."""
    start = time.perf_counter()
    done = subprocess.run(
        command, env=os.environ | {"JULEI_CACHE_DIR": cache}, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return time.perf_counter() - start, done


def _cold(command):
    with TemporaryDirectory() as cache:
        return _process(command, cache)


def first_use(settings):
    # The data's shape chooses the kernels, so each of these compiles its own.
    for n, d, k, dtype in [(150, 4, 3, "float64"), (50_000, 2, 50, "float64"), (20_000, 64, 50, "float32")]:
        script = FIRST_FIT.format(model=f"KMeans({k}, random_state=0)", n=n, d=d, k=k, dtype=dtype)
        command = [sys.executable, "-c", script]
        seconds = min(_cold(command)[0] for _ in range(settings.repeats))
        yield Reading(f"`KMeans` on {n:,} × {d} {dtype}, empty cache, whole process", seconds, 10, "s")
    with TemporaryDirectory() as folder:
        runs = [_cold([JULEI, *_main_arguments(folder)]) for _ in range(settings.repeats)]
    yield Reading(
        "`julei cluster --report` on the penguins, empty cache", min(seconds for seconds, _ in runs), 45, "s"
    )
    silent = sum("compil" not in done.stderr.lower() for _, done in runs)
    yield Reading("such runs that don't say that they compile", silent, 0)


def first_use_of_others(settings):
    for model in OTHERS:
        seconds, _ = _cold(
            [sys.executable, "-c", FIRST_FIT.format(model=model, n=5000, d=16, k=8, dtype="float64")]
        )
        yield Reading(f"`{model}` on 5,000 × 16, empty cache, whole process", seconds, 20, "s")


def later_use(settings):
    with TemporaryDirectory() as cache:
        arguments = _main_arguments(cache)

        def best(*command):
            return min(_process(command, cache)[0] for _ in range(settings.repeats))

        compileall.compile_dir("src", quiet=1)  # as any install but an editable one does
        _process([JULEI, *arguments], cache)
        _, counted = _process([sys.executable, "-c", COUNT_COMPILATIONS, *arguments], cache)
        yield Reading("functions that a second `julei cluster` compiles", int(counted.stdout.split()[-1]), 0)
        extra = best(JULEI, *arguments) - best(sys.executable, "-c", "import sklearn.cluster")
        yield Reading(
            "`julei cluster --report` on the penguins, beyond `import sklearn.cluster`", extra, 2, "s"
        )
        yield Reading("`julei --help`", best(JULEI, "--help"), 0.4, "s")


def _iris_milliseconds(package, name, options):
    from importlib import import_module

    from sklearn.datasets import load_iris

    X, cls = load_iris().data, getattr(import_module(package), name)
    times = timeit.repeat(lambda: cls(**options).fit(X), number=1, repeat=101)
    return 1000 * statistics.median(times)


def small_fit(settings):
    three = {"n_clusters": 3, "random_state": 0}
    yield Reading("`KMeans(3)` on iris", alone(_iris_milliseconds, "julei", "KMeans", three), 10, "ms")
    for module, name, options, own in [
        ("cluster", "KMeans", three, {"refine": False}),
        ("cluster", "DBSCAN", {}, {}),
        ("cluster", "HDBSCAN", {"copy": False}, {}),
        ("cluster", "AgglomerativeClustering", {}, {}),
        ("mixture", "GaussianMixture", {"n_components": 3, "random_state": 0}, {}),
    ]:
        plain = alone(_iris_milliseconds, "julei", name, options | own)
        peer = alone(_iris_milliseconds, f"sklearn.{module}", name, options)
        what = f"`{name}({'3, refine=False' if own else ''})` on iris, over scikit-learn's time"
        yield Reading(what, plain / peer, 2, "×")


ROWS = [
    Limits("first-use", "a new process with an empty kernel cache", first_use),
    Limits("first-use-others", "the same for the other estimators, once each", first_use_of_others),
    Limits("later-use", "a new process with a filled kernel cache", later_use),
    Limits("small-fit", "a fit on 150 rows", small_fit),
]
