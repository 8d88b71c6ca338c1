"""The number of discoveries of one run as a function of its cost, in bounded memory."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vacuabench.statistics.checkpoints import (
    COUNT_GRID,
    DENSE_COUNT_LIMIT,
    compute_all_checkpoints,
)
from vacuabench.statistics.costs import Costs, Unit
from vacuabench.utils.arrays import Floats, Ints

_DENSE_COUNTS = np.arange(1, DENSE_COUNT_LIMIT + 1)


class Progress(NamedTuple):
    """The discoveries of one run in one unit of cost. All costs include `pretraining_cost`.

    Attributes:
        counts: Increasing discovery counts, as `subsample_finds` selects them.
        costs: The cost at which the run reached each of `counts`.
        total: The cost of the whole run.
        is_final: Whether the searcher returned or failed, so that more budget would not help.
        limit: The budget of the run in this unit, or the cost at which it was interrupted.
        horizon: The cost that the run was planned to last for, whatever it found.
        pretraining_cost: The cost of any pre-training.
        instance: The name of the problem instance.
        max_count: The number of possible discoveries on the instance. It caps every target.
    """

    counts: Ints
    costs: Floats
    total: float
    is_final: bool = False
    limit: float = math.inf
    horizon: float = math.inf
    pretraining_cost: float = 0.0
    instance: str = ""
    max_count: float = math.inf

    @property
    def find_count(self) -> int:
        """The number of discoveries of the whole run."""
        return int(self.counts[-1]) if len(self.counts) else 0

    def cap_target(self, target: int) -> int:
        """Return `target`, or `max_count` if that is smaller."""
        return int(min(target, self.max_count))

    def get_cost(self, target: int) -> tuple[float, bool]:
        """Return the cost of `target` discoveries and True, or the total cost and False."""
        target = self.cap_target(target)
        if self.find_count < target:
            return self.total, False
        index = target - 1 if target <= DENSE_COUNT_LIMIT else self.counts.searchsorted(target)
        return float(self.costs[index]), True

    def get_censoring_cost(self, target: int) -> float:
        """Return the cost up to which the run's progress towards `target` discoveries is known."""
        if self.is_final or self.find_count >= self.cap_target(target):
            return math.inf
        return self.total

    def count_finds(self, checkpoints: Floats) -> Ints:
        """Return the number of discoveries at each of `checkpoints`, which lie on the cost grid."""
        return np.concatenate([[0], self.counts])[self.costs.searchsorted(checkpoints, "right")]


def subsample_finds(discovery_costs: Floats, unit: Unit, target: int = 0) -> tuple[Ints, Floats]:
    """Select a few hundred discoveries that determine every cost and score that a report uses.

    Args:
        discovery_costs: The cost of each discovery, in increasing order.
        unit: The unit of those costs.
        target: A further count whose cost must be retained, or 0.

    Returns:
        Counts and their costs: those of `COUNT_GRID`, the count at each checkpoint, `target`, and
        the last.
    """
    find_count = len(discovery_costs)
    if find_count <= DENSE_COUNT_LIMIT:
        return _DENSE_COUNTS[:find_count], discovery_costs
    checkpoints = compute_all_checkpoints(float(discovery_costs[-1]), unit)
    checkpoint_counts = np.searchsorted(discovery_costs, checkpoints, "right")
    counts = np.unique(np.concatenate([COUNT_GRID, checkpoint_counts, [target, find_count]]))
    counts = counts[(counts > 0) & (counts <= find_count)]
    return counts, discovery_costs[counts - 1]


def collect_costs(runs: Sequence[Progress], target: int) -> Costs:
    """Return what each run spent to reach `target`. Equal pre-training costs count as shared."""
    pretraining_costs = {run.pretraining_cost for run in runs}
    return Costs.from_pairs(
        (run.get_cost(target) for run in runs),
        [run.instance for run in runs],
        pretraining_costs.pop() if len(pretraining_costs) == 1 else 0.0,
    )
