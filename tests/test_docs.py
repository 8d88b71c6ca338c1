"""Runs the code of each page, in order, in one directory.

A block whose first line is `# name.py` or `# name.toml` is saved as that file. Other `python`
blocks and all `sh` blocks are run. `console` blocks install things, or need a cluster.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, run_python, write_file

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "leaderboards/README.md"]


def extract_code_blocks(page):
    return re.findall(r"^```(python|sh|toml)\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_code_blocks(page)], ids=lambda page: page.name
)
def test_code_blocks_run(page):
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in extract_code_blocks(page):
        if file_name_match := re.match(r"# (\w+\.(py|toml))\n", code):
            write_file(file_name_match[1], code)
            continue
        if language == "python":
            process = run_python(write_file("block.py", code), exit_code=None)
        else:
            process = subprocess.run(
                ["bash", "-ec", code],
                capture_output=True,
                text=True,
                env=os.environ | {"PATH": search_path},
            )
        assert process.returncode == 0, f"{code}\n{process.stdout}\n{process.stderr}"


@pytest.mark.parametrize("page", ["writing-a-searcher.md", "writing-a-problem.md"])
def test_first_example_has_at_most_twelve_lines(page):
    _, code = extract_code_blocks(ROOT / "docs" / page)[0]
    assert len([line for line in code.splitlines()[1:] if line]) <= 12


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked_path = page.parent / target if target else page
        assert linked_path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked_path.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
