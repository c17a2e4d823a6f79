"""Draw report.png, beside this file: the top of a report. It needs Chromium: python docs/figures/report.py"""

import csv
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.datasets import load_wine

from julei import analyze

wine = load_wine()
with TemporaryDirectory() as folder:
    table, page = Path(folder, "wine.csv"), Path(folder, "wine.html")
    rows = [[*row, "ABC"[cultivar]] for row, cultivar in zip(wine.data, wine.target, strict=True)]
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([[*wine.feature_names, "cultivar"], *rows])
    analyze(table, k=3, method="kmeans", truth="cultivar").to_html(page)
    flags = ["--headless", "--no-sandbox", "--hide-scrollbars", f"--user-data-dir={folder}/profile"]
    shot = ["--window-size=1000,1320", f"--screenshot={Path(__file__).resolve().with_suffix('.png')}"]
    subprocess.run(["chromium", *flags, *shot, page.as_uri()], check=True, capture_output=True)
