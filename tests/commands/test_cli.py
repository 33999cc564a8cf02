import subprocess
import sys
import tomllib
from pathlib import Path


def test_the_version_is_the_packages_and_comes_without_a_numerical_library():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    done = subprocess.run([sys.executable, "-Ximporttime", "-m", "fusion", "--version"], capture_output=True, text=True)
    assert done.stdout == f"fusion {project['version']}\n"
    assert "numpy" not in done.stderr and "pydantic" not in done.stderr
