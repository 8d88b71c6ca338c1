"""Selection of the runs that can be compared fairly. No rule here depends on what a run found."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from vacuabench.analysis.pooling import RunsBySearcher, is_white_box
from vacuabench.analysis.progress import get_problem_spec
from vacuabench.formats import numbers
from vacuabench.statistics.costs import Unit
from vacuabench.storage.result import Result

_MAX_CONTENDED_FRACTION = 0.2
"""Long runs are contended more often, so dropping more than this fraction biases the rest."""
_MAX_NAMED_COUNT = 10


class Selection[Run](NamedTuple):
    """The selected runs of each searcher, and notes that name the excluded runs."""

    groups: dict[str, list[Run]]
    notes: list[str]


def format_names(names: Iterable[str], max_count: int = _MAX_NAMED_COUNT) -> str:
    """Format up to `max_count` of `names` as a list, followed by the number of the others."""
    names = list(names)
    if len(names) > max_count:
        names[max_count:] = [f"{len(names) - max_count:,} more"]
    return numbers.format_list(names)


def format_omitted_runs(
    groups: Mapping[str, Sequence[object]], selected_groups: Mapping[str, Sequence[object]]
) -> str:
    """Count each searcher's runs in `groups` that `selected_groups` lacks, or return ""."""
    counts = {name: len(runs) - len(selected_groups.get(name, ())) for name, runs in groups.items()}
    parts = [
        f"{numbers.format_count(count, 'run')} of {name}" for name, count in counts.items() if count
    ]
    return format_names(parts) if parts else ""


def filter_runs[Run](
    groups: Mapping[str, Sequence[Run]], predicate: Callable[[Run], object]
) -> dict[str, list[Run]]:
    """Return the runs that satisfy `predicate`, without the searchers that have none."""
    filtered_groups = {searcher: list(filter(predicate, runs)) for searcher, runs in groups.items()}
    return {searcher: runs for searcher, runs in filtered_groups.items() if runs}


def drop_unstarted_runs(groups: RunsBySearcher) -> RunsBySearcher:
    """Drop the runs that failed or were interrupted before their first evaluation."""
    return filter_runs(groups, lambda run: run.evaluations or run.status.is_complete)


def select_comparable_runs(groups: RunsBySearcher, unit: Unit) -> RunsBySearcher:
    """Select black-box searchers for evaluations, and the commonest processor for seconds."""
    if unit == "evaluations":
        return {searcher: runs for searcher, runs in groups.items() if not is_white_box(runs)}
    cpus = [run.record.hardware.cpu for runs in groups.values() for run in runs]
    commonest_cpu = statistics.mode(cpus) if cpus else ""
    return filter_runs(groups, lambda run: run.record.hardware.cpu == commonest_cpu)


def drop_contended_runs(groups: RunsBySearcher) -> Selection[Result]:
    """Drop the runs that waited for a CPU, and all runs of a searcher with many such runs."""
    selected_groups = {
        searcher: runs
        for searcher, runs in filter_runs(groups, lambda run: not run.record.is_contended).items()
        if len(runs) >= (1 - _MAX_CONTENDED_FRACTION) * len(groups[searcher])
    }
    if not (omitted_runs := format_omitted_runs(groups, selected_groups)):
        return Selection(selected_groups, [])
    note = (
        f"Times are not ranked for {omitted_runs}, because of contention for a CPU. Run them "
        "again with fewer --jobs or on an idle machine."
    )
    return Selection(selected_groups, [note])


def select_shared_instances[Run](
    groups: Mapping[str, list[Run]], get_instance: Callable[[Run], str]
) -> Selection[Run]:
    """Select the runs on the instances that every searcher has.

    Args:
        groups: The runs of each searcher.
        get_instance: Returns the name of a run's instance.

    Returns:
        The selection. If the searchers share no instance, it contains every run and a note.
    """
    instance_sets = [set(map(get_instance, runs)) for runs in groups.values()]
    all_instances = set().union(*instance_sets)
    shared_instances = all_instances.intersection(*instance_sets)
    if shared_instances == all_instances:
        return Selection(dict(groups), [])
    if not shared_instances:
        note = (
            "No instance has runs of every searcher, so the estimates are not comparable. Each "
            "pair is tested only on the instances that it shares."
        )
        return Selection(dict(groups), [note])
    instance_count = numbers.format_count(len(shared_instances), "instance")
    note = (
        f"Searchers are compared on the {instance_count} that all share. "
        f"Left out: {format_names(sorted(all_instances - shared_instances))}."
    )
    return Selection(filter_runs(groups, lambda run: get_instance(run) in shared_instances), [note])


def select_runs_for_ranking(
    groups: RunsBySearcher,
    unit: Unit,
    goal: int,
    get_instance: Callable[[Result], str] = get_problem_spec,
) -> Selection[Result]:
    """Apply every rule for a ranking by the cost of `goal` classes in `unit`.

    Args:
        groups: The runs of each searcher.
        unit: The unit of cost.
        goal: The number of classes. Runs that stop at fewer are dropped, unless a searcher has no
            others.
        get_instance: Returns the name of a run's instance.
    """
    started_groups = drop_unstarted_runs(groups)
    groups = select_comparable_runs(started_groups, unit)
    notes: list[str] = []
    if unit == "seconds":
        if omitted_runs := format_omitted_runs(started_groups, groups):
            notes.append(
                f"Times are not ranked for {omitted_runs}, which ran on another processor."
            )
        groups, contention_notes = drop_contended_runs(groups)
        notes += contention_notes
    selected_groups = groups | filter_runs(groups, lambda run: get_goal(run) >= goal)
    if omitted_runs := format_omitted_runs(groups, selected_groups):
        notes.append(f"Left out for a goal below {goal:,} classes: {omitted_runs}.")
    shared_selection = select_shared_instances(selected_groups, get_instance)
    return Selection(shared_selection.groups, notes + shared_selection.notes)


def get_goal(run: Result) -> float:
    """Return the number of classes at which a run stops, which is infinite without a goal."""
    return run.record.budget.goal or math.inf


def get_shared_goal(groups: RunsBySearcher) -> int | None:
    """Return the goal of the runs if all have the same one, and otherwise None."""
    goals = {run.record.budget.goal for runs in groups.values() for run in runs}
    return goals.pop() if len(goals) == 1 else None


def find_max_common_goal(groups: RunsBySearcher) -> float:
    """Return the largest number of classes that some run of every searcher may reach."""
    return min((max(map(get_goal, runs)) for runs in groups.values()), default=math.inf)
