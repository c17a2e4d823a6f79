"""Draw report.png in the folder above: the top of the README's report. It needs Chromium.

python docs/figures/scripts/report.py
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from julei.cli import main

ROOT = Path(__file__).resolve().parents[3]

with TemporaryDirectory() as folder:
    page = Path(folder, "report.html")
    main(["cluster", str(ROOT / "examples/penguins.csv"), "--report", str(page)])
    flags = ["--headless", "--no-sandbox", "--hide-scrollbars", f"--user-data-dir={folder}/profile"]
    shot = ["--window-size=1000,1490", f"--screenshot={ROOT / 'docs/figures/report.png'}"]
    subprocess.run(["chromium", *flags, *shot, page.as_uri()], check=True, capture_output=True)
