import os
import subprocess
import sys
import tomllib
from pathlib import Path

from fusion.cli import main


def test_the_version_is_the_packages_and_comes_without_a_numerical_library():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    done = subprocess.run([sys.executable, "-Ximporttime", "-m", "fusion", "--version"], capture_output=True, text=True)
    assert done.stdout == f"fusion {project['version']}\n"
    assert "numpy" not in done.stderr and "pydantic" not in done.stderr


def test_a_home_that_cannot_be_written_to_gets_a_temporary_cache(tmp_path, monkeypatch):
    caches = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("fusion.commands.check.check", lambda study: caches.append(Path(os.environ["XDG_CACHE_HOME"])))
    main(["check", "study.yaml"])
    # Root may write anywhere, whatever the modes say.
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path)
    main(["check", "study.yaml"])
    assert caches[0] == tmp_path / "cache" != caches[1] and not caches[1].exists()
