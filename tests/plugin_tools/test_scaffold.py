"""The command `vacuabench new`."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from support import ROOT, require_program, run_cli, run_python, write_file


@pytest.mark.parametrize("kind", ["searcher", "problem", "measure"])
def test_scaffold_passes_its_generated_tests(kind):
    run_cli("new", kind, "my-idea")
    project = tomllib.loads(Path("my-idea/pyproject.toml").read_text())["project"]
    ((name, module),) = project["entry-points"]["vacuabench"].items()
    # The metadata that pip would write. test_install.py installs with pip itself.
    write_file("my-idea/my_idea-1.dist-info/METADATA", "Name: my-idea\nVersion: 1\n")
    write_file("my-idea/my_idea-1.dist-info/entry_points.txt", f"[vacuabench]\n{name} = {module}\n")
    process = run_python("-m", "pytest", "my-idea", PYTHONPATH=str(Path("my-idea").resolve()))
    assert "2 passed" in process.stdout, process.stdout


@pytest.mark.parametrize("name", ["../up", "Bad Name", "metropolis", "taken"])
def test_invalid_or_used_name_is_rejected(name):
    write_file("taken/file", "")
    run_cli("new", "searcher", name, exit_code=2)
    assert [path.name for path in Path().rglob("*")] == ["taken", "file"]


def test_workflows_pass_actionlint():
    actionlint = require_program("actionlint")
    run_cli("new", "searcher", "idea")
    workflows = [Path("idea/.github/workflows/ci.yml"), *(ROOT / ".github/workflows").iterdir()]
    process = subprocess.run([actionlint, *workflows], capture_output=True, text=True)
    assert process.returncode == 0, process.stdout


def test_scaffolds_and_workflows_use_the_python_version_of_the_project():
    run_cli("new", "searcher", "idea")
    version = (ROOT / ".python-version").read_text().strip()
    for project in (Path("idea"), ROOT):
        metadata = tomllib.loads((project / "pyproject.toml").read_text())["project"]
        assert metadata["requires-python"] == f">={version}"
        for workflow in (project / ".github/workflows").iterdir():
            assert re.findall(r'python-version: "(.*)"', workflow.read_text()) == [version]
