"""Opens the run files and directories that a command is given."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from vacuabench.cli.exits import ExitCode
from vacuabench.cli.options import DEFAULT_RUN_DIRECTORY
from vacuabench.rendering.notices import print_to_stderr
from vacuabench.storage.result import Result
from vacuabench.storage.selection import filter_readable
from vacuabench.storage.store import load_runs
from vacuabench.utils.errors import InputError

paths_argument = click.argument("paths", nargs=-1, type=Path)


def open_results(
    paths: Sequence[Path], select_results: Callable[[list[Result]], list[Result]]
) -> list[Result]:
    """Load and select runs, and report corrupt files. Exit with code 3 if none is selected."""
    paths = paths or [DEFAULT_RUN_DIRECTORY]
    loaded_results, error_messages = load_runs(paths)
    results, read_errors = filter_readable(select_results(loaded_results))
    error_messages += read_errors
    if error_messages and not results:
        raise InputError(" ".join(error_messages))
    for message in error_messages:
        print_to_stderr(message)
    if not results:
        description = "no such runs" if loaded_results else "no runs"
        print_to_stderr(f"There are {description} in {', '.join(map(str, paths))}.")
        sys.exit(ExitCode.NO_VERDICT)
    return results
