"""Installation into a new environment outside the checkout, from a wheel and from a git URL."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

pytestmark = pytest.mark.slow


def run_program(*command):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_copy_runs_and_ranks_a_new_plugin(source):
    run_program(sys.executable, "-m", "venv", "env")
    pip = Path("env/bin/pip").resolve()
    executable = Path("env/bin/vacuabench").resolve()
    if source == "wheel":
        run_program(pip, "wheel", "--no-deps", ROOT)
    package = next(Path().glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    run_program(pip, "install", "--constraint", ROOT / "constraints.txt", package)
    for arguments, min_classes in (
        ("adk:n=1e6,delta=1e-10 --goal 100", 100),
        ("monad --seconds 5", 600),
    ):
        (row,) = json.loads(
            run_program(executable, "run", "-s", "metropolis", "--json", "-p", *arguments.split())
        )
        assert row["classes"] >= min_classes
    assert "tempering" in run_program(executable, "demo")
    run_program(executable, "new", "searcher", "my-idea")
    run_program(pip, "install", "-e", "./my-idea")
    run_program(executable, "check", "my-idea")
    assert "my-idea ◀" in run_program(
        executable, "leaderboard", "bicubic-completeness", "-s", "my-idea", "--evals", "1e4"
    )
