"""The exact number of classes of each problem instance in a study, where a census gives it."""

from collections.abc import Iterable

from vacuabench.analysis.pooling import RunsBySearcher
from vacuabench.analysis.progress import get_problem_spec
from vacuabench.analysis.selection import Selection, filter_runs, format_names
from vacuabench.analysis.study import Study
from vacuabench.analysis.traces import load_trace
from vacuabench.formats import numbers
from vacuabench.storage.result import Result

MAX_CENSUS_DIMENSION = 10**4
"""A larger problem is not built to look up its ground truth, since building it is slow."""


def find_class_counts(study: Study, instances: Iterable[list[Result]]) -> dict[str, int]:
    """Look up the number of classes of some instances.

    Args:
        study: The study that contains the runs.
        instances: The runs on each instance.

    Returns:
        The number of classes by the spec of the instance, where it is known.
    """
    class_counts = {}
    for runs in instances:
        best_run = max(runs, key=lambda run: run.classes)
        if load_trace(best_run).dimension > MAX_CENSUS_DIMENSION:
            continue
        spec = get_problem_spec(best_run)
        truth = study.part(spec, [best_run]).find_truth("brief")
        # If a run has more classes than the census, the census belongs to a different problem.
        if truth and truth.classes >= best_run.classes:
            class_counts[spec] = truth.classes
    return class_counts


def drop_empty_instances(groups: RunsBySearcher, class_counts: dict[str, int]) -> Selection[Result]:
    """Drop the runs on instances that have no solution, according to `class_counts`."""
    empty_instances = [spec for spec, count in class_counts.items() if count == 0]
    if not empty_instances:
        return Selection(groups, [])
    note = (
        f"Left out: {numbers.format_count(len(empty_instances), 'instance')} with an empty census "
        f"({format_names(empty_instances)})."
    )
    selected_groups = filter_runs(groups, lambda run: class_counts.get(get_problem_spec(run)) != 0)
    return Selection(selected_groups, [note])
