"""The cost of pretraining, and the number of searches that amortises it."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from vacuabench.analysis.pooling import RunsBySearcher, sum_costs
from vacuabench.analysis.selection import select_runs_for_ranking
from vacuabench.analysis.traces import load_finds
from vacuabench.statistics.costs import Costs, estimate_expected_cost
from vacuabench.statistics.estimates import Estimate
from vacuabench.storage.result import Result


@dataclass(frozen=True)
class BreakEven:
    """A comparison of repeated searches for `target` classes, in evaluations.

    Attributes:
        target: The smaller of the searcher's median class count and the highest of any rival.
        rival: The searcher without pretraining that has the lowest expected cost for `target`.
        cost: The expected cost of one search, without the pretraining.
        rival_cost: The rival's expected cost.
        searches: The pretraining cost divided by the saving per search, or infinity if there is
            no saving. The interval combines the opposite ends of the costs' intervals.
    """

    target: int
    rival: str
    cost: Estimate
    rival_cost: Estimate
    searches: Estimate


@dataclass(frozen=True)
class PretrainingCosts:
    """The total costs of one searcher's runs. A shared pretraining cost is counted once."""

    runs: int
    pretraining_evaluations: int
    pretraining_seconds: float
    search_evaluations: int
    search_seconds: float
    break_even: BreakEven | None


def summarise_pretraining(searcher: str, groups: RunsBySearcher) -> PretrainingCosts:
    """Compute the costs of `searcher`, and compare it with the others in `groups`."""
    runs = groups[searcher]
    search_evaluations = sum(run.evaluations for run in runs)
    search_seconds = sum(run.seconds for run in runs)
    return PretrainingCosts(
        runs=len(runs),
        pretraining_evaluations=round(sum_costs(runs, "evaluations")) - search_evaluations,
        pretraining_seconds=sum_costs(runs, "seconds") - search_seconds,
        search_evaluations=search_evaluations,
        search_seconds=search_seconds,
        break_even=_find_break_even(searcher, groups),
    )


def is_pretrained(runs: Sequence[Result]) -> bool:
    """Return whether any of `runs` declared a pretraining cost."""
    return any(run.record.pretraining for run in runs)


def _find_break_even(searcher: str, groups: RunsBySearcher) -> BreakEven | None:
    rivals = select_runs_for_ranking(groups, "evaluations", goal=1).groups
    runs = rivals.get(searcher)
    rivals = {
        name: rival_runs for name, rival_runs in rivals.items() if not is_pretrained(rival_runs)
    }
    if not runs or not rivals:
        return None
    target = min(_get_median_classes(runs), max(map(_get_median_classes, rivals.values())))
    if not target:
        return None
    rival_costs = {name: _estimate_search_cost(rivals[name], target) for name in rivals}
    rival = min(rival_costs, key=lambda name: rival_costs[name].value)
    rival_cost = rival_costs[rival]
    cost = _estimate_search_cost(runs, target)
    pretraining_cost = statistics.fmean(
        run.record.get_pretraining_cost("evaluations") for run in runs
    )

    def count_searches(saving: float) -> float:
        return pretraining_cost / saving if saving > 0 else math.inf

    searches = Estimate(count_searches(rival_cost.value - cost.value))
    if cost.low and cost.high and rival_cost.low and rival_cost.high:
        low = count_searches(rival_cost.high - cost.low)
        high = count_searches(rival_cost.low - cost.high)
        searches = Estimate(searches.value, low, high)
    return BreakEven(target, rival, cost, rival_cost, searches)


def _get_median_classes(runs: Sequence[Result]) -> int:
    return statistics.median_low(run.classes for run in runs)


def _estimate_search_cost(runs: Sequence[Result], target: int) -> Estimate:
    """Estimate the evaluations to `target` classes, without any pretraining."""
    cost_success_pairs = []
    for run in runs:
        if run.classes < target:
            cost_success_pairs.append((float(run.evaluations), False))
            continue
        counts, costs = load_finds(run, target=target)["evaluations"]
        total_cost = costs[counts.searchsorted(target)]
        cost_success_pairs.append(
            (total_cost - run.record.get_pretraining_cost("evaluations"), True)
        )
    return estimate_expected_cost(Costs.from_pairs(cost_success_pairs))
