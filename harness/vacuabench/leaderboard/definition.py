"""The definition of a leaderboard: its suite, its scoring rules and its recorded runs."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pydantic

from vacuabench.analysis.progress import load_progress
from vacuabench.analysis.run_summaries import round_significant, summarize_run
from vacuabench.analysis.traces import MAX_SEPARATED_COUNT, Counting
from vacuabench.core.budget import Budget
from vacuabench.engine.searcher import Searcher
from vacuabench.leaderboard.tracks import cap_evaluations, get_track_unit
from vacuabench.registry.standard import list_standard_suites
from vacuabench.regression.metrics import select_metrics
from vacuabench.runner.job import Job
from vacuabench.runner.plan import plan_jobs
from vacuabench.runner.suite import Suite, SuiteCase
from vacuabench.statistics.checkpoints import compute_checkpoints, compute_score_checkpoints
from vacuabench.statistics.costs import Unit
from vacuabench.storage.result import Result
from vacuabench.storage.score_files import RunSummary, read_scores
from vacuabench.utils.errors import unknown_choice

TRACK_SECONDS = 1.0
"""The budget of a run on the seconds track."""
_TIMED_TARGET_FACTOR = 10
"""Walks find 100 separated solutions in milliseconds, so the seconds track has a larger target."""
_NEXT_CHECKPOINT_FACTOR = 1.3
"""Slightly more than the ratio of two consecutive checkpoints."""
_MIN_RECORDED_VALUE = -1e300


class Reference(pydantic.BaseModel, extra="forbid"):
    """A result from a paper, which is shown but not ranked."""

    label: str
    result: str


class Rules(pydantic.BaseModel, extra="forbid"):
    """The `[board]` table of a suite."""

    counting: Counting = "classes"
    """Classes are counted up to each case's goal, and separated solutions up to `separated`."""
    separated: pydantic.PositiveInt = MAX_SEPARATED_COUNT
    tuning: list[str] = []
    """Problems for tuning, which are shown but do not count."""
    ranks_by: str = ""
    """A measured distance that replaces the anytime score. There is then no seconds track."""
    scaling_with: str = ""
    """The name of the size, if the cases form size series."""
    references: list[Reference] = []


@dataclass(frozen=True)
class Leaderboard:
    """One leaderboard. Its suite describes the evaluations track."""

    name: str
    suite: Suite
    rules: Rules

    @classmethod
    def load(cls, name: str) -> Self:
        """Load a standard leaderboard. Raises `InputError` if there is none of this name."""
        if name not in list_standard_suites():
            raise unknown_choice("leaderboard", name, list_standard_suites())
        suite = Suite.find(name)
        return cls(name, suite, Rules.model_validate(suite.board))

    @classmethod
    def load_all(cls) -> list[Self]:
        """Load all leaderboards: first those that count classes, and last those with a distance."""
        return sorted(
            map(cls.load, list_standard_suites()),
            key=lambda board: (board.rules.ranks_by, board.rules.counting != "classes"),
        )

    @property
    def directory(self) -> Path:
        """The directory of its suite, scores and page."""
        return list_standard_suites()[self.name].parent

    @property
    def scores_file(self) -> Path:
        """The score file of its entries."""
        return self.directory / "scores.json"

    @functools.cached_property
    def recorded_runs(self) -> list[RunSummary]:
        """The runs of its entries, on both tracks."""
        return read_scores(self.scores_file) if self.scores_file.exists() else []

    @property
    def entry_specs(self) -> list[str]:
        """The specs of the searchers that have recorded runs."""
        return list(dict.fromkeys(run.searcher for run in self.recorded_runs))

    @property
    def seed_count(self) -> int:
        """The number of seeds that an entry has on each case."""
        assert isinstance(self.suite.seeds, int)
        return self.suite.seeds

    @property
    def max_evaluations(self) -> int:
        """The largest budget of its cases."""
        return max(case.evals or 0 for case in self.suite.resolve_cases())

    def list_track_units(self, searcher: Searcher) -> list[Unit]:
        """Return the tracks on which a searcher is ranked."""
        if self.rules.ranks_by:
            return ["evaluations"]
        return ["seconds"] if searcher.white_box else ["evaluations", "seconds"]

    def plan_jobs(
        self,
        searchers: Iterable[Searcher],
        unit: Unit,
        max_evaluations: int | None = None,
        seeds: int | list[int] | None = None,
    ) -> list[Job]:
        """Return the jobs of one track.

        Args:
            searchers: The searchers. Those that are not ranked on the track get no jobs.
            unit: The track.
            max_evaluations: A smaller budget for the evaluations track.
            seeds: A number or a list of seeds, in place of the leaderboard's.
        """
        searchers = [searcher for searcher in searchers if unit in self.list_track_units(searcher)]
        if not searchers:
            return []
        cases = [
            self._apply_track_budget(case, unit, max_evaluations)
            for case in self.suite.resolve_cases()
        ]
        suite = Suite.model_construct(cases=cases)
        return plan_jobs(suite.with_overrides({"searchers": searchers, "seeds": seeds}))

    def get_target(self, budget: Budget) -> int:
        """Return the count at which a run with this budget has the full score."""
        if self.rules.counting == "classes":
            return budget.goal or 0
        return self.rules.separated if budget.evals else MAX_SEPARATED_COUNT * _TIMED_TARGET_FACTOR

    def summarize_run(self, result: Result) -> RunSummary:
        """Reduce a run to the summary that this leaderboard records."""
        budget = result.record.budget
        counting = self.rules.counting
        target = self.get_target(budget)
        unit = get_track_unit(budget)
        progress = load_progress(result, unit, counting, target)
        fields: dict[str, object] = {"best_values": _sample_best_values(result)}
        if unit == "seconds":
            checkpoints = compute_score_checkpoints(budget.seconds or 0, unit)
            fields["timed_counts"] = progress.count_finds(checkpoints).tolist()
            return summarize_run(result, (), target, counting).model_copy(update=fields)
        if counting != "classes":
            checkpoints = compute_checkpoints(progress.total)
            fields["separated_counts"] = progress.count_finds(checkpoints).tolist()
        if self.rules.scaling_with:
            first_cost, has_solution = progress.get_cost(1)
            fields["size"] = result.record.problem.size
            fields["first_evaluations"] = first_cost if has_solution else None
        measures = select_metrics().measures
        return summarize_run(result, measures, target, counting).model_copy(update=fields)

    def _apply_track_budget(
        self, case: SuiteCase, unit: Unit, max_evaluations: int | None
    ) -> SuiteCase:
        if unit == "evaluations":
            return case.model_copy(update={"evals": cap_evaluations(case.evals, max_evaluations)})
        factor = 1 if self.rules.counting == "classes" else _TIMED_TARGET_FACTOR
        goal = (case.goal or 0) * factor
        return case.model_copy(update={"evals": None, "seconds": TRACK_SECONDS, "goal": goal})


def _sample_best_values(result: Result) -> list[float]:
    """Return the best value at each checkpoint before the first solution, to one past the end."""
    curve = result.best_curve
    if curve is None or not len(curve.values):
        return []
    if result.record.budget.evals:
        checkpoints = compute_checkpoints(_NEXT_CHECKPOINT_FACTOR * result.evaluations)
        indices = np.searchsorted(curve.evaluations, checkpoints, "right") - 1
        values = curve.values[np.maximum(indices, 0)]
    else:
        values = curve.values[-1:]  # The seconds track is never rescored at a smaller budget.
    return [
        round_significant(max(value, _MIN_RECORDED_VALUE), significant_figures=2)
        for value in values
        if value < 0
    ]
