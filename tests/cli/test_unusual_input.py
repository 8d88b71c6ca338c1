"""Commands on malformed suites, unusual paths, pipes and output devices."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import vacuabench as vb
from support import run_cli, write_file

COMMAND = [sys.executable, "-m", "vacuabench"]


@pytest.mark.parametrize(
    "text",
    ["seeds = " + "[" * 5000, "seeds = " + "9" * 5000, "a" + ".a" * 5000 + " = 1"],
    ids=["deep", "huge", "dotted"],
)
def test_pathological_suite_is_refused(text):
    assert "Error" in run_cli("run", write_file("suite.toml", text), exit_code=2).stderr


def test_plugin_path_may_contain_spec_punctuation():
    source = """
        import vacuabench as vb

        class Mine(vb.Searcher):
            k: int = 1

            def search(self, run):
                pass
    """
    path = write_file("a=1,b:2/mine.py", source)
    assert vb.searcher(f"{path}:k=2").k == 2


@pytest.fixture
def stored_run():
    return vb.run("adk:n=20,delta=0.01", "metropolis", evals=1000, out="runs")


@pytest.mark.usefixtures("stored_run")
def test_report_on_a_latin_1_terminal():
    environment = os.environ | {"PYTHONIOENCODING": "latin-1"}
    assert b"metropolis" in subprocess.check_output([*COMMAND, "report"], env=environment)


@pytest.mark.usefixtures("stored_run")
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_disk_gives_one_message():
    with Path("/dev/full").open("w") as full_device:
        process = subprocess.run([*COMMAND, "report"], stdout=full_device, stderr=subprocess.PIPE)
    assert process.returncode == 2
    assert process.stderr.count(b"\n") == 1


def test_input_file_may_be_a_pipe():
    np.savetxt("weights.txt", [0.5, 1.25, 2.75, 4.125])
    output = subprocess.check_output(
        [*COMMAND, "census", "-p", "adk:weights=/dev/stdin", "--json"],
        input=Path("weights.txt").read_bytes(),
    )
    assert json.loads(output)["digest"] == vb.census("adk:weights=weights.txt").digest
