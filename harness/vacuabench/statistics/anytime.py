"""Anytime performance: the anytime score, the median cost curve, and the ECDF over targets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vacuabench.statistics.checkpoints import create_log_spaced_counts
from vacuabench.statistics.costs import MIN_COST
from vacuabench.statistics.progress import Progress
from vacuabench.utils.arrays import Floats, Ints

_CURVE_POINT_COUNT = 60
_ECDF_TARGET_COUNT = 11
_QUARTILES = (0.25, 0.5, 0.75)
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class AnytimeCurve:
    """The median `cost` of each number of `classes`, between the quartiles `low` and `high`."""

    classes: Ints
    cost: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Ecdf:
    """The fraction (`share`) of pairs of a run and a target that is reached at each `cost`."""

    cost: Floats
    share: Floats


def compute_anytime_score(counts: ArrayLike, goal: int) -> float:
    """Return the fraction of `goal` that a run has found, averaged over its checkpoints.

    Args:
        counts: The number of discoveries at each of `compute_score_checkpoints`.
        goal: The number of discoveries that earns the full score.
    """
    capped_counts = np.minimum(counts, goal)
    return int(capped_counts.sum()) / len(capped_counts) / goal


def select_common_budget(
    groups: Mapping[str, Sequence[Progress]], goal: int
) -> tuple[float, dict[str, list[int]]]:
    """Select the largest budget at which every searcher's longer runs can be scored.

    A run is selected by its planned `horizon` and never by its discoveries, since a short run
    that reached the goal is a biased sample of the short runs.

    Args:
        groups: The runs of each searcher.
        goal: The number of discoveries that earns the full score.

    Returns:
        The budget, and for each searcher the indices of the runs that are long enough.
    """
    min_horizons = {name: max(run.horizon for run in runs) / 2 for name, runs in groups.items()}

    def select_runs(min_horizon: float) -> dict[str, list[int]]:
        return {
            name: [
                index
                for index, run in enumerate(runs)
                if run.horizon >= min(min_horizon, min_horizons[name])
            ]
            for name, runs in groups.items()
        }

    def find_budget(selection: dict[str, list[int]]) -> float:
        runs = [groups[name][index] for name, indices in selection.items() for index in indices]
        budget = min(min(run.limit, run.get_censoring_cost(goal)) for run in runs)
        return budget if budget < math.inf else max(run.total for run in runs)

    selection = select_runs(find_budget(select_runs(math.inf)))
    return find_budget(selection), selection


def compute_anytime_curve(runs: Sequence[Progress]) -> AnytimeCurve:
    """Return the median cost of each discovery count, with short runs treated as censored."""
    max_count = max(1, *(run.find_count for run in runs))
    counts = create_log_spaced_counts(max_count, _CURVE_POINT_COUNT)
    costs, reached_fractions = _estimate_kaplan_meier(runs, counts)

    def compute_quantile(level: float) -> Floats:
        is_above = reached_fractions >= level - _TOLERANCE
        first_costs = costs[is_above.argmax(axis=0), np.arange(len(counts))]
        return np.maximum.accumulate(np.where(is_above.any(axis=0), first_costs, np.inf))

    low, median, high = map(compute_quantile, _QUARTILES)
    is_known = np.isfinite(median)
    return AnytimeCurve(counts[is_known], median[is_known], low[is_known], high[is_known])


def compute_ecdf(runs: Sequence[Progress], goal: int) -> Ecdf:
    """Return the ECDF over log-spaced targets from 1 to `goal`."""
    targets = create_log_spaced_counts(goal, _ECDF_TARGET_COUNT)
    costs, reached_fractions = _estimate_kaplan_meier(runs, targets)
    max_cost = max(MIN_COST, *(run.total for run in runs))
    grid = np.geomspace(np.clip(costs.min(), MIN_COST, max_cost), max_cost, _CURVE_POINT_COUNT)
    step_values = np.vstack([np.zeros(len(targets)), reached_fractions])
    fractions = [
        step_values[np.searchsorted(costs[:, column], grid * (1 + _TOLERANCE), "right"), column]
        for column in range(len(targets))
    ]
    return Ecdf(grid, np.mean(fractions, axis=0))


def _estimate_kaplan_meier(runs: Sequence[Progress], targets: Ints) -> tuple[Floats, Floats]:
    """Return a column of sorted costs for each target, and the fraction of runs reached by each.

    scipy's `ecdf` takes one target at a time, which is a hundred times slower here.
    """
    find_counts = np.array([run.find_count for run in runs])
    reached = targets <= find_counts[:, None]
    censoring_costs = np.array([np.inf if run.is_final else run.total for run in runs], float)
    costs = np.tile(censoring_costs[:, None], len(targets))

    # Offset each run's counts by the total of the earlier runs, so that one search covers all runs.
    offsets = np.cumsum(find_counts) - find_counts
    all_counts = np.concatenate([run.counts for run in runs])
    all_counts += np.repeat(offsets, [len(run.counts) for run in runs])
    indices = np.searchsorted(all_counts, (offsets[:, None] + targets)[reached])
    costs[reached] = np.concatenate([run.costs for run in runs])[indices]

    order = np.lexsort((~reached, costs), axis=0)
    at_risk_counts = np.arange(len(runs), 0, -1)[:, None]
    hazards = np.take_along_axis(reached, order, 0) / at_risk_counts
    return np.take_along_axis(costs, order, 0), 1 - np.cumprod(1 - hazards, axis=0)
