"""Draw report.png in the folder above: the top of a report. It needs Chromium: python docs/figures/scripts/report.py"""

import csv
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from julei import analyze

random = np.random.default_rng(0)
kinds = random.choice(3, 900, p=[0.5, 0.3, 0.2])


def around(means: list[float], spread: float) -> np.ndarray:
    return random.normal(np.take(means, kinds), spread)


customers = {
    "customer id": range(1, 901),
    "age": around([31, 44, 60], 6).round(),
    "orders a year": around([24, 9, 12], 2.5).round(),
    "basket (€)": np.exp(around([3.2, 4.6, 3.7], 0.2)).round(2),
    "years with us": around([3, 4.5, 9], 0.9).round(1),
    "channel": np.take(["app", "web", "shop"], (kinds + (random.random(900) < 0.2)) % 3),
}
with TemporaryDirectory() as folder:
    table, page = Path(folder, "customers.csv"), Path(folder, "customers.html")
    with table.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([customers, *zip(*customers.values(), strict=True)])
    analyze(table).to_html(page)
    flags = ["--headless", "--no-sandbox", "--hide-scrollbars", f"--user-data-dir={folder}/profile"]
    shot = ["--window-size=1000,1250", f"--screenshot={Path(__file__).resolve().parents[1] / 'report.png'}"]
    subprocess.run(["chromium", *flags, *shot, page.as_uri()], check=True, capture_output=True)
