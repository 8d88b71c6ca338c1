"""An estimate of the wall-clock time of a leaderboard's jobs, from recorded runs and trials."""

import math
import statistics
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vacuabench.core.budget import Budget, Status
from vacuabench.runner.campaign import Campaign
from vacuabench.runner.job import Job
from vacuabench.storage.record import Failure, Record
from vacuabench.storage.score_files import RunSummary
from vacuabench.utils.grouping import group_by

type _CaseKey = tuple[str, str, Budget]

_TRIAL_SECONDS = 0.1
_DISPATCH_SECONDS = 0.03
"""The time that it takes to pass a job to a worker and to store its run."""
_MIN_SECONDS_FOR_SECOND_TRIAL = 10


def estimate_duration(
    jobs: Sequence[Job], recorded_runs: Iterable[RunSummary], worker_count: int
) -> float:
    """Estimate the seconds that jobs take if none of them reaches its goal early.

    Args:
        jobs: The jobs.
        recorded_runs: Earlier runs. A job is assumed to take as long as the runs with its problem,
            searcher and budget. The speed of any other job is measured in a short trial.
        worker_count: The number of jobs that run at a time.
    """
    recorded_by_case = group_by(recorded_runs, lambda run: (run.problem, run.searcher, run.budget))
    jobs_by_case = group_by(jobs, lambda job: (job.problem.spec, job.searcher.spec, job.budget))
    seconds_by_case = {}
    trial_jobs = {}
    for key, (job, *_) in jobs_by_case.items():
        if key in recorded_by_case:
            seconds_by_case[key] = statistics.mean(run.seconds for run in recorded_by_case[key])
        elif job.budget.evals:
            trial_jobs[key] = job
        else:
            seconds_by_case[key] = job.budget.seconds or 0

    def sum_durations() -> float:
        durations = [
            seconds_by_case[key] + _DISPATCH_SECONDS
            for key, case_jobs in jobs_by_case.items()
            for _ in case_jobs
        ]
        return max([sum(durations) / worker_count, *durations])

    start_time = time.perf_counter()
    trials = _run_trials(trial_jobs, dict.fromkeys(trial_jobs, _TRIAL_SECONDS), worker_count)
    # Starting the workers takes about as long for the jobs as it did for the trials.
    search_seconds = sum(trial.seconds + trial.compile_seconds for trial in trials.values())
    startup_seconds = max(0, time.perf_counter() - start_time - search_seconds / worker_count)
    for key, trial in trials.items():
        seconds_by_case[key] = _extrapolate_seconds(trial_jobs[key].budget, trial)
    if sum_durations() > _MIN_SECONDS_FOR_SECOND_TRIAL:
        # A searcher's set-up can dominate the first trial. A longer trial gives the marginal cost.
        limits = {
            key: 2 * trial.seconds + _TRIAL_SECONDS
            for key, trial in trials.items()
            if _is_timed_out(trial)
        }
        for key, trial in _run_trials(trial_jobs, limits, worker_count).items():
            seconds_by_case[key] = _extrapolate_seconds(trial_jobs[key].budget, trial, trials[key])
    return startup_seconds + sum_durations()


def _run_trials(
    jobs: Mapping[_CaseKey, Job], time_limits: Mapping[_CaseKey, float], worker_count: int
) -> dict[_CaseKey, Record]:
    """Run the job of each case in `time_limits` for that many seconds."""
    if not time_limits:
        return {}
    trial_jobs = [
        replace(jobs[key], budget=replace(jobs[key].budget, seconds=seconds))
        for key, seconds in time_limits.items()
    ]
    with tempfile.TemporaryDirectory() as directory:
        results = Campaign(trial_jobs, Path(directory)).run(worker_count)
        return {key: run.record for key, run in zip(time_limits, results, strict=True)}


def _is_timed_out(trial: Record) -> bool:
    # A trial counts as hung if one evaluation takes far longer than its time limit.
    return trial.status is Status.SECONDS or trial.failure is Failure.HANG


def _extrapolate_seconds(
    budget: Budget, trial: Record, shorter_trial: Record | None = None
) -> float:
    """Return the time for the whole `budget`, at the speed since `shorter_trial` if it is given."""
    if not _is_timed_out(trial):
        return trial.seconds
    seconds_per_evaluation = trial.seconds / max(trial.evaluations, 1)
    if shorter_trial and trial.evaluations > shorter_trial.evaluations:
        marginal_cost = (trial.seconds - shorter_trial.seconds) / (
            trial.evaluations - shorter_trial.evaluations
        )
        seconds_per_evaluation = min(seconds_per_evaluation, max(marginal_cost, 0))
    remaining_evaluations = (budget.evals or 0) - trial.evaluations
    seconds = trial.seconds + seconds_per_evaluation * remaining_evaluations
    return min(seconds, budget.seconds or math.inf)
