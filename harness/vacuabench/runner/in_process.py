"""`vb.run`: one search, in the calling process."""

import sys
from contextlib import nullcontext
from pathlib import Path

from vacuabench.core.budget import DEFAULT_STORAGE_MB, Budget
from vacuabench.core.problem import Problem
from vacuabench.engine.searcher import Searcher
from vacuabench.jit.kernel import enable_bounds_checks
from vacuabench.registry import components
from vacuabench.registry.plugin_files import share_imports
from vacuabench.runner.job import Job
from vacuabench.runner.plan import check_pairs
from vacuabench.runner.signals import interrupt_on_sigterm
from vacuabench.storage.result import Result
from vacuabench.storage.run_file import write_run
from vacuabench.storage.run_paths import create_run_path
from vacuabench.utils.files import require_writable
lazy from vacuabench.runner.session import Session


def run(
    problem: str | Problem | type[Problem],
    searcher: str | Searcher | type[Searcher],
    *,
    seed: int = 0,
    evals: float | None = None,
    seconds: float | None = None,
    goal: float | None = None,
    storage_mb: float = DEFAULT_STORAGE_MB,
    out: str | Path | None = None,
    debug: bool = False,
) -> Result:
    """Run one search in this process, until it reaches the first of its limits.

    During the run, the global generators of `random`, numpy and torch are seeded, and thread pools
    have one thread. Both are restored afterwards. An exception in the searcher is raised here, with
    what was found until then as its `result` attribute.

    Args:
        problem: A spec, a class or a problem.
        searcher: A spec, a class or a searcher.
        seed: The seed of all randomness in the search.
        evals: A limit on evaluations.
        seconds: A limit on search time. With neither this nor `evals`, 60 s applies.
        goal: A number of classes at which to stop.
        storage_mb: A limit on the size of the recorded solutions.
        out: A directory in which to store the run.
        debug: Whether kernels check each index, so that a bad one raises `IndexError`.

    Returns:
        The verified result.

    Raises:
        InputError: If a spec or a limit is not valid.
        ContractError: If the searcher or the problem breaks the rules of its interface.

    Example:
        ```python
        result = vb.run("monad", "tempering", goal=100, seconds=10)
        print(result.classes, result.evaluations)
        ```
    """
    budget = Budget(evals, seconds, goal, storage_mb)  # type: ignore[arg-type]
    with share_imports():
        job = Job(components.problem(problem), components.searcher(searcher), seed, budget.closed())
    check_pairs([job])
    if budget.is_open:
        print(budget.closing_notice, file=sys.stderr)
    return run_in_process(job, None if out is None else Path(out), debug)


def run_in_process(job: Job, output_directory: Path | None, check_bounds: bool) -> Result:
    """Execute `job` in this process, store it in any `output_directory`, and re-raise its error."""
    for version in job.versions:
        version.update_version_if_source_changed()
    run_path = None
    if output_directory:
        require_writable(output_directory)
        names = job.problem.name, job.searcher.name
        run_path = create_run_path(output_directory, *names, job.seed, job.identity)
    with (
        interrupt_on_sigterm() if run_path else nullcontext(),
        enable_bounds_checks(check_bounds),
        job.problem_version.ignore_changes_to_globals(),
        job.searcher_version.ignore_changes_to_globals(),
    ):
        session = Session(job, run_path=run_path)
        result = session.search()
        if run_path:
            write_run(result.record, result.contents, run_path)
            result = Result(result.record, result.contents, job.problem, run_path)
        if session.error:
            session.error.result = result  # type: ignore[attr-defined]
            raise session.error
    return result
