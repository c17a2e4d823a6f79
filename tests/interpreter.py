"""Running a script in a new interpreter."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path


def run_python(script, *, cwd=Path(__file__).parents[1], **environment):
    """Return what the script printed. It must succeed."""
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
