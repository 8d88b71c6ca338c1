"""Directories of run files. Files are only ever added, so directories merge by copying."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vacuabench.formats.spec_values import get_spec_sort_key
from vacuabench.storage.labels import Labels
from vacuabench.storage.result import Result
from vacuabench.storage.revisions import mark_superseded_runs
from vacuabench.storage.run_file import read_contents, read_record
from vacuabench.storage.run_paths import get_final_path
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import (
    CHECKPOINT_SUFFIX,
    OUTPUT_DIRECTORY_SUFFIX,
    RUN_SUFFIX,
    get_rereadable_path,
    list_files_recursively,
)
from vacuabench.utils.grouping import group_by


class LoadedRuns(NamedTuple):
    """The runs that could be opened, and a message for each file or directory that could not."""

    results: list[Result]
    error_messages: list[str]


def list_run_files(path: Path) -> tuple[list[Path], list[str]]:
    """List `path` if it is a file, or else its run files and the checkpoints of killed runs.

    Returns:
        The files, and a message for each unreadable subdirectory and each broken link.

    Raises:
        InputError: If `path` does not exist.
    """
    if not path.exists():
        raise InputError(f"There is no file or directory {path}.")
    if not path.is_dir():
        return [get_rereadable_path(path)], []
    error_messages: list[str] = []
    run_files = []
    for file in list_files_recursively(path, error_messages.append, OUTPUT_DIRECTORY_SUFFIX):
        final_path = get_final_path(file)
        is_run = final_path.name.endswith(RUN_SUFFIX) and not final_path.name.startswith(".")
        if is_run and (file is final_path or not final_path.exists()):
            run_files.append(file)
    return run_files, error_messages


def read_run(path: Path) -> Result:
    """Open one run file or checkpoint. Raises `InputError` if it is damaged."""
    record, contents = read_record(path)
    if not contents and path.name.endswith(CHECKPOINT_SUFFIX):  # its run may delete it soon
        contents = read_contents(path)
    return Result(record, contents, path=path)


def read_runs(paths: Iterable[Path]) -> LoadedRuns:
    """Open each file, and report those that are damaged."""
    loaded_runs = LoadedRuns([], [])
    for path in paths:
        try:
            loaded_runs.results.append(read_run(path))
        except InputError as error:
            if path.exists() or not path.name.endswith(CHECKPOINT_SUFFIX):
                loaded_runs.error_messages.append(str(error))
    return loaded_runs


def select_current_attempts(results: list[Result]) -> list[Result]:
    """Return one attempt for each run and version: the newest complete one, or else the longest."""
    results = mark_superseded_runs(results)
    labels = Labels(result.record for result in results)

    def get_run_key(result: Result) -> tuple[str, ...]:
        record = result.record
        return record.identity, *map(labels.get_version, (record.problem, record.searcher))

    selected_attempts = [
        max(attempts, key=_rank_attempt) for attempts in group_by(results, get_run_key).values()
    ]
    # An attempt that ended early may lack observations, and would then count as another version.
    completion_times: dict[str, str] = {}
    for result in sorted(selected_attempts, key=_rank_attempt):
        if result.status.is_complete:
            completion_times[result.record.identity] = result.record.started
    current_attempts = (
        result
        for result in selected_attempts
        if result.status.is_complete
        or result.record.started > completion_times.get(result.record.identity, "")
    )
    return sorted(current_attempts, key=_get_sort_key)


def load_runs(paths: Iterable[str | Path]) -> LoadedRuns:
    """Open the current attempts of the runs in these files and directories."""
    run_files: list[Path] = []
    listing_errors: list[str] = []
    for path in paths:
        files, error_messages = list_run_files(Path(path))
        run_files += files
        listing_errors += error_messages
    results, read_errors = read_runs(run_files)
    return LoadedRuns(select_current_attempts(results), listing_errors + read_errors)


def load(*paths: str | Path) -> list[Result]:
    """Open stored runs. A damaged file or an unreadable directory gives a warning that names it.

    Args:
        *paths: Run files, or directories with run files at any depth.

    Returns:
        The newest complete attempt of each run and version, ordered by problem, searcher and seed.

    Raises:
        InputError: If a path does not exist.
    """
    loaded_runs = load_runs(paths)
    for message in loaded_runs.error_messages:
        warnings.warn(message, stacklevel=2)
    return loaded_runs.results


def _rank_attempt(result: Result) -> tuple[bool, int, str]:
    # Complete attempts are ranked by start time alone, since selecting by outcome would bias times.
    is_complete = result.status.is_complete
    return is_complete, 0 if is_complete else result.evaluations, result.record.started


def _get_sort_key(result: Result) -> tuple[object, ...]:
    record = result.record
    problem = record.problem
    return (
        problem.name,
        problem.size,
        get_spec_sort_key(problem.spec),
        get_spec_sort_key(record.searcher.spec),
        record.seed,
        record.started,
    )
