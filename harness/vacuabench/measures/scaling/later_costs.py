"""The mean cost per further class after a run's first solution."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from vacuabench.analysis.progress import get_problem_spec, load_progress
from vacuabench.analysis.selection import get_goal
from vacuabench.analysis.traces import load_trace
from vacuabench.statistics.costs import Costs, Unit
from vacuabench.storage.result import Result

MAX_LATER_COUNT = 100
"""The maximum number of classes per run, including the first, that the mean cost covers."""


def estimate_available_classes(runs: Sequence[Result]) -> float:
    """Estimate how many classes there are to find on an instance that has no census.

    Args:
        runs: The runs of all searchers on the instance.

    Returns:
        The number of classes that the runs found together, or infinity if they found at most one
        between them.
    """
    class_keys = np.concatenate([load_trace(run).first_class_keys for run in runs])
    distinct_count = len(np.unique(class_keys))
    # One run with one class does not show that there is no second class.
    return distinct_count if len(class_keys) > 1 else math.inf


def collect_later_costs(
    runs: Sequence[Result], unit: Unit, available_classes: Mapping[str, float]
) -> Costs:
    """Return each run's mean cost per class after its first.

    The count stops at `MAX_LATER_COUNT`, at the run's goal, or at `available_classes`, so
    the cost after the last available class is excluded.

    Args:
        runs: The runs of one searcher at one size.
        unit: The unit of cost.
        available_classes: The number of classes to find, by the spec of the instance.
    """
    cost_success_pairs = []
    instances = []
    unsolved_instances = set()
    for run in runs:
        instance = get_problem_spec(run)
        target = int(min(MAX_LATER_COUNT, get_goal(run), available_classes[instance]))
        if target < 2:
            continue
        progress = load_progress(run, unit)
        first_cost, has_solution = progress.get_cost(1)
        if has_solution and progress.total > first_cost:
            later_count = min(progress.find_count, target) - 1
            cost = (progress.get_cost(target)[0] - first_cost) / max(later_count, 1)
            cost_success_pairs.append((cost, later_count > 0))
            instances.append(instance)
        else:
            unsolved_instances.add(instance)
    # Omitting the instances without a first solution would bias the mean towards easy instances.
    missing_instances = sorted(unsolved_instances - set(instances)) if cost_success_pairs else []
    cost_success_pairs += [(0.0, False)] * len(missing_instances)
    return Costs.from_pairs(cost_success_pairs, instances + missing_instances)
