"""Set up the benchmarks' own environment, and run them in it on two cores. Needs only Python, on Linux."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]
HOME = ROOT / ".venv-bench"
PYTHON = HOME / "bin" / "python"

project, installed = ROOT / "pyproject.toml", HOME / "installed"
if not installed.exists() or installed.stat().st_mtime < project.stat().st_mtime:
    print(f"Installing julei in {HOME.name}", file=sys.stderr)
    venv.create(HOME, with_pip=True, symlinks=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", ROOT, "matplotlib"], check=True)
    installed.touch()

for slows_peers in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(slows_peers, None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an ordinary install has bytecode, as the peers do
os.environ.update(OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2")
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
os.chdir(ROOT)
os.execv(PYTHON, [PYTHON, "-m", "benchmarks.command", *sys.argv[1:]])
