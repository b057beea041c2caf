"""Running the real pdflatex."""

import shutil
import subprocess

import pytest


def typeset(path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.name]
    log = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, check=True)
    assert "Overfull" not in log.stdout
