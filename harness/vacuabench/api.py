"""The public functions that compose several layers, each of which is imported on first use."""

import contextlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

lazy import pandas as pd

from vacuabench.utils.errors import InputError
lazy from vacuabench.analysis.pipeline import analyse_results
lazy from vacuabench.core.budget import DEFAULT_IDLE_TIMEOUT
lazy from vacuabench.core.problem import Problem
lazy from vacuabench.formats.numbers import format_integer
lazy from vacuabench.formats.spec import parse_integer
lazy from vacuabench.ground_truth.census import Census, ProgressCallback
lazy from vacuabench.ground_truth.count_estimate import CountEstimate
lazy from vacuabench.ground_truth.estimator import MIN_EVALUATIONS, EstimateSettings
lazy from vacuabench.ground_truth.reuse import ReusePolicy
lazy from vacuabench.interchange.export_runs import build_run_rows
lazy from vacuabench.measures.overview.report_sections import build_report_sections
lazy from vacuabench.registry.components import problem as create_problem
lazy from vacuabench.rendering.notices import print_to_stderr
lazy from vacuabench.rendering.progress import ProgressDisplay
lazy from vacuabench.rendering.report import Report
lazy from vacuabench.runner.campaign import Campaign
lazy from vacuabench.runner.in_process import run_in_process
lazy from vacuabench.runner.job import Job
lazy from vacuabench.runner.limits import Limits
lazy from vacuabench.runner.plan import check_pairs, plan_jobs, select_shard
lazy from vacuabench.runner.progress import CampaignProgress
lazy from vacuabench.runner.suite import Suite
lazy from vacuabench.storage.result import Result
lazy from vacuabench.storage.revisions import mark_superseded_runs
lazy from vacuabench.storage.selection import (
    filter_readable,
    select_by_problem,
    select_by_searchers,
)
lazy from vacuabench.storage.store import load

type RunSources = Result | str | Path | Iterable[Result | str | Path]


def run_suite(
    suite: str | Path | None = None,
    *,
    out: str | Path = "runs",
    resume: bool = False,
    shard: str = "0/1",
    jobs: int | None = None,
    scheduler: str | None = None,
    memory_mb: float | None = None,
    patience: float | None = None,
    debug: bool = False,
    **settings: Any,
) -> list[Result]:
    """Run a campaign in worker processes, and show its progress in a terminal or a notebook.

    Stored runs of built-in searchers on built-in problems are reused. Runs of your own code are
    executed again unless `resume` is set.

    Args:
        suite: A TOML file, or the name of a standard suite.
        out: The directory in which runs are stored.
        resume: Whether to reuse the stored runs of your own code too.
        shard: "I/N" runs only part I of N disjoint parts of the campaign, counted from 0.
        jobs: The number of runs at a time. By default, one for each available core.
        scheduler: The address of a dask scheduler to run on.
        memory_mb: The memory limit per run. By default, the available memory divided among runs.
        patience: The idle timeout. A run that evaluates nothing for this many seconds fails.
        debug: Whether to run in this process with bounds checks, and store nothing. An exception
            in a plugin is then raised here.
        **settings: Overrides for the keys of a suite file: `problems`, `searchers`, `sweep`,
            `seeds`, `instances`, `evals`, `seconds`, `goal` and `storage_mb`. Problems and
            searchers may be specs, classes or instances.

    Returns:
        A result for each run of the plan. One that failed has the status `failed`.

    Raises:
        InputError: If the plan is not valid, before anything runs.

    Example:
        ```python
        results = vb.run_suite(problems="monad", searchers=["ga", Mine], seeds=5, evals=1e6)
        ```
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, got {jobs}.")
    limits = Limits(memory_mb, DEFAULT_IDLE_TIMEOUT if patience is None else patience)
    planned_jobs = plan_suite(suite, settings, shard)
    if debug:
        check_pairs(planned_jobs)
        return [run_in_process(job, None, check_bounds=True) for job in planned_jobs]
    return run_campaign(
        planned_jobs,
        Path(out),
        resume=resume,
        worker_count=jobs,
        limits=limits,
        scheduler=scheduler,
    )


def plan_suite(suite: str | Path | None, settings: dict[str, Any], shard: str) -> list[Job]:
    """Return the jobs that `run_suite` would execute with these arguments."""
    resolved_suite = Suite.find(suite).with_overrides(settings)
    planned_jobs = select_shard(plan_jobs(resolved_suite), shard)
    if notice := resolved_suite.closing_notice:
        print_to_stderr(notice)
    return planned_jobs


def run_campaign(
    jobs: list[Job],
    output_directory: Path,
    *,
    resume: bool = False,
    worker_count: int | None = None,
    limits: Limits | None = None,
    scheduler: str | None = None,
    check_bounds: bool = False,
) -> list[Result]:
    """Execute the jobs that have no reusable run, with progress bars and notices.

    The arguments are those of `Campaign` and of `Campaign.run`.

    Returns:
        A result for each job, in the order of `jobs`.
    """
    campaign = Campaign(jobs, output_directory, resume)
    for notice in campaign.list_reuse_notices():
        print_to_stderr(notice)
    with ProgressDisplay() as display:
        progress = CampaignProgress(display, announces_compilation=display.is_visible)
        return campaign.run(worker_count, limits, scheduler, progress, check_bounds)


def census(
    problem: str | Problem | type[Problem],
    *,
    fresh: bool = False,
    resume: bool = False,
    progress: ProgressCallback | None = None,
) -> Census:
    """List every class of solutions of a problem, on all cores.

    For a built-in problem the result is cached, and an interrupted census resumes. For your own
    code it is computed every time, unless `resume` is true. It shows its progress in a terminal or
    a notebook.

    Args:
        problem: A spec, a class or a problem.
        fresh: Whether to compute it even if it is cached.
        resume: Whether to reuse a stored or interrupted census of your own code.
        progress: Replaces the display. It is called with the completed fraction and the number of
            classes found so far.

    Returns:
        The census.

    Raises:
        InputError: If the census would exceed the problem's size limit.
        ContractError: If the problem breaks the rules of its interface.

    Example:
        ```python
        assert vb.census("monad").classes == 693
        ```
    """
    instance = create_problem(problem)
    title = f"census of {instance.spec}"
    with _track_progress(title, "classes", progress) as (notify, report_progress):
        return ReusePolicy(fresh, resume, notify).get_census(instance, report_progress)


def estimate_counts(
    problem: str | Problem | type[Problem],
    *,
    evals: float | None = None,
    seed: int = 0,
    fresh: bool = False,
    resume: bool = False,
    progress: ProgressCallback | None = None,
) -> CountEstimate:
    """Estimate the numbers of a problem's classes and solutions, by population annealing.

    It runs on all cores, and is cached and resumed as `census` is. Reports use the stored result.

    Args:
        problem: A spec, a class or a problem.
        evals: The evaluations to spend, at least 10,000. By default it stops at ±3%, or with a
            wider interval where that would take more than a few seconds.
        seed: The seed of all randomness.
        fresh: Whether to compute it even if it is cached.
        resume: Whether to reuse a stored or interrupted estimate of your own code.
        progress: Replaces the display. It is called with the completed fraction of the current
            round and the number of evaluations so far.

    Returns:
        The estimate, whose `classes` and `states` each have `value`, `low` and `high`. If the
        replicas disagree there is only `low`, and if none finds a solution all three are None.

    Raises:
        InputError: If `evals` or `seed` is not valid, if only the problem's classes matter, or if
            its states have over 100,000 entries.
        ContractError: If the problem breaks the rules of its interface.

    Example:
        ```python
        classes = vb.estimate_counts("adk:n=32,delta=1e-3").classes
        assert classes.low < 24_475_278 < classes.high
        ```
    """
    settings = EstimateSettings(
        evals=None if evals is None else _require_integer("evals", evals, MIN_EVALUATIONS),
        seed=_require_integer("seed", seed, 0),
    )
    instance = create_problem(problem)
    title = f"estimate for {instance.spec}"
    with _track_progress(title, "evaluations", progress) as (notify, report_progress):
        return ReusePolicy(fresh, resume, notify).get_estimate(instance, settings, report_progress)


def _require_integer(name: str, value: object, min_value: int) -> int:
    number = parse_integer(str(value))
    if number is None or number < min_value:
        raise InputError(f"{name} must be an integer of at least {min_value:,}, got {value!r}.")
    return number


@contextlib.contextmanager
def _track_progress(
    title: str, unit: str, progress: ProgressCallback | None
) -> Iterator[tuple[Callable[[str], None], ProgressCallback]]:
    """Yield a function for notices and one for progress. `progress` replaces the display."""
    if progress:
        yield (lambda _: None), progress
        return
    with ProgressDisplay() as display:

        def update_display(fraction: float, count: int) -> None:
            display.update("all", title, fraction, f"{format_integer(count)} {unit}")

        yield display.print_once, update_display


def frame(results: RunSources) -> pd.DataFrame:
    """Return a table with a row for each run, and a column for each count and each parameter.

    Args:
        results: Results, or the directories that hold them.

    Example:
        ```python
        vb.frame(results).groupby("searcher").classes.median()
        ```
    """
    return pd.DataFrame(build_run_rows(_collect_results(results)))


def report(
    results: RunSources,
    *,
    only: Any = (),
    target: int | None = None,
    searchers: str | Iterable[str] | Mapping[str, str] = (),
    problem: Any = None,
    known_solutions: Any = None,
) -> Report:
    """Apply the measures to some runs.

    Args:
        results: Results, or the directories that hold them.
        only: The measures, as names, classes or instances. By default, all that are installed.
        target: The number of classes to rank by. By default, the runs' goal or a count that most
            of them reach.
        searchers: The names or specs of the searchers to show, in order. A mapping gives each a
            label as well.
        problem: Keeps only the runs on this problem, and supplies it if it is not installed.
        known_solutions: Solutions to measure recall against: states as rows, or the path of
            any file that `import` reads. The runs must then be on one problem.

    Returns:
        A report, which shows itself in a terminal or a notebook.

    Raises:
        InputError: If no run is left, if a searcher or a measure is unknown, or if
            `known_solutions` cannot be used.

    Example:
        ```python
        report = vb.report(results, searchers={"tabu": "Ours", "metropolis": "Metropolis"})
        report.save("tables.tex")
        report.save_figures("figures")
        ```
    """
    runs, error_messages = filter_readable(
        select_by_searchers(select_by_problem(_collect_results(results), problem), searchers)
    )
    for message in error_messages:
        warnings.warn(message, stacklevel=2)
    if not runs:
        raise InputError("There are no runs to report on.")
    if target is not None and target < 1:
        raise InputError(f"target must be at least 1, got {target}.")
    analysis = analyse_results(
        runs,
        list(only) if isinstance(only, list | tuple | set) else [only],
        target,
        known_solutions,
    )
    return Report(build_report_sections(analysis), analysis.to_json_data())


def _collect_results(sources: RunSources) -> list[Result]:
    if isinstance(sources, str) or not isinstance(sources, Iterable):
        sources = [sources]
    results = []
    paths = []
    for source in sources:
        if isinstance(source, Result):
            results.append(source)
        elif isinstance(source, str | Path):
            paths.append(source)
        else:
            raise InputError(
                f"results must hold results or directories of runs, got a {type(source).__name__}."
            )
    return mark_superseded_runs(results + load(*paths))
