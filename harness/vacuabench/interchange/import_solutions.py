"""`vb.import_solutions`, which verifies another program's solutions and converts them to a run."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from vacuabench.core.budget import Budget, Status
from vacuabench.core.problem import Problem
from vacuabench.engine.searcher import Searcher
from vacuabench.engine.state_lists import create_solutions
from vacuabench.interchange.candidates import Rejection
from vacuabench.interchange.read_solutions import read_verified_states
from vacuabench.registry import components
from vacuabench.runner.job import Job, JobOrigin
from vacuabench.storage.record import SearcherRecord
from vacuabench.storage.result import Result
from vacuabench.storage.run_file import Contents
from vacuabench.utils.arrays import States
from vacuabench.utils.digests import compute_digest
from vacuabench.utils.errors import InputError

_UNLIMITED_STORAGE_MB = 1e9


class ImportResult(NamedTuple):
    """The run that contains a file's solutions, and the file's rejected entries."""

    result: Result
    rejected: list[Rejection]


def import_solutions(
    path: str | Path, problem: str | Problem, name: str, *, layout: str | None = None, seed: int = 0
) -> ImportResult:
    """Verify another program's solutions, and make a run of those that pass. Nothing is stored.

    Args:
        path: A file in any of the formats that docs/file-formats.md lists.
        problem: A spec or a problem.
        name: The program's name in reports. Files with one name count as runs of one searcher.
        layout: "rows" or "columns": which are the line bundles, if the shape is ambiguous.
        seed: A label for one of several runs of the program.

    Returns:
        The `result`, and the `rejected` entries, each with its position (`where`) and its `cause`.

    Raises:
        InputError: If the file cannot be read or is ambiguous, or an argument is invalid.
    """
    if not name.strip():
        raise InputError(f"name must not be blank, got {name!r}.")
    if layout not in (None, "rows", "columns"):
        raise InputError(f"layout must be 'rows' or 'columns', got {layout!r}.")
    problem = components.problem(problem)
    states, rejections = read_verified_states(Path(path), problem, layout)
    return ImportResult(_create_result(problem, states, name, seed), rejections)


def _create_result(problem: Problem, states: States, name: str, seed: int) -> Result:
    found = create_solutions(problem, states)
    content_key = compute_digest(name, hashlib.sha256(states).hexdigest())
    job = Job(
        problem,
        Searcher(),
        seed,
        Budget(storage_mb=_UNLIMITED_STORAGE_MB),
        JobOrigin.IMPORT,
        content_key,
    )
    record = job.create_record(Status.IMPORTED, solutions=len(found), classes=len(found.class_keys))
    searcher = SearcherRecord(name=name, spec=name, parameters={}, version="imported")
    return Result(record.model_copy(update={"searcher": searcher}), Contents(found, {}), problem)
