"""The replay of one entry from its seeds, and its comparison with the recorded runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from vacuabench.core.budget import Status
from vacuabench.engine.searcher import Searcher
from vacuabench.formats.numbers import format_count
from vacuabench.leaderboard.definition import Leaderboard
from vacuabench.leaderboard.tracks import Track, get_track_unit
from vacuabench.registry.versions import find_sources
from vacuabench.runner.job import Job
from vacuabench.statistics.checkpoints import SCORE_CHECKPOINT_COUNT
from vacuabench.statistics.estimates import compute_t_critical_value
from vacuabench.statistics.pairwise import MIN_RUN_COUNT
from vacuabench.storage.score_files import RunSummary
from vacuabench.utils.grouping import group_by

_FALSE_REJECTION_RATE = 0.001
"""The probability, per leaderboard, of rejecting a valid entry that does not replay exactly."""
_MIN_SCORE_DEVIATION = 0.005
"""A floor on the standard deviation, since runs that all score 0 do not rule out a rare success."""
_COMPARED_BUDGETS = (None, 10**5, 10**4)
"""An inexact replay is also compared at smaller budgets, since `--evals` rescores it there."""
_DISTANCE_TOLERANCE = 1e-5
_REPLAYED_FIELDS = {
    "digest",
    "classes",
    "evaluations",
    "progress",
    "target_evaluations",
    "counts",
    "separated_counts",
    "best_values",
    "first_evaluations",
}


class VerificationResult(NamedTuple):
    """Whether the replay confirms an entry, and a sentence that gives the evidence."""

    is_verified: bool
    message: str


class _RunPair(NamedTuple):
    recorded: RunSummary
    replayed: RunSummary


@dataclass(frozen=True)
class EntryReplay:
    """The recorded runs of one entry, and the job that replays each."""

    leaderboard: Leaderboard
    searcher: Searcher
    recorded_runs: list[RunSummary]
    jobs: list[Job]
    is_complete: bool
    """Whether the entry has exactly the required runs, each complete and self-consistent."""

    @classmethod
    def plan(
        cls, leaderboard: Leaderboard, searcher: Searcher, seed_count: int | None = None
    ) -> Self:
        """Plan the replay of an entry, or of its first `seed_count` seeds."""
        required_jobs = {
            (job.problem.spec, job.seed, job.budget): job
            for unit in leaderboard.list_track_units(searcher)
            for job in leaderboard.plan_jobs([searcher], unit)
        }
        runs = [run for run in leaderboard.recorded_runs if run.searcher == searcher.spec]
        runs_by_key = {(run.problem, run.seed, run.budget): run for run in runs}
        has_required_runs = runs_by_key.keys() == required_jobs.keys()
        is_complete = (
            has_required_runs and len(runs) == len(required_jobs) and all(map(_is_consistent, runs))
        )
        selected_runs = {
            key: run
            for key, run in runs_by_key.items()
            if key in required_jobs
            and run.seed < (seed_count or leaderboard.seed_count)
            and (run.evaluations or run.status is not Status.SECONDS)
        }
        jobs = [_create_replay_job(required_jobs[key], run) for key, run in selected_runs.items()]
        return cls(leaderboard, searcher, list(selected_runs.values()), jobs, is_complete)

    def verify(self, replayed_runs: Sequence[RunSummary]) -> VerificationResult:
        """Compare the runs of `jobs`, in their order, with the recorded runs."""
        if not self.is_complete:
            return VerificationResult(
                False, "it lacks a case or a seed, or has a run that does not fit the leaderboard."
            )
        pairs = [_RunPair(*runs) for runs in zip(self.recorded_runs, replayed_runs, strict=True)]
        for recorded, replayed in pairs:
            if _get_invariants(recorded) != _get_invariants(replayed):
                return VerificationResult(False, f"{_format_run(recorded)} is another kind of run.")
        has_timed_runs = any(get_track_unit(run.budget) == "seconds" for run in replayed_runs)
        caveat = " Times cannot be checked." if has_timed_runs else ""
        run_count = format_count(len(pairs), "run")
        differing_runs = [pair.recorded for pair in pairs if not self._is_identical(pair)]
        if not differing_runs:
            return VerificationResult(True, f"{run_count} replayed exactly.{caveat}")
        summary = (
            f"{len(differing_runs):,} of {run_count} differ, first {_format_run(differing_runs[0])}"
        )
        uses_torch = "torch" in find_sources(type(self.searcher)).libraries
        if self.searcher.repeats_exactly and not uses_torch:
            return VerificationResult(False, f"{summary}.")
        if failure_reason := self._test_scores(pairs):
            return VerificationResult(False, f"{summary}, and {failure_reason}.")
        return VerificationResult(
            True, f"{summary}, but each score is within the scatter of its seeds.{caveat}"
        )

    def _is_identical(self, pair: _RunPair) -> bool:
        recorded_fields, replayed_fields = (
            run.model_dump(include=_REPLAYED_FIELDS) for run in pair
        )
        distances = (run.measured.get(self.leaderboard.rules.ranks_by, math.inf) for run in pair)
        return (
            recorded_fields == replayed_fields
            # The replay of a timed run ends at its recorded number of evaluations.
            and pair.replayed.status in (pair.recorded.status, Status.EVALS)
            and math.isclose(*distances, abs_tol=_DISTANCE_TOLERANCE)
        )

    def _test_scores(self, pairs: list[_RunPair]) -> str:
        """Return why the scores of an inexact replay do not confirm the entry, or ""."""
        if len({pair.replayed.seed for pair in pairs}) < MIN_RUN_COUNT:
            return f"{MIN_RUN_COUNT} seeds are needed to tell whether rounding is the cause"
        pairs_by_case = group_by(pairs, lambda pair: (pair.recorded.problem, pair.recorded.budget))
        for (problem, _), case_pairs in pairs_by_case.items():
            significance = _FALSE_REJECTION_RATE * len(case_pairs) / len(pairs)
            if not self._is_within_scatter(case_pairs, significance):
                return f"on {problem} by more than the scatter of its seeds"
        return ""

    def _is_within_scatter(self, pairs: list[_RunPair], significance: float) -> bool:
        """Test one case, with the replay's variance, which the entry's author cannot choose."""
        scores: list[list[list[float | None]]]
        if get_track_unit(pairs[0].recorded.budget) == "seconds":
            scores = [[[run.progress / run.target for run in pair] for pair in pairs]]
        else:
            metric = self.leaderboard.rules.ranks_by
            tracks = [Track("evaluations", budget, metric) for budget in _COMPARED_BUDGETS]
            scores = [[[*map(track.compute_score, pair)] for pair in pairs] for track in tracks]
        critical_value = compute_t_critical_value(len(pairs) - 1, significance / 2 / len(scores))
        for recorded, replayed in np.array(scores, float).transpose(0, 2, 1):
            if np.isnan(recorded).any():  # The entry claims no score at this budget.
                continue
            deviation = max(replayed.std(ddof=1), _MIN_SCORE_DEVIATION)
            margin = critical_value * deviation * math.sqrt(2 / len(pairs))
            if not abs(replayed.mean() - recorded.mean()) <= margin:  # NaN fails too.
                return False
        return True


def _format_run(run: RunSummary) -> str:
    return f"seed {run.seed} on {run.problem}"


def _get_invariants(run: RunSummary) -> tuple[object, ...]:
    """Return the properties of a run that floating-point rounding cannot change."""
    return run.white_box, run.target, run.size, run.status is Status.SKIPPED, run.status.is_complete


def _is_consistent(run: RunSummary) -> bool:
    """Return whether a run is complete, and its timed counts agree with the replayable fields."""
    if not run.status.is_complete or (run.progress and not run.evaluations):
        return False
    if get_track_unit(run.budget) == "evaluations":
        return bool(run.evaluations) or not any(run.separated_counts or run.counts or ())
    counts = np.minimum(run.timed_counts or [], run.target)
    is_monotonic = (np.diff([*counts, run.progress]) >= 0).all()
    return len(counts) == SCORE_CHECKPOINT_COUNT and bool(is_monotonic)


def _create_replay_job(job: Job, run: RunSummary) -> Job:
    """Return a job without a time limit. A timed-out run is replayed up to its evaluations."""
    if run.status is Status.SECONDS:
        evaluations = run.evaluations
    else:
        evaluations = run.budget.evals or run.evaluations + 1
    return job.to_replay(replace(job.budget, evals=evaluations, seconds=None))
