"""Checks of searchers against their contract. They run in workers, since a searcher may hang."""

import tempfile
from pathlib import Path

import numpy as np

from vacuabench.analysis.pooling import is_duplicate_run
from vacuabench.api import run_campaign
from vacuabench.core.budget import Budget, Status
from vacuabench.core.problem import Problem
from vacuabench.core.space import Space
from vacuabench.engine.searcher import Searcher
from vacuabench.plugin_tools.check_result import CheckResult
from vacuabench.registry import components
from vacuabench.runner.job import Job
from vacuabench.runner.limits import Limits
from vacuabench.storage.record import Failure, Record
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Array, Floats
from vacuabench.utils.errors import InputError
from vacuabench.utils.grouping import group_by

_EVALUATION_COUNT = 3001
"""A prime, so that the budget ends within a batch."""
_BUILT_IN_PROBLEMS = ("adk:n=24,delta=0.01", "monad", "lines")
_SEEDS_AND_BUDGETS = (
    (1, Budget(evals=_EVALUATION_COUNT)),
    # The unreachable goal makes this a separate job from the first.
    (1, Budget(evals=_EVALUATION_COUNT, goal=_EVALUATION_COUNT + 1)),
    (2, Budget(evals=_EVALUATION_COUNT)),
)
_ADVICE_BY_CHECK = frozendict(
    runs="Correct the line above, which `run --debug` lets you inspect. Raise `vb.Skip(reason)` "
    "for a problem that the searcher does not support.",
    bounds="Keep entries from `run.space.low` to `.high`, in steps of `.step`; "
    "`run.space.nearest` does that.",
    budget="Evaluate in every iteration of the loop, and catch `Exception`, never `BaseException` "
    "or a bare `except`.",
    counting="Get values from `run.evaluate` or from walkers, not from the problem; or set "
    "`white_box = True`.",
    determinism="Take all randomness from `run.rng` or `run.random`, and keep no state from one "
    "run to the next.",
    independence="Take all randomness from `run.rng` or `run.random`, or seed your own "
    "generator with `run.seed`.",
)


class SmallNumpyProblem(Problem):
    """A numpy problem with different bounds for each entry, and many solutions."""

    space = Space(6, [-3, 0, 1, -5, 0, 2], [3, 9, 4, -1, 1, 8])

    def value(self, states: Array) -> Floats:
        return -np.abs(states.sum(axis=1) - 9.0)


def check_searchers(
    searchers: list[Searcher], worker_count: int | None, limits: Limits
) -> list[list[CheckResult]]:
    """Run each searcher on several problems, twice with one seed and once with another.

    Args:
        searchers: The searchers to check.
        worker_count: The number of worker processes, or None for one per core.
        limits: The limits of each run.

    Returns:
        The results of all checks for each searcher.
    """
    problems = [SmallNumpyProblem(), *map(components.problem, _BUILT_IN_PROBLEMS)]
    jobs_by_searcher = [_plan_jobs(searcher, problems) for searcher in searchers]
    with tempfile.TemporaryDirectory() as output_directory:
        results = run_campaign(
            [*jobs for jobs in jobs_by_searcher],
            Path(output_directory),
            worker_count=worker_count,
            limits=limits,
            check_bounds=True,
        )
        remaining_results = iter(results)
        return [_check_runs([next(remaining_results) for _ in jobs]) for jobs in jobs_by_searcher]


def _plan_jobs(searcher: Searcher, problems: list[Problem]) -> list[Job]:
    jobs = []
    for problem in problems:
        try:
            searcher.check_problem(problem)
        except InputError:
            continue
        jobs += [Job(problem, searcher, seed, budget) for seed, budget in _SEEDS_AND_BUDGETS]
    return jobs


def _check_runs(results: list[Result]) -> list[CheckResult]:
    messages: dict[str, str] = {}
    for spec, runs in group_by(results, lambda result: result.record.problem.spec).items():
        problem_label = "a small numpy problem" if spec == SmallNumpyProblem.name else spec
        for check_name, message in _find_errors(runs).items():
            messages.setdefault(check_name, f"On {problem_label}: {message}")
    if not messages and not any(result.evaluations for result in results):
        messages["runs"] = "It evaluated no state on any problem."
    return [
        CheckResult(name, messages[name], advice) if name in messages else CheckResult(name)
        for name, advice in _ADVICE_BY_CHECK.items()
    ]


def _find_errors(runs: list[Result]) -> dict[str, str]:
    """Return the error messages for the three runs on one problem, by the name of the check."""
    messages: dict[str, str] = {}
    for run in runs:
        messages |= _find_record_errors(run.record)
    if not all(run.status.is_complete for run in runs):
        return messages
    first_run, same_seed_run, other_seed_run = runs
    has_equal_keys = np.array_equal(first_run.found.keys, same_seed_run.found.keys)
    if not has_equal_keys or not np.array_equal(first_run.found.hits, same_seed_run.found.hits):
        messages["determinism"] = "two runs with the same seed found different solutions."
    if is_duplicate_run(other_seed_run, first_run) and not first_run.record.searcher.white_box:
        messages["independence"] = "two runs with different seeds are identical."
    return messages


def _find_record_errors(record: Record) -> dict[str, str]:
    messages = {}
    if record.overran or record.failure is Failure.HANG:
        messages["budget"] = record.reason
    elif record.status is Status.FAILED:
        check_name = "bounds" if record.failure is Failure.CONTRACT else "runs"
        messages[check_name] = record.reason + record.location
    if access := record.searcher.looked_inside:
        messages["counting"] = f"it {access}, which a black-box searcher must not do."
    return messages
