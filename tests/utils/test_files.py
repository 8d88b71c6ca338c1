"""Symbolic links in the file helpers."""

from pathlib import Path

import vacuabench as vb
from support import write_file
from vacuabench.utils.files import list_files_recursively


def test_linked_directories_are_listed_once():
    write_file("scratch/result", "")
    Path("runs").mkdir()
    Path("runs/link").symlink_to("../scratch")
    Path("runs/loop").symlink_to(".")
    assert list_files_recursively(Path("runs")) == [Path("runs/link/result")]


def test_atomic_file_writes_through_a_link():
    link = Path("link.csv")
    link.symlink_to(write_file("target.csv", "old"))
    with vb.atomic_file(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert Path("target.csv").read_text() == "new"
