"""Selection of the budget at which the searchers on one problem are compared."""

import math
import statistics
from typing import NamedTuple

import numpy as np

from vacuabench.analysis.pooling import RunsBySearcher
from vacuabench.analysis.progress import collect_progress
from vacuabench.analysis.selection import filter_runs, select_comparable_runs
from vacuabench.core.budget import Status
from vacuabench.statistics.costs import Unit
from vacuabench.statistics.progress import Progress
from vacuabench.storage.result import Result

_MIN_HORIZON_FRACTION = 0.5
"""A run planned for less than this fraction of the typical budget does not lower the budget."""


class SharedBudget(NamedTuple):
    """A budget, and the runs of each searcher that were planned to last for it."""

    unit: Unit
    amount: float
    groups: RunsBySearcher


def select_shared_budget(groups: RunsBySearcher) -> SharedBudget:
    """Select the largest budget that most runs of every searcher cover.

    Runs are selected by their planned length, and never by what they found. Interrupted runs, and
    white-box runs if the unit is evaluations, do not lower the budget of the others.
    """
    unit = _select_unit([run for runs in groups.values() for run in runs])
    progress: dict[Result, Progress] = {}
    for searcher, searcher_progress in collect_progress(groups, unit).items():
        progress.update(zip(groups[searcher], searcher_progress, strict=True))
    reference_groups = select_comparable_runs(groups, unit) or groups
    reference_groups = (
        filter_runs(reference_groups, lambda run: run.status is not Status.INTERRUPTED)
        or reference_groups
    )
    min_horizon = _MIN_HORIZON_FRACTION * min(
        statistics.median_low(progress[run].horizon for run in runs)
        for runs in reference_groups.values()
    )
    long_groups = filter_runs(groups, lambda run: progress[run].horizon >= min_horizon)
    reference_runs = [
        run
        for runs in reference_groups.values()
        for run in runs
        if progress[run].horizon >= min_horizon
    ]
    amount = min(_get_covered_cost(run, progress[run]) for run in reference_runs)
    if math.isinf(amount):  # No run has a limit in this unit, and every searcher returned.
        amount = max(progress[run].total for run in reference_runs)
    selected_groups = filter_runs(
        long_groups, lambda run: _get_covered_cost(run, progress[run]) >= amount
    )
    return SharedBudget(unit, amount, selected_groups)


def count_classes(run: Result, unit: Unit, budget: float) -> int:
    """Count the classes that `run` found within `budget`, which includes any pre-training."""
    search_budget = budget - run.record.get_pretraining_cost(unit)
    if getattr(run.record, unit) <= search_budget:
        return run.classes
    solutions = run.found
    costs = solutions.stamps[unit][solutions.first_of_class]
    return int(np.searchsorted(costs, search_budget, "right"))


def is_stopped_by_goal(run: Result, unit: Unit, budget: float) -> bool:
    """Return whether `run` ended at its goal before `budget`, so its count is a lower bound."""
    cost = getattr(run.record, unit) + run.record.get_pretraining_cost(unit)
    return run.status is Status.GOAL and bool(cost < budget)


def _select_unit(runs: list[Result]) -> Unit:
    """Return "seconds" if a time limit is the only one that all runs share, or that took effect."""
    if not all(run.record.budget.seconds for run in runs):
        return "evaluations"
    statuses = {run.status for run in runs}
    is_time_limited = Status.SECONDS in statuses and Status.EVALS not in statuses
    has_evaluation_limit = all(run.record.budget.evals for run in runs)
    return "evaluations" if has_evaluation_limit and not is_time_limited else "seconds"


def _get_covered_cost(run: Result, progress: Progress) -> float:
    """Return the cost up to which the result of `run` is known."""
    if progress.is_final or run.status is Status.GOAL:
        return progress.limit
    return min(progress.limit, progress.total)
