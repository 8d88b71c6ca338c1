"""The two tracks of a leaderboard, evaluations and seconds, and the score of a run on each."""

from dataclasses import dataclass

import numpy as np

from vacuabench.core.budget import Budget, Status
from vacuabench.statistics.anytime import compute_anytime_score
from vacuabench.statistics.checkpoints import (
    SCORE_CHECKPOINT_COUNT,
    compute_checkpoints,
    compute_score_checkpoints,
)
from vacuabench.statistics.costs import Unit
from vacuabench.storage.score_files import RunSummary
from vacuabench.utils.arrays import Floats, Ints

MIN_EVALUATIONS = 1000
"""Counts are recorded from 10 evaluations, and a score starts at a hundredth of the budget."""


def get_track_unit(budget: Budget) -> Unit:
    """Return the track of a run. On the evaluations track, seconds are only a safety limit."""
    return "evaluations" if budget.evals else "seconds"


def cap_evaluations(evaluations: int | None, max_evaluations: int | None) -> int:
    """Return `evaluations`, or 0 for None, limited to `max_evaluations` if that is given."""
    evaluations = evaluations or 0
    return min(evaluations, max_evaluations) if max_evaluations else evaluations


@dataclass(frozen=True)
class Track:
    """A rule for scoring runs."""

    unit: Unit
    max_evaluations: int | None = None
    """If given, longer runs are scored as if they had ended here."""
    metric: str = ""
    """If given, the score is this measured distance, and lower is better."""

    def contains(self, run: RunSummary) -> bool:
        """Return whether a run belongs to this track."""
        if get_track_unit(run.budget) != self.unit:
            return False
        # A white-box searcher's evaluations do not measure its work.
        return not run.white_box or self.unit == "seconds" or bool(self.metric)

    def get_evaluation_limit(self, budget: Budget) -> int:
        """Return the number of a run's evaluations that count."""
        return cap_evaluations(budget.evals, self.max_evaluations)

    def get_checkpoints(self, budget: Budget) -> Floats:
        """Return the costs that a score averages over. The last is the effective budget."""
        if self.unit == "seconds":
            return compute_score_checkpoints(budget.seconds or 0, self.unit)
        return compute_score_checkpoints(self.get_evaluation_limit(budget), self.unit)

    def compute_goal_fractions(self, run: RunSummary) -> Floats:
        """Return the fraction of its target that a run has found at each checkpoint."""
        return np.minimum(self._get_counts(run), run.target) / run.target

    def compute_score(self, run: RunSummary) -> float | None:
        """Return a run's score, or None if it was skipped or has too few solutions for `metric`."""
        if run.status is Status.SKIPPED:
            return None
        if not self.metric:
            return compute_anytime_score(self._get_counts(run), run.target)
        if run.target_evaluations > self.get_evaluation_limit(run.budget):
            return None
        return run.measured.get(self.metric)

    def get_best_value(self, run: RunSummary) -> float | None:
        """Return the highest value that a run had evaluated at the end of its budget."""
        if self._get_counts(run)[-1]:
            return 0.0
        values = run.best_values
        if run.budget.evals:
            values = values[: self._count_recorded_checkpoints(run.budget)]
        return values[-1] if values else None

    def is_truncated(self, run: RunSummary) -> bool:
        """Return whether a safety limit or a failure ended a run before its budget or target."""
        if run.reached_target:
            return False
        # Where separated solutions are counted, the goal is a safety limit on all solutions.
        is_limited = run.status in (Status.GOAL, Status.STORAGE, Status.FAILED)
        if self.unit == "seconds":
            return is_limited
        is_short = run.evaluations < self.get_evaluation_limit(run.budget)
        return is_short and (is_limited or run.status is Status.SECONDS)

    def _get_counts(self, run: RunSummary) -> Ints:
        if self.unit == "seconds":
            return np.array(run.timed_counts or [0] * SCORE_CHECKPOINT_COUNT)
        recorded_counts = run.counts if run.separated_counts is None else run.separated_counts
        end = self._count_recorded_checkpoints(run.budget)
        # After a run has ended, its count stays at its final value.
        counts = [*(recorded_counts or ()), *[run.progress] * end]
        return np.array(counts[end - SCORE_CHECKPOINT_COUNT : end])

    def _count_recorded_checkpoints(self, budget: Budget) -> int:
        return len(compute_checkpoints(self.get_evaluation_limit(budget)))
