"""The names of run files, of their checkpoints and of their output directories."""

import re
import secrets
from pathlib import Path
from typing import NamedTuple

from vacuabench.utils.files import CHECKPOINT_SUFFIX, OUTPUT_DIRECTORY_SUFFIX, RUN_SUFFIX

_MAX_LABEL_LENGTH = 40
_FILE_NAME_PATTERN = re.compile(r"([a-z0-9-]*)_([a-z0-9-]*)_seed\d+_([0-9a-f]{16})_")


class RunFileName(NamedTuple):
    """The parts of a file name, with which a campaign selects files without opening them."""

    problem: str
    searcher: str
    identity: str


def format_file_label(name: str) -> str:
    """Return the name of a problem or searcher as it appears in a file name."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:_MAX_LABEL_LENGTH].lstrip("-")


def create_run_path(
    directory: Path, problem_name: str, searcher_name: str, seed: int, identity: str
) -> Path:
    """Return a unique path for a run file."""
    labels = map(format_file_label, (problem_name, searcher_name))
    stem = "_".join([*labels, f"seed{seed}", identity, secrets.token_hex(4)])
    return directory / (stem + RUN_SUFFIX)


def parse_run_file_name(path: Path) -> RunFileName | None:
    """Return the parts of a name from `create_run_path`, or None for any other name."""
    match = _FILE_NAME_PATTERN.search(path.name)
    return RunFileName(*match.groups()) if match else None


def get_checkpoint_path(run_path: Path) -> Path:
    """Return the file in which the run that will be stored at `run_path` saves its progress."""
    return run_path.with_name(f".{run_path.name}{CHECKPOINT_SUFFIX}")


def get_final_path(path: Path) -> Path:
    """Return the run file that a checkpoint belongs to. Any other path is returned unchanged."""
    if path.name.startswith(".") and path.name.endswith(RUN_SUFFIX + CHECKPOINT_SUFFIX):
        return path.with_name(path.name[1:].removesuffix(CHECKPOINT_SUFFIX))
    return path


def get_output_directory(run_path: Path) -> Path:
    """Return the directory for the files that the searcher of a run writes. It may not exist."""
    return get_final_path(run_path).with_suffix(OUTPUT_DIRECTORY_SUFFIX)
