"""Learning vector quantisation."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.data import letters, points
from benchmarks.model import Contender, Race, SkipError, Verdict, ours

N_CLASSES, PER_CLASS, EPOCHS, RATE = 26, 20, 20, 0.03
PEER = "R's class::lvq1"

# lvq1 draws its rows with `sample`, which is replaced here by the order that julei takes. The process stays up and
# fits once for each line that it reads, so that starting R and loading the data are not timed.
SCRIPT = """
path <- function(name) file.path(commandArgs(TRUE)[1], name)
read <- function(name) readBin(path(name), "double", file.size(path(name)) / 8)
y <- factor(read("y")); X <- matrix(read("X"), length(y), byrow = TRUE)
first <- read("first") + 1; order <- as.integer(read("order")) + 1L; rate <- read("rate")
start <- list(x = X[first, ], cl = y[first])
lvq1 <- class::lvq1
environment(lvq1) <- list2env(list(sample = function(...) order), parent = asNamespace("class"))
requests <- file("stdin", "r")
repeat {
  cat(format(getRversion()), "with class", format(packageVersion("class")), "\\n"); flush(stdout())
  if (!length(readLines(requests, 1))) break
  writeBin(c(t(lvq1(X, y, start, niter = length(order), alpha = rate)$x)), path("prototypes"))
}
"""


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    first: np.ndarray  # the rows that the prototypes start at


def problem(kind, scale):
    """The first 16,000 letters, standardised; or uniform rows, each in the class of the nearest of the first 26."""
    if not shutil.which("Rscript") or subprocess.call(
        ["Rscript", "-e", "library(class)"], stderr=subprocess.DEVNULL
    ):
        raise SkipError("R with its package class is not installed")
    n = int(16_000 * scale)
    if kind == "uniform":
        X = points(kind, n, 16, N_CLASSES)
        y = np.argmin([np.square(X - center).sum(axis=1) for center in X[:N_CLASSES]], axis=0)
    else:
        X, y = letters(n)
        X = (X - X.mean(axis=0)) / X.std(axis=0)
    return Problem(X, y, np.concatenate([np.flatnonzero(y == c)[:PER_CLASS] for c in range(N_CLASSES)]))


def julei(problem):
    from julei import LVQ

    X, y, first = problem
    start = {"initial_prototypes": X[first], "initial_labels": y[first]}
    return lambda: (
        LVQ(learning_rate=RATE, max_iter=EPOCHS, tol=0, random_state=0, **start).fit(X, y).prototypes_
    )


def lvq1_in_r(problem):
    random, folder = np.random.RandomState(0), TemporaryDirectory()
    order = np.concatenate([random.permutation(len(problem.X)) for _ in range(EPOCHS)])
    for name, values in (problem._asdict() | {"order": order, "rate": RATE}).items():
        np.asarray(values, float).tofile(Path(folder.name, name))
    (script := Path(folder.name, "lvq1.R")).write_text(SCRIPT)
    r = subprocess.Popen(
        ["Rscript", script, folder.name], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    r.stdout.readline()

    def fit():
        print(file=r.stdin, flush=True)
        version = r.stdout.readline().strip()
        return np.fromfile(Path(folder.name, "prototypes")).reshape(len(problem.first), -1), version

    return fit


def same_prototypes(problem, answers):
    own, (other, version) = answers["julei"], answers[PEER]
    gap = np.abs(own - other).max()
    return Verdict(
        gap <= 1e-9, f"{len(own)} prototypes differ by at most {gap:.1g} from those of R {version}"
    )


WORK = "LVQ1, 320k steps, 520 prototypes (blobs: letter.csv)"
ROWS = [Race("L1", WORK, 5, 10, problem, ours(julei), (Contender(PEER, None, lvq1_in_r),), same_prototypes)]
