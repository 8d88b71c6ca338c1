"""Conversion of stored runs to `Progress`, with the budget that each run was planned for."""

import math
from collections.abc import Callable, Mapping, Sequence

from vacuabench.analysis.pooling import RunsBySearcher
from vacuabench.analysis.traces import Counting, load_finds
from vacuabench.core.budget import Budget, Status
from vacuabench.statistics.costs import MIN_COST, Unit
from vacuabench.statistics.progress import Progress
from vacuabench.storage.result import Result
from vacuabench.utils.grouping import group_by

type ProgressBySearcher = dict[str, list[Progress]]


def get_problem_spec(result: Result) -> str:
    """Return the spec of a run's problem, which names its instance within a study."""
    return result.record.problem.spec


def load_progress(
    result: Result,
    unit: Unit,
    counting: Counting = "classes",
    target: int = 0,
    *,
    horizon: float = math.inf,
    instance: str = "",
    max_count: float = math.inf,
) -> Progress:
    """Return the progress of one run.

    Args:
        result: The run.
        unit: The unit of cost.
        counting: What counts as a discovery.
        target: A number of discoveries whose cost must be exact: see `load_finds`.
        horizon: The planned length of the search, in `unit`.
        instance: The name of its problem instance.
        max_count: The largest possible number of discoveries on `instance`.
    """
    record = result.record
    pretraining_cost = record.get_pretraining_cost(unit)
    total = getattr(record, unit) + pretraining_cost
    limit = _get_limit(record.budget, unit) + pretraining_cost
    if record.status is Status.INTERRUPTED:
        limit = total
    return Progress(
        *load_finds(result, counting, target)[unit],
        total=total,
        is_final=record.status in (Status.FINISHED, Status.FAILED),
        limit=limit,
        horizon=min(limit, horizon + pretraining_cost),
        pretraining_cost=pretraining_cost,
        instance=instance,
        max_count=max_count,
    )


def collect_progress(
    groups: RunsBySearcher,
    unit: Unit,
    counting: Counting = "classes",
    target: int = 0,
    *,
    get_instance: Callable[[Result], str] = get_problem_spec,
    class_counts: Mapping[str, int] = frozendict(),
) -> ProgressBySearcher:
    """Return the progress of each run of each searcher, in the order of `groups`.

    Args:
        groups: The runs of each searcher.
        unit: The unit of cost.
        counting: What counts as a discovery.
        target: A number of discoveries whose cost must be exact: see `load_finds`.
        get_instance: Returns the name of a run's instance.
        class_counts: The number of classes of each instance for which it is known.
    """
    progress: ProgressBySearcher = {}
    for searcher, runs in groups.items():
        horizons = _estimate_horizons(runs, unit)
        progress[searcher] = [
            load_progress(
                run,
                unit,
                counting,
                target,
                horizon=horizon,
                instance=instance,
                max_count=class_counts.get(instance, math.inf),
            )
            for run, horizon, instance in zip(runs, horizons, map(get_instance, runs), strict=True)
        ]
    return progress


def _get_limit(budget: Budget, unit: Unit) -> float:
    return (budget.evals if unit == "evaluations" else budget.seconds) or math.inf


def _estimate_horizons(runs: Sequence[Result], unit: Unit) -> list[float]:
    """Convert each run's limit in the other unit to `unit`.

    The conversion uses the mean speed of all runs with that limit, so that those runs share one
    horizon regardless of their outcomes.
    """
    other_unit: Unit = "seconds" if unit == "evaluations" else "evaluations"
    limits = [_get_limit(run.record.budget, other_unit) for run in runs]
    horizons = {}
    for limit, indices in group_by(range(len(runs)), limits.__getitem__).items():
        cost = sum(getattr(runs[index].record, unit) for index in indices)
        other_cost = sum(getattr(runs[index].record, other_unit) for index in indices)
        horizons[limit] = limit * max(cost, MIN_COST) / max(other_cost, MIN_COST)
    return [horizons[limit] for limit in limits]
