"""Install julei in each way that a user can, in new environments outside the checkout, and run the command.

`make test-installs` runs this, with interpreters as arguments. Each gets the newest dependencies, and the first
also the lowest that pyproject.toml allows. uv brings those, since it is quick; pip installs julei.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl

ROOT = Path(__file__).resolve().parents[1]
PENGUINS = ROOT / "examples/penguins.csv"
UV = [sys.executable, "-m", "uv", "--quiet", "--no-python-downloads"]
KMEANS = "-k 3 --method kmeans --truth species --json"
METHODS = [
    "auto",
    "kmedoids -k 3",
    "gmm -k 3",
    "dbscan",
    "hdbscan",
    "leiden",
    "agglomerative -k 3",
    "genie -k 3",
    "threshold --threshold 4",
]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode or "Warning: " in result.stderr:  # as Python prints a library's warning
        sys.exit(f"Failed: {' '.join(map(str, command))}\n{result.stderr}")
    return result.stdout


def julei(home, line):
    return run(home / "bin/julei", *line.split(), cwd=home)


def column(path, name):
    with path.open(encoding="utf-8", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def check_contents(wheel, sdist):
    """Both hold what git tracks, and nothing else but metadata."""
    tracked = set(run("git", "ls-files", cwd=ROOT).splitlines())
    with tarfile.open(sdist) as archive:
        differing = {name.partition("/")[2] for name in archive.getnames()} ^ (tracked | {"PKG-INFO"})
    assert not differing, differing
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    package = {f"src/{name}" for name in names if ".dist-info/" not in name}
    differing = package ^ {name for name in tracked if name.startswith("src/")}
    assert not differing, differing
    assert any(name.endswith("/licenses/LICENSE") for name in names)


def install(source, python, dependencies, home):
    run(*UV, "venv", "--seed", "--python", python, home)
    run(*UV, "pip", "install", "--python", home, "--only-binary", ":all:", *dependencies)
    run(home / "bin/pip", "install", "--quiet", "--no-compile", source, *dependencies, cwd=home)
    shutil.copy(PENGUINS, home)


def check_kmeans(home, file="penguins.csv"):
    result = json.loads(julei(home, f"cluster {file} {KMEANS} --report report.html --out out.csv"))
    assert result["sizes"] == [130, 123, 91], result["sizes"]
    assert len(column(home / "out.csv", "cluster")) == 344
    assert "<svg" in (home / "report.html").read_text(encoding="utf-8")


def check_formats(home):
    workbook = openpyxl.Workbook()
    for line in PENGUINS.read_text(encoding="utf-8").splitlines():
        workbook.active.append([float(cell) if cell[:1].isdigit() else cell for cell in line.split(",")])
    workbook.save(home / "penguins.xlsx")
    check_kmeans(home, "penguins.xlsx")
    script = (
        "import duckdb; duckdb.read_csv('penguins.csv', na_values='NA').write_parquet('penguins.parquet')"
    )
    run(home / "bin/python", "-c", script, cwd=home)
    check_kmeans(home, "penguins.parquet")


def check_methods(home):
    for method in METHODS:
        line = f"cluster penguins.csv --method {method} --json --save model --report report.html"
        n_clusters = json.loads(julei(home, line))["n_clusters"]
        julei(home, "predict model penguins.csv --out out.csv")
        assert len(set(column(home / "out.csv", "cluster")) - {"-1"}) == n_clusters > 1, method
    julei(home, "lvq penguins.csv --target species --save model")
    julei(home, "predict model penguins.csv --out out.csv")
    pairs = zip(column(home / "out.csv", "species"), column(home / "out.csv", "predicted"), strict=True)
    assert sum(species == predicted for species, predicted in pairs) > 0.95 * 344


def main(*interpreters):
    newest = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    lowest = [requirement.replace(">=", "==") for requirement in newest]
    stacks = [(interpreters[0], "lowest", lowest), *((python, "newest", newest) for python in interpreters)]
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    with TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(JULEI_CACHE_DIR=f"{folder}/kernels", PYTHONPYCACHEPREFIX=f"{folder}/bytecode")
        run(*UV, "build", "--out-dir", folder, ROOT)
        wheel, sdist = next(folder.glob("*.whl")), next(folder.glob("*.tar.gz"))
        check_contents(wheel, sdist)
        sources = {"wheel": wheel, "sdist": sdist, "last commit": f"git+{ROOT.as_uri()}"}
        for number, (python, age, dependencies) in enumerate(stacks):
            # Caches go by path, so a stack's first install compiles, and the others load what has the same source.
            home = folder / f"environment-{number}"
            for way, source in sources.items():
                install(source, python, dependencies, home)
                check_kmeans(home)
                version = run(home / "bin/python", "--version").strip()
                print(f"ok: {way}, {version}, {age} dependencies", flush=True)
                if source is wheel and dependencies is lowest:
                    check_formats(home)
                    check_methods(home)
                    print("ok: Excel, Parquet, every method, lvq and predict, on the same", flush=True)
                shutil.rmtree(home)


if __name__ == "__main__":
    main(*sys.argv[1:])
