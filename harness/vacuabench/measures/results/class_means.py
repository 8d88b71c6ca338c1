"""The mean number of classes of each searcher on one problem, at their shared budget."""

from dataclasses import dataclass

import numpy as np

from vacuabench.analysis.class_counts import find_class_counts
from vacuabench.analysis.pooling import RunsBySearcher, is_white_box
from vacuabench.analysis.progress import get_problem_spec
from vacuabench.analysis.selection import (
    drop_unstarted_runs,
    format_names,
    format_omitted_runs,
    select_shared_instances,
)
from vacuabench.analysis.study import Study
from vacuabench.core.budget import Status
from vacuabench.formats import numbers
from vacuabench.measures.results.shared_budget import (
    SharedBudget,
    count_classes,
    is_stopped_by_goal,
    select_shared_budget,
)
from vacuabench.statistics.best_mean import BestMean, estimate_mean_count, find_best_mean
from vacuabench.statistics.costs import Unit
from vacuabench.statistics.estimates import Estimate, estimate_mean
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Floats
from vacuabench.utils.grouping import group_by


@dataclass(frozen=True)
class SearcherResult:
    """One cell of the results table.

    Attributes:
        searcher: The label of the searcher.
        kind: The searcher's qualifier, such as "white-box", or "".
        runs: The number of runs in the mean.
        instances: The number of instances. If there are several, the interval is over their means.
        classes: The mean number of classes of a run.
        recall: The mean fraction of all classes that a run finds, if their number is known.
        stopped_at_goal: The number of runs that their goal ended early. If there are any,
            `classes` is a lower bound.
    """

    searcher: str
    kind: str
    runs: int
    instances: int
    classes: Estimate
    recall: Estimate | None
    stopped_at_goal: int


@dataclass(frozen=True)
class ProblemResults:
    """One column of the results table.

    Attributes:
        problem: The label of the problem.
        family: The label that all instances of the problem share.
        budget: The shared budget, in `unit`.
        unit: The unit of cost.
        has_goal: Whether any run has a goal.
        searchers: The result of each searcher, by its label.
        comparison: The test of the highest mean, or None if no two searchers are comparable.
        notes: Sentences that name the excluded runs.
    """

    problem: str
    family: str
    budget: float
    unit: Unit
    has_goal: bool
    searchers: dict[str, SearcherResult]
    comparison: BestMean | None
    notes: list[str]

    @property
    def best_searcher(self) -> str | None:
        """The searcher that the runs show to be best, if there is one."""
        return self.comparison.leader if self.comparison and self.comparison.is_shown else None


def compute_problem_results(study: Study) -> ProblemResults | None:
    """Compute the results of a study of one problem, or return None if no run has started."""
    groups = drop_unstarted_runs(study.searchers)
    if not groups:
        return None
    class_counts = _find_all_class_counts(study, groups)
    if class_counts:  # Recall needs the classes as the installed problem defines them.
        groups = drop_unstarted_runs(study.part(study.label, study.verified).searchers)
    budget = select_shared_budget(groups)
    notes = _describe_budget(study, groups, budget)
    selected_groups, instance_notes = select_shared_instances(budget.groups, get_problem_spec)
    counts = {name: _count_by_instance(runs, budget) for name, runs in selected_groups.items()}
    searchers = {
        name: SearcherResult(
            searcher=name,
            kind=study.get_searcher_kind(name),
            runs=len(runs),
            instances=len(counts[name]),
            classes=_estimate_classes(counts[name], class_counts),
            recall=_estimate_recall(counts[name], class_counts),
            stopped_at_goal=sum(
                is_stopped_by_goal(run, budget.unit, budget.amount) for run in runs
            ),
        )
        for name, runs in selected_groups.items()
    }
    all_runs = [run for runs in selected_groups.values() for run in runs]
    comparison = None
    if budget.unit == "seconds" and (reason := _describe_timing_caveat(all_runs)):
        notes.append(f"No searcher is marked as best, because {reason}.")
    else:
        comparable_counts = {
            name: counts[name]
            for name, runs in selected_groups.items()
            if budget.unit == "seconds" or not is_white_box(runs)
        }
        comparison = _compare_searchers(comparable_counts, searchers)
    problem_labels = {study.labels.get_problem_label(run.record) for run in all_runs}
    return ProblemResults(
        problem=problem_labels.pop() if len(problem_labels) == 1 else study.label,
        family=study.label,
        budget=budget.amount,
        unit=budget.unit,
        has_goal=any(run.record.budget.goal for run in all_runs),
        searchers=searchers,
        comparison=comparison,
        notes=notes + instance_notes,
    )


def _find_all_class_counts(study: Study, groups: RunsBySearcher) -> dict[str, int]:
    """Return the number of classes of each instance, or an empty dict if any is unknown."""
    class_counts: dict[str, int] = {}
    instances = group_by((run for runs in groups.values() for run in runs), get_problem_spec)
    for spec, runs in instances.items():
        class_counts |= find_class_counts(study, [runs])
        if spec not in class_counts:
            return {}
    return class_counts


def _describe_budget(study: Study, groups: RunsBySearcher, budget: SharedBudget) -> list[str]:
    notes = []
    cost = numbers.format_cost(budget.amount, budget.unit)
    if omitted_runs := format_omitted_runs(groups, budget.groups):
        notes.append(f"Left out as too short for {cost}, whatever they found: {omitted_runs}.")
    failed_searchers = [
        name
        for name, runs in budget.groups.items()
        if any(run.status is Status.FAILED for run in runs)
    ]
    if failed_searchers:
        notes.append(f"Failed runs of {format_names(failed_searchers)} count with what they found.")
    if any(run.record.pretraining for runs in budget.groups.values() for run in runs):
        notes.append("Pre-training counts towards the budget.")
    planning_searchers = [
        name
        for name, runs in budget.groups.items()
        if any(_has_planned_beyond(run, budget) for run in runs)
    ]
    if planning_searchers:
        notes.append(f"The runs of {format_names(planning_searchers)} planned for a larger budget.")
    if any(result.status is Status.IMPORTED for result in study.results):
        notes.append("Imported solutions have no budget, and are left out.")
    return notes


def _has_planned_beyond(run: Result, budget: SharedBudget) -> bool:
    """Return whether the searcher read a limit that is above the shared budget."""
    limits = run.record.budget
    limit = limits.evals if budget.unit == "evaluations" else limits.seconds
    return bool(run.record.reads_budget) and (limit or 0) > budget.amount


def _describe_timing_caveat(runs: list[Result]) -> str:
    """Return why the times of `runs` are not comparable, or ""."""
    if len({run.record.hardware.cpu for run in runs}) > 1:
        return "the runs used different processors"
    is_contended = any(run.record.is_contended for run in runs)
    return "some runs contended for a CPU" if is_contended else ""


def _count_by_instance(runs: list[Result], budget: SharedBudget) -> dict[str, Floats]:
    instances = group_by(runs, get_problem_spec)
    return {
        spec: np.array([count_classes(run, budget.unit, budget.amount) for run in instances[spec]])
        for spec in sorted(instances)
    }


def _get_replicates(values_by_instance: dict[str, Floats]) -> Floats:
    """Return the values of the runs on a single instance, or else the mean of each instance."""
    samples = list(values_by_instance.values())
    return samples[0] if len(samples) == 1 else np.array([sample.mean() for sample in samples])


def _estimate_classes(counts: dict[str, Floats], class_counts: dict[str, int]) -> Estimate:
    if len(counts) > 1:
        return estimate_mean(_get_replicates(counts), 0.0)
    ((spec, run_counts),) = counts.items()
    return estimate_mean_count(run_counts, float(class_counts.get(spec, np.inf)))


def _estimate_recall(counts: dict[str, Floats], class_counts: dict[str, int]) -> Estimate | None:
    if not all(class_counts.get(spec) for spec in counts):
        return None
    if len(counts) == 1:
        class_count = class_counts[next(iter(counts))]
        return _estimate_classes(counts, class_counts).transform(lambda mean: mean / class_count)
    recalls = {spec: values / class_counts[spec] for spec, values in counts.items()}
    return estimate_mean(_get_replicates(recalls), 0.0, 1.0)


def _compare_searchers(
    counts: dict[str, dict[str, Floats]], searchers: dict[str, SearcherResult]
) -> BestMean | None:
    instance_sets = {tuple(by_instance) for by_instance in counts.values()}
    if len(counts) < 2 or len(instance_sets) > 1:
        return None
    runs_per_pair = None
    if len(instance_sets.pop()) > 1:
        runs_per_pair = min(min(map(len, by_instance.values())) for by_instance in counts.values())
    samples = {name: _get_replicates(by_instance) for name, by_instance in counts.items()}
    comparison = find_best_mean(samples, runs_per_pair)
    # The mean of a rival that stopped at its goal is only a lower bound, so no leader is shown.
    rivals = (searchers[name] for name in counts if name != comparison.leader)
    return None if any(rival.stopped_at_goal for rival in rivals) else comparison
