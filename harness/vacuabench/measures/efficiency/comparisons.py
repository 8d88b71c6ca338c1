"""Comparisons of searchers on one problem: at fixed targets, by anytime score and by best value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vacuabench.analysis.anytime_comparison import (
    AnytimeComparison,
    compare_anytime_scores,
    select_score_goal,
)
from vacuabench.analysis.class_counts import drop_empty_instances, find_class_counts
from vacuabench.analysis.pooling import RunsBySearcher
from vacuabench.analysis.progress import collect_progress, get_problem_spec
from vacuabench.analysis.selection import (
    drop_unstarted_runs,
    find_max_common_goal,
    format_names,
    get_shared_goal,
    select_runs_for_ranking,
)
from vacuabench.analysis.study import Study
from vacuabench.analysis.traces import Counting
from vacuabench.measures.efficiency.best_values import BestValueComparison, compare_best_values
from vacuabench.statistics.anytime import AnytimeCurve, Ecdf, compute_anytime_curve, compute_ecdf
from vacuabench.statistics.costs import UNITS, Costs, Unit, estimate_expected_cost
from vacuabench.statistics.estimates import Estimate
from vacuabench.statistics.progress import collect_costs
from vacuabench.statistics.ranking import MAIN_LEVEL, MINOR_LEVEL, SIDE_LEVEL, Ranking, rank_costs
from vacuabench.storage.result import Result
from vacuabench.utils.errors import InputError
from vacuabench.utils.grouping import group_by

_ROUND_TARGETS = [digit * 10**exponent for exponent in range(12) for digit in (1, 2, 5)]


@dataclass(frozen=True)
class FixedTargetComparison:
    """The cost of one target.

    Attributes:
        counting: What counts as a discovery.
        target: The number of discoveries.
        evaluations: The ranking of the black-box searchers by evaluations.
        seconds: The ranking by time, of the uncontended runs on the commonest processor.
        unranked_seconds: The time of each searcher that `seconds` omits.
        notes: Sentences that name the excluded runs.
    """

    counting: Counting
    target: int
    evaluations: Ranking
    seconds: Ranking
    unranked_seconds: dict[str, Estimate]
    notes: list[str]

    def get_ranking(self, unit: Unit) -> Ranking:
        """Return the ranking in `unit`."""
        return self.evaluations if unit == "evaluations" else self.seconds


@dataclass(frozen=True)
class Efficiency:
    """The result of `efficiency`.

    Attributes:
        races: The comparisons for the first class, for k classes, and for k separated solutions
            where the problem defines them. The last is the main one.
        scores: The anytime scores in each unit in which some run can be ranked.
        best_values: The ranking of the searchers that found no solution, if there are any.
        anytime: The median cost curve of each searcher, in each unit.
        ecdf: The ECDF over targets of each searcher, in each unit.
        notes: Sentences that name the instances that were excluded or have a lower target.
    """

    races: list[FixedTargetComparison]
    scores: dict[Unit, AnytimeComparison]
    best_values: BestValueComparison | None
    anytime: dict[Unit, dict[str, AnytimeCurve]]
    ecdf: dict[Unit, dict[str, Ecdf]]
    notes: list[str]

    @property
    def main_unit(self) -> Unit:
        """Evaluations, unless only seconds leave more than one searcher to compare."""
        searcher_count = len(self.anytime["evaluations"])
        if searcher_count > 1 or searcher_count >= len(self.anytime["seconds"]):
            return "evaluations"
        return "seconds"


def efficiency(results: Iterable[Result], target: int | None = None) -> Efficiency:
    """Rank searchers on one problem by cost, by anytime score, and by best value.

    Args:
        results: Runs on one problem, or on several of its instances.
        target: The number of classes to rank by. By default it is the runs' goal, or else a round
            number that the median searcher reaches.

    Returns:
        The rankings and the curves.

    Raises:
        InputError: If `results` contains several versions of a problem.
    """
    study = Study("", results, target)
    suffixes = {study.labels.get_version_suffix(run.record.problem) for run in study.results}
    if len(suffixes) > 1:
        labels = {study.labels.get_family_label(run.record) for run in study.results}
        raise InputError(
            f"results must hold one version of the problem, got {format_names(sorted(labels))}."
        )
    return compare_searchers(study)


def compare_searchers(study: Study) -> Efficiency:
    """Compute `efficiency` for the runs of a study."""
    groups = drop_unstarted_runs(study.searchers)
    requested_target = study.target or get_shared_goal(groups)
    target = requested_target or _select_default_target(
        [[run.classes for run in runs] for runs in groups.values()], find_max_common_goal(groups)
    )
    class_counts = _find_limiting_class_counts(study, groups, target)
    notes: list[str] = []
    if any(run.classes for runs in groups.values() for run in runs):
        groups, notes = drop_empty_instances(groups, class_counts)
    elif class_counts and not any(class_counts.values()):
        notes.append(f"The census is empty for {format_names(class_counts)}.")
    class_counts = {spec: count for spec, count in class_counts.items() if 0 < count < target}
    if class_counts:
        notes.append(
            f"Fewer than {target:,} classes exist on {format_names(class_counts, max_count=3)}, "
            "so the target there is the whole census."
        )
        if len(class_counts) == len(_group_by_instance(groups)):
            target = max(class_counts.values())
            if requested_target:
                requested_target = target

    best_values = compare_best_values(groups)
    entries = best_values.ranking.places if best_values else []
    tie_breaks = {entry.searcher: entry.cost.value for entry in entries}
    goal = select_score_goal(groups, requested_target)
    scores = {}
    curves = {}
    ecdfs = {}
    for unit in UNITS:
        comparison = compare_anytime_scores(
            groups, unit, goal, class_counts=class_counts, tie_breaks=tie_breaks
        )
        if comparison:
            scores[unit] = comparison
        progress = collect_progress(select_runs_for_ranking(groups, unit, goal).groups, unit)
        curves[unit] = {name: compute_anytime_curve(runs) for name, runs in progress.items()}
        ecdfs[unit] = {name: compute_ecdf(runs, goal) for name, runs in progress.items()}
    target_comparisons = [
        _compare_at_target(groups, class_counts, *target_arguments)
        for target_arguments in _list_targets(
            groups, target, is_user_target=study.target is not None
        )
    ]
    return Efficiency(target_comparisons, scores, best_values, curves, ecdfs, notes)


def _group_by_instance(groups: RunsBySearcher) -> dict[str, list[Result]]:
    return group_by((run for runs in groups.values() for run in runs), get_problem_spec)


def _find_limiting_class_counts(
    study: Study, groups: RunsBySearcher, target: int
) -> dict[str, int]:
    """Look up the class counts of the instances on which no run reached `target`."""
    instances = _group_by_instance(groups).values()
    return find_class_counts(
        study, (runs for runs in instances if max(run.classes for run in runs) < target)
    )


def _select_default_target(discovery_counts: Iterable[Sequence[int]], max_target: float) -> int:
    """Return the largest round number that the median successful searcher typically reaches."""
    medians = sorted(float(np.median(counts)) for counts in discovery_counts)
    medians = [median for median in medians if median >= 1] or [1]
    limit = min(medians[(len(medians) - 1) // 2], max_target)
    return max(target for target in _ROUND_TARGETS if target <= limit)


def _list_targets(
    groups: RunsBySearcher, target: int, is_user_target: bool
) -> list[tuple[Counting, int, bool]]:
    """Return `(counting, target, has_main_level)` for each comparison, the main one last."""
    targets: list[tuple[Counting, int, bool]] = [
        ("classes", count, count == target) for count in sorted({1, target})
    ]
    if any(runs[0].record.problem.separation for runs in groups.values()):
        progress = collect_progress(groups, "evaluations", "separated solutions")
        discovery_counts = [[run.find_count for run in runs] for runs in progress.values()]
        separated_target = _select_default_target(discovery_counts, find_max_common_goal(groups))
        if separated_target > 1:
            index = len(targets) - 1 if is_user_target else len(targets)
            targets.insert(index, ("separated solutions", separated_target, not is_user_target))
    return targets


def _compare_at_target(
    groups: RunsBySearcher,
    class_counts: Mapping[str, int],
    counting: Counting,
    target: int,
    has_main_level: bool,
) -> FixedTargetComparison:
    def collect(selected_groups: RunsBySearcher, unit: Unit) -> dict[str, Costs]:
        exact_target = target if counting == "classes" else 0
        progress = collect_progress(
            selected_groups, unit, counting, exact_target, class_counts=class_counts
        )
        return {searcher: collect_costs(runs, target) for searcher, runs in progress.items()}

    evaluation_selection = select_runs_for_ranking(groups, "evaluations", target)
    time_selection = select_runs_for_ranking(groups, "seconds", target)
    evaluation_costs = collect(evaluation_selection.groups, "evaluations")
    unranked_groups = {
        name: runs for name, runs in groups.items() if name not in time_selection.groups
    }
    unranked_costs = collect(unranked_groups, "seconds")
    return FixedTargetComparison(
        counting,
        target,
        rank_costs(evaluation_costs, MAIN_LEVEL if has_main_level else MINOR_LEVEL),
        rank_costs(
            collect(time_selection.groups, "seconds"), SIDE_LEVEL if has_main_level else MINOR_LEVEL
        ),
        {name: estimate_expected_cost(costs) for name, costs in unranked_costs.items()},
        list(
            dict.fromkeys(
                [
                    *evaluation_selection.notes,
                    *time_selection.notes,
                    *_describe_unsolved(evaluation_costs),
                ]
            )
        ),
    )


def _describe_unsolved(costs: Mapping[str, Costs]) -> list[str]:
    searchers = [
        searcher
        for searcher, sample in costs.items()
        if sample.successes and not all(part.successes for part in sample.by_instance.values())
    ]
    if not searchers:
        return []
    return [
        f"On some instances no run of {format_names(searchers)} reached the target. The cost "
        "assumes a restart on a new instance, so it understates the mean over instances."
    ]
