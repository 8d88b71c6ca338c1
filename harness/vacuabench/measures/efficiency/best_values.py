"""The ranking of the searchers that found no solution, by their best values."""

from dataclasses import dataclass

import numpy as np

from vacuabench.analysis.pooling import RunsBySearcher
from vacuabench.analysis.progress import collect_progress, get_problem_spec
from vacuabench.analysis.selection import (
    filter_runs,
    format_omitted_runs,
    select_comparable_runs,
    select_shared_instances,
)
from vacuabench.statistics.anytime import select_common_budget
from vacuabench.statistics.ranking import Ranking, rank_best_values
from vacuabench.storage.result import Result


@dataclass(frozen=True)
class BestValueComparison:
    """The best values of the black-box searchers that found no solution.

    Attributes:
        evaluations: The budget at which the values are taken.
        ranking: The ranking by the geometric mean of the best values.
        notes: Sentences that name the excluded runs.
    """

    evaluations: int
    ranking: Ranking
    notes: list[str]


def compare_best_values(groups: RunsBySearcher) -> BestValueComparison | None:
    """Rank the searchers without a solution at equal evaluations. Return None if there are none."""
    unsuccessful_runs = {
        searcher: runs
        for searcher, runs in select_comparable_runs(groups, "evaluations").items()
        if not any(run.classes for run in runs)
    }
    unsuccessful_runs = filter_runs(unsuccessful_runs, lambda run: run.best_value is not None)
    if not unsuccessful_runs:
        return None
    progress = collect_progress(unsuccessful_runs, "evaluations")
    budget, indices = select_common_budget(progress, goal=1)
    long_runs = {
        name: [runs[index] for index in indices[name]] for name, runs in unsuccessful_runs.items()
    }
    selected_runs, notes = select_shared_instances(long_runs, get_problem_spec)
    if omitted_runs := format_omitted_runs(unsuccessful_runs, long_runs):
        notes.append(f"Left out of the best values as too short: {omitted_runs}.")
    values = {
        searcher: np.array([_find_best_value(run, budget) for run in runs])
        for searcher, runs in selected_runs.items()
    }
    instances = {name: list(map(get_problem_spec, runs)) for name, runs in selected_runs.items()}
    return BestValueComparison(int(budget), rank_best_values(values, instances), notes)


def _find_best_value(run: Result, budget: float) -> float:
    curve = run.best_curve
    assert curve is not None
    costs = curve.evaluations + run.record.get_pretraining_cost("evaluations")
    return float(curve.values[costs <= budget].max(initial=-np.inf))
