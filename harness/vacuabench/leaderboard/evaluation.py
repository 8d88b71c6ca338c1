"""Running searchers on leaderboards, and ranking them among the entries."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vacuabench.engine.searcher import Searcher
from vacuabench.formats.numbers import format_list
from vacuabench.leaderboard.definition import Leaderboard
from vacuabench.leaderboard.entries import create_searcher
from vacuabench.leaderboard.results import LeaderboardResults
from vacuabench.leaderboard.tracks import MIN_EVALUATIONS, get_track_unit
from vacuabench.rendering.notices import print_to_stderr
from vacuabench.runner.job import Job
from vacuabench.storage.score_files import RunSummary
from vacuabench.utils.errors import InputError
lazy from vacuabench.leaderboard.execution import run_jobs
lazy from vacuabench.leaderboard.publishing import check_publishable, publish_results


@dataclass(frozen=True)
class EvaluationRequest:
    """What to run on leaderboards, and at which budget to rank."""

    searchers: Sequence[Searcher] = ()
    """The searchers to run. Each replaces any entry with the same spec."""
    max_evaluations: int | None = None
    """A smaller budget for all entries. There is then no seconds track."""
    seed_count: int | None = None
    """A smaller number of seeds for all entries."""
    rerun: bool = False
    """Whether the seconds track of every entry is run on this machine."""
    update: bool = False
    """Whether the leaderboards' files are rewritten. Without `searchers`, all entries are run."""
    resume: bool = False
    """Whether stored runs of user code are reused."""
    output_directory: Path = Path("runs")
    worker_count: int | None = None

    @property
    def specs(self) -> set[str]:
        """The specs of `searchers`."""
        return {searcher.spec for searcher in self.searchers}


class Evaluation(NamedTuple):
    """The rankings of each leaderboard, which include the new runs."""

    results: list[LeaderboardResults]
    failed_runs: list[RunSummary]


def evaluate_searchers(
    leaderboards: Sequence[Leaderboard], request: EvaluationRequest
) -> Evaluation:
    """Run what a request asks for, and rank the new runs among the recorded ones.

    Raises:
        InputError: If the request does not fit the leaderboards.
    """
    check_limits(leaderboards, request.max_evaluations, request.seed_count)
    plans = [_plan_jobs(leaderboard, request) for leaderboard in leaderboards]
    jobs = [job for plan in plans for job in plan]
    if unplanned_specs := request.specs - {job.searcher.spec for job in jobs}:
        raise InputError(
            f"{min(unplanned_specs)} is white-box, so it is ranked by seconds alone. Leave out "
            "--evals."
        )
    recorded_runs = [run for leaderboard in leaderboards for run in leaderboard.recorded_runs]
    if request.update:
        check_publishable(leaderboards, request.searchers)
    elif specs := sorted(request.specs & {run.searcher for run in recorded_runs}):
        print_to_stderr(f"The new runs of {format_list(specs)} replace the entry of that name.")
    # A requested searcher's code may have changed, so its recorded times are not used.
    timed_runs = [run for run in recorded_runs if run.searcher not in request.specs]
    results_by_job = {}
    if jobs:
        results_by_job = run_jobs(
            jobs, timed_runs, request.output_directory, request.worker_count, request.resume
        )
    evaluation = Evaluation([], [])
    for leaderboard, plan in zip(leaderboards, plans, strict=True):
        new_runs = [leaderboard.summarize_run(results_by_job[job.identity]) for job in plan]
        runs = _select_retained_runs(leaderboard, new_runs, request) + new_runs
        evaluation.results.append(LeaderboardResults(leaderboard, runs, request.max_evaluations))
        evaluation.failed_runs.extend(run for run in new_runs if not run.status.is_complete)
    if request.update and evaluation.failed_runs:
        print_to_stderr("A run failed, so no file of the leaderboards has been changed.")
    elif request.update:
        publish_results(evaluation.results)
    return evaluation


def check_limits(
    leaderboards: Sequence[Leaderboard], max_evaluations: int | None, seed_count: int | None
) -> None:
    """Raise `InputError` unless the recorded runs can be rescored with these limits."""
    largest_budget = max(leaderboard.max_evaluations for leaderboard in leaderboards)
    if max_evaluations is not None and not MIN_EVALUATIONS <= max_evaluations <= largest_budget:
        raise InputError(
            f"evals must be from {MIN_EVALUATIONS:,} to {largest_budget:,}, the budget of the "
            f"entries, got {max_evaluations:,}."
        )
    max_seed_count = min(leaderboard.seed_count for leaderboard in leaderboards)
    if seed_count is not None and seed_count not in range(1, max_seed_count + 1):
        raise InputError(
            f"seeds must be at least 1 and at most {max_seed_count}, the number that the entries "
            f"have, got {seed_count!r}."
        )


def _plan_jobs(leaderboard: Leaderboard, request: EvaluationRequest) -> list[Job]:
    searchers = list(request.searchers)
    if request.update and not searchers:
        specs = [*(leaderboard.suite.searchers or ()), *leaderboard.entry_specs]
        searchers = list(
            {searcher.spec: searcher for searcher in map(create_searcher, specs)}.values()
        )
    seed_count = request.seed_count
    jobs = leaderboard.plan_jobs(searchers, "evaluations", request.max_evaluations, seed_count)
    if request.max_evaluations:
        return jobs
    if request.rerun:
        other_specs = [spec for spec in leaderboard.entry_specs if spec not in request.specs]
        searchers += _create_available_searchers(other_specs)
    return jobs + leaderboard.plan_jobs(searchers, "seconds", seeds=seed_count)


def _create_available_searchers(specs: Sequence[str]) -> list[Searcher]:
    searchers = []
    for spec in specs:
        try:
            searchers.append(create_searcher(spec))
        except InputError as error:
            print_to_stderr(f"{spec} is not run again. {error}")
    return searchers


def _select_retained_runs(
    leaderboard: Leaderboard, new_runs: Sequence[RunSummary], request: EvaluationRequest
) -> list[RunSummary]:
    """Return the recorded runs that are within the requested seeds, and are not replaced."""
    replaced_tracks = {(run.searcher, get_track_unit(run.budget)) for run in new_runs}
    requested_specs = request.specs
    return [
        run
        for run in leaderboard.recorded_runs
        if run.searcher not in requested_specs
        and (run.searcher, get_track_unit(run.budget)) not in replaced_tracks
        and run.seed < (request.seed_count or leaderboard.seed_count)
    ]
