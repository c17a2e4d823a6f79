"""Score julei and its peers on a folder of labelled sets.

A folder has sources.csv, and for each name there NAME.csv.gz, with a column `label`, or NAME.npz, with `X` and `label`.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from benchmarks.quality.peers import PEERS, points

Table = pd.DataFrame | np.ndarray


def _sets(folder: Path) -> Iterator[tuple[str, str, Table, np.ndarray]]:
    for name, family in pd.read_csv(folder / "sources.csv")[["name", "family"]].to_numpy():
        if family == "wide":
            with np.load(folder / f"{name}.npz") as arrays:
                table, truth = arrays["X"].astype(float), arrays["label"]
        else:
            table = pd.read_csv(folder / f"{name}.csv.gz", dtype={"label": str})
            truth = table.pop("label").to_numpy()
        yield name, family, table, truth


def score(folder: Path, cluster: Callable[[Table], dict[str, np.ndarray]]) -> pd.DataFrame:
    """Return a row for each set and method. `cluster` gives each method's labels, where noise is one more cluster."""
    rows = [
        (name, family, method, adjusted_mutual_info_score(truth, labels), adjusted_rand_score(truth, labels))
        for name, family, table, truth in _sets(folder)
        for method, labels in cluster(table).items()
    ]
    return pd.DataFrame(rows, columns=["name", "family", "method", "ami", "ari"]).round(3)


def of_julei(folder: Path) -> pd.DataFrame:
    from julei import analyze

    return score(folder, lambda table: {"julei": analyze(table).labels})


def _run_peers(table: Table) -> dict[str, np.ndarray]:
    X = points(table)
    return {name: peer(X) for name, peer in PEERS.items()}


def of_peers(folder: Path) -> pd.DataFrame:
    """Return the scores in the folder's peers.csv, which is written unless it is there."""
    path = folder / "peers.csv"
    if not path.exists():
        score(folder, _run_peers).to_csv(path, index=False)
    return pd.read_csv(path)


def means(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each method's mean AMI and ARI on each family, and on all sets. Every set counts once."""
    both = pd.concat([scores, scores.assign(family="all")])
    table = both.pivot_table(["ami", "ari"], index="method", columns="family")
    return table.reindex(columns=both["family"].unique(), level="family")
