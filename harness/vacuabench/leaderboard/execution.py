"""Execution of a leaderboard's jobs as one campaign, after an estimate of its duration."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from vacuabench.api import census, run_campaign
from vacuabench.formats.numbers import format_approximate_duration, format_count
from vacuabench.leaderboard.duration_estimate import estimate_duration
from vacuabench.measures.overview.run_table import describe_run_outcomes
from vacuabench.registry.standard import read_recorded_censuses
from vacuabench.rendering.notices import print_to_stderr
from vacuabench.runner.campaign import Campaign
from vacuabench.runner.job import Job
from vacuabench.storage.result import Result
from vacuabench.storage.score_files import RunSummary
from vacuabench.utils.resources import count_available_cores


def run_jobs(
    jobs: Sequence[Job],
    recorded_runs: Iterable[RunSummary],
    output_directory: Path,
    worker_count: int | None = None,
    resume: bool = False,
) -> dict[str, Result]:
    """Announce the duration of jobs, run them, and report their failures.

    Args:
        jobs: The jobs. Those that several leaderboards share are run once.
        recorded_runs: Earlier runs, whose times are used to estimate the duration.
        output_directory: The directory in which the runs are stored.
        worker_count: The number of jobs that run at a time. By default, one for each core.
        resume: Whether stored runs of user code are reused.

    Returns:
        The result of each job, by the job's identity.
    """
    if not jobs:
        return {}
    unique_jobs = {job.identity: job for job in jobs}
    pending_jobs = Campaign(
        list(unique_jobs.values()), output_directory, resume=resume
    ).pending_jobs
    _compute_censuses(pending_jobs)
    if pending_jobs:
        core_count = min(worker_count or count_available_cores(), len(pending_jobs))
        seconds = estimate_duration(pending_jobs, recorded_runs, core_count)
        print_to_stderr(
            f"{format_count(len(pending_jobs), 'run')} will take about "
            f"{format_approximate_duration(seconds)} on {format_count(core_count, 'core')}, or "
            "less if they reach their goals."
        )
    results = run_campaign(
        list(unique_jobs.values()), output_directory, resume=resume, worker_count=worker_count
    )
    notable_records = [
        result.record
        for result in results
        if result.record.searcher.looked_inside or not result.status.is_complete
    ]
    for note in describe_run_outcomes(notable_records):
        print_to_stderr(note.text)
    return dict(zip(unique_jobs, results, strict=True))


def _compute_censuses(jobs: Sequence[Job]) -> None:
    """Compute the censuses for white-box jobs first, so that scores do not depend on the cache."""
    problems = {job.problem.spec: job.problem for job in jobs if job.searcher.white_box}
    for spec in problems.keys() & read_recorded_censuses().keys():
        census(problems[spec])
