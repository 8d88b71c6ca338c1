"""The growth of each searcher's costs over the sizes of one problem."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from vacuabench.analysis.class_counts import (
    MAX_CENSUS_DIMENSION,
    drop_empty_instances,
    find_class_counts,
)
from vacuabench.analysis.pooling import RunsBySearcher
from vacuabench.analysis.progress import get_problem_spec, load_progress
from vacuabench.analysis.selection import (
    drop_contended_runs,
    drop_unstarted_runs,
    format_names,
    get_goal,
    select_comparable_runs,
)
from vacuabench.analysis.study import Study
from vacuabench.analysis.traces import load_trace
from vacuabench.formats import numbers
from vacuabench.measures.scaling.later_costs import (
    MAX_LATER_COUNT,
    collect_later_costs,
    estimate_available_classes,
)
from vacuabench.statistics.costs import UNITS, Unit
from vacuabench.statistics.growth import Growth, fit_growth
from vacuabench.statistics.progress import collect_costs
from vacuabench.storage.record import ProblemRecord
from vacuabench.storage.result import Result
from vacuabench.utils.grouping import group_by


@dataclass(frozen=True)
class Scaling:
    """The growth of one searcher's costs in one unit.

    Attributes:
        searcher: The label of the searcher.
        unit: The unit of cost.
        first: The cost of the first solution.
        later: The mean cost per further class: see `collect_later_costs`.
    """

    searcher: str
    unit: Unit
    first: Growth
    later: Growth


@dataclass(frozen=True)
class ProblemSize:
    """One size of a size series.

    Attributes:
        problem: The first instance of this size.
        instances: The number of instances that are analysed.
        empty_instances: The number of further instances, excluded because their census is empty.
        facts: The facts that the instances report. Numbers that differ are medians.
        log10_density: log10 of the fraction of starting states that are solutions. None if it is
            unknown, or if there are several instances.
        density_is_exact: Whether the density comes from a census.
    """

    problem: ProblemRecord
    instances: int
    empty_instances: int
    facts: dict[str, int | float | str]
    log10_density: float | None = None
    density_is_exact: bool = False


@dataclass(frozen=True)
class SizeSeries:
    """The sizes of a problem, and the growth of each searcher's costs over them.

    Attributes:
        rungs: The sizes, in increasing order.
        fits: One entry for each unit and each searcher that ran at two sizes or more.
        notes: Sentences that name the excluded instances and searchers.
    """

    rungs: list[ProblemSize]
    fits: list[Scaling]
    notes: list[str]

    @property
    def size_name(self) -> str:
        """The name of the size, such as "N"."""
        return self.rungs[0].problem.size_name

    @property
    def main_fits(self) -> list[Scaling]:
        """The fits in evaluations, unless those in seconds cover more searchers."""
        return max(group_by(self.fits, lambda fit: fit.unit).values(), key=len)


def analyse_size_series(study: Study) -> SizeSeries:
    """Fit the growth of each searcher's costs, for a study of several sizes of one problem."""
    groups = drop_unstarted_runs(study.searchers)
    all_runs = sorted((run for runs in groups.values() for run in runs), key=_get_size)
    instances_by_size = {
        size: group_by(runs, get_problem_spec)
        for size, runs in group_by(all_runs, _get_size).items()
    }
    available_classes: dict[str, float] = {}
    class_counts: dict[str, int] = {}
    for instances in instances_by_size.values():
        available_classes |= {
            spec: estimate_available_classes(runs) for spec, runs in instances.items()
        }
        class_counts |= find_class_counts(
            study,
            (runs for runs in instances.values() if _needs_census(runs, len(instances))),
        )
    groups, notes = drop_empty_instances(groups, class_counts)
    notes += _describe_unknown_instances(instances_by_size.values(), class_counts)
    fits = [
        fit
        for unit in UNITS
        for fit in _fit_searchers(groups, unit, available_classes | class_counts)
    ]
    if searchers := [name for name, runs in groups.items() if len(set(map(_get_size, runs))) < 2]:
        notes.append(f"Left out of scaling for having one size only: {format_names(searchers)}.")
    sizes = [
        _describe_size(study, instances, class_counts) for instances in instances_by_size.values()
    ]
    return SizeSeries(sizes, fits, notes)


def _get_size(run: Result) -> int:
    return run.record.problem.size


def _needs_census(runs: Sequence[Result], instance_count: int) -> bool:
    """Return whether an instance's census could change its costs enough to be worth a look-up."""
    max_class_count = max(run.classes for run in runs)
    # One instance of a size is looked up anyway, for its density.
    sufficient_count = MAX_LATER_COUNT if instance_count == 1 else 2
    return max_class_count < min(sufficient_count, max(map(get_goal, runs)))


def _describe_unknown_instances(
    sizes: Iterable[Mapping[str, list[Result]]], class_counts: Mapping[str, int]
) -> list[str]:
    """Name the unsolved instances without a census, at the sizes that have several instances."""
    specs = [
        spec
        for instances in sizes
        for spec, runs in instances.items()
        if len(instances) > 1 and spec not in class_counts and not any(run.classes for run in runs)
    ]
    if not specs:
        return []
    count = numbers.format_count(len(specs), "instance")
    return [
        f"Counted as unsolved, though perhaps empty: {count} with no solution and no census "
        f"({format_names(specs, max_count=3)}). A larger budget or a stored census settles this."
    ]


def _fit_searchers(
    groups: RunsBySearcher, unit: Unit, available_classes: Mapping[str, float]
) -> list[Scaling]:
    fits = []
    for searcher, runs in select_comparable_runs(groups, unit).items():
        by_size = group_by(runs, _get_size)
        if len(by_size) < 2:
            continue
        first_costs = {
            size: collect_costs(
                [load_progress(run, unit, instance=get_problem_spec(run)) for run in size_runs], 1
            )
            for size, size_runs in by_size.items()
        }
        later_costs = {
            size: collect_later_costs(size_runs, unit, available_classes)
            for size, size_runs in by_size.items()
        }
        growths = [fit_growth(first_costs, unit), fit_growth(later_costs, unit)]
        if unit == "seconds" and _has_contended_size(by_size):
            growths = list(map(_withhold_verdict, growths))
        fits.append(Scaling(searcher, unit, *growths))
    return fits


def _has_contended_size(by_size: Mapping[int, list[Result]]) -> bool:
    groups = {str(size): runs for size, runs in by_size.items()}
    return len(drop_contended_runs(groups).groups) < len(groups)


def _withhold_verdict(growth: Growth) -> Growth:
    reason = "the runs contended for a CPU; run them again with fewer --jobs or on an idle machine"
    points = [replace(point, local_exponent=None) for point in growth.points]
    return Growth(growth.unit, points, "undecided", "unknown", None, reason=reason)


def _describe_size(
    study: Study, instances: Mapping[str, list[Result]], class_counts: Mapping[str, int]
) -> ProblemSize:
    # A run that failed during set-up has no facts.
    runs = [
        max(instance_runs, key=lambda run: len(run.record.problem.facts))
        for instance_runs in instances.values()
    ]
    problems = [run.record.problem for run in runs]
    empty_count = sum(class_counts.get(spec) == 0 for spec in instances)
    size = ProblemSize(problems[0], len(runs) - empty_count, empty_count, _merge_facts(problems))
    if len(runs) > 1 or load_trace(runs[0]).dimension > MAX_CENSUS_DIMENSION:
        return size
    instance_study = study.part(problems[0].spec, runs)
    if instance_study.ground_truth_source is None:
        return size
    truth = instance_study.find_truth("brief")
    density = instance_study.ground_truth_source.compute_log10_density(truth, "brief")
    return replace(size, log10_density=density, density_is_exact=truth is not None)


def _merge_facts(problems: Sequence[ProblemRecord]) -> dict[str, int | float | str]:
    facts: dict[str, int | float | str] = {}
    for name, first_value in problems[0].facts.items():
        values = [problem.facts.get(name) for problem in problems]
        numeric_values = [value for value in values if isinstance(value, int | float)]
        if len(set(values)) == 1:
            facts[name] = first_value
        elif len(numeric_values) == len(values):
            facts[name] = statistics.median(numeric_values)
    return facts
