"""Print the mean AMI and ARI of `julei.analyze` and its peers on labelled real sets."""

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.quality import build, scores

parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
parser.add_argument(
    "sets", help="tuning or held-out, which are built when first used, or a folder like theirs"
)
parser.add_argument("--peers-only", action="store_true", help="don't run julei")
options = parser.parse_args()

folder = build.built(options.sets) if options.sets in build.SPLITS else Path(options.sets)
if not (folder / "sources.csv").is_file():
    parser.error(f"{folder} has no sources.csv")
found = [scores.of_peers(folder)]
if not options.peers_only:
    found.append(scores.of_julei(folder))
print(scores.means(pd.concat(found)).round(3).to_string())
