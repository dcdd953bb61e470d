"""Installed as a user would, away from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest
from lab import need
from support import PROJECT


@pytest.mark.full
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_run_works_when_installed(lab, source):
    need("fio", "git")
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", "dist", PROJECT], check=True, capture_output=True)
    requirement = next(Path("dist").glob("*.whl")) if source == "wheel" else f"git+file://{PROJECT}"
    subprocess.run([sys.executable, "-m", "venv", "env"], check=True)
    subprocess.run(["env/bin/pip", "install", "--quiet", "--no-compile", requirement], check=True)
    command = ["env/bin/fioscope", "run", lab.directory(), "--runtime", "100ms", "--size", "8M", "-o", "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "Plotly" in Path("out/report.html").read_text(), done.stderr
    for old_command in ("fio-plot", "bench-fio"):
        assert "fioscope" in subprocess.run([f"env/bin/{old_command}", "-h"], capture_output=True, text=True).stdout
