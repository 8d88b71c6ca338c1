"""Finds the changes to user code that only its results show, such as an edited data file.

Two attempts at one run that disagree prove that something changed between their campaigns. All
runs of that plugin from before the later campaign are then marked as superseded.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vacuabench.core.budget import Status
from vacuabench.registry.versions import VALUES_KEY
from vacuabench.storage.record import Component, Record
from vacuabench.storage.result import Result
from vacuabench.utils.errors import InputError
from vacuabench.utils.grouping import group_by

_ROLES = ("problem", "searcher")

type _PluginKey = tuple[str, str, str]
"""The role, the name and the code version of a plugin."""


class _Change(NamedTuple):
    """A plugin changed after the campaign `earlier_time`, and by the campaign `later_time`."""

    later_time: str
    earlier_time: str
    plugin: _PluginKey


def mark_superseded_runs(results: list[Result]) -> list[Result]:
    """Return `results` with `superseded_at` set on the components of earlier versions."""
    chronological_results = sorted(results, key=lambda result: result.record.campaign_time)
    boundaries: dict[_PluginKey, list[str]] = defaultdict(list)
    changes = {
        *_find_probe_changes(chronological_results),
        *_find_result_changes(chronological_results),
    }
    # Select the fewest boundaries that explain all changes, so that a plan's shards stay together.
    for change in sorted(changes):
        times = boundaries[change.plugin]
        is_explained = bool(times) and times[-1] > change.earlier_time
        if change.earlier_time < change.later_time and not is_explained:
            times.append(change.later_time)
    if not boundaries:
        return results
    return [_mark_result(result, boundaries) for result in results]


def _mark_result(result: Result, boundaries: dict[_PluginKey, list[str]]) -> Result:
    record = result.record
    marked_components = {}
    for role in _ROLES:
        times = boundaries.get(_get_plugin_key(record, role), [])
        index = bisect.bisect_right(times, record.campaign_time)
        if index < len(times):
            component: Component = getattr(record, role)
            marked_components[role] = component.model_copy(update={"superseded_at": times[index]})
    if not marked_components:
        return result
    return result.with_record(record.model_copy(update=marked_components))


def _find_probe_changes(chronological_results: list[Result]) -> Iterator[_Change]:
    records = (
        result.record
        for result in chronological_results
        if VALUES_KEY in result.record.problem.observed
    )
    for same_problem in group_by(records, lambda record: _get_inputs(record.problem)).values():
        for earlier, later in itertools.pairwise(same_problem):
            if earlier.problem.observed[VALUES_KEY] != later.problem.observed[VALUES_KEY]:
                plugin = _get_plugin_key(later, "problem")
                yield _Change(later.campaign_time, earlier.campaign_time, plugin)


def _find_result_changes(chronological_results: list[Result]) -> Iterator[_Change]:
    def get_run_key(result: Result) -> object:
        record = result.record
        return (
            _get_inputs(record.problem),
            record.problem.observed.get(VALUES_KEY),
            _get_inputs(record.searcher),
            record.seed,
            record.budget if record.reads_budget else None,
        )

    comparable_results = (
        result for result in chronological_results if _is_comparable(result.record)
    )
    for attempts in group_by(comparable_results, get_run_key).values():
        # An interrupted attempt may be too short to show a change, so the longest is the reference.
        reference = attempts[0]
        last_agreeing_time = reference.record.campaign_time
        for attempt in attempts[1:]:
            record = attempt.record
            if _do_attempts_differ(reference, attempt):
                role = "searcher" if record.searcher.is_user_code else "problem"
                plugin = _get_plugin_key(record, role)
                yield _Change(record.campaign_time, last_agreeing_time, plugin)
            elif attempt.evaluations < reference.evaluations:
                continue
            reference = attempt
            last_agreeing_time = record.campaign_time


def _is_comparable(record: Record) -> bool:
    has_user_code = record.problem.is_user_code or record.searcher.is_user_code
    # A failed run may have lost solutions to verification, or been killed after its checkpoint.
    has_exact_counts = record.status is not Status.FAILED and record.reads_budget is not None
    return has_user_code and record.is_repeatable and has_exact_counts and not record.outside


def _do_attempts_differ(first: Result, second: Result) -> bool:
    """Return whether two attempts disagree within the evaluations that both made."""
    shorter, longer = sorted((first, second), key=lambda result: result.evaluations)
    ended_by_itself = shorter.status in (Status.FINISHED, Status.SKIPPED)
    if ended_by_itself and shorter.evaluations < longer.evaluations:
        return True
    try:
        traces = [_extract_trace(result, shorter.evaluations) for result in (shorter, longer)]
    except InputError:  # the file is gone or damaged, which its reader reports
        return False
    if not all(map(np.array_equal, *traces, strict=True)):
        return True
    # The shorter run's last point may have been merged with later improvements in the longer.
    shorter_curve = shorter.best_curve
    longer_curve = longer.best_curve
    if shorter_curve is None or longer_curve is None:
        return False
    point_count = len(shorter_curve.values)
    if shorter.evaluations < longer.evaluations:
        point_count = max(0, point_count - 1)
    return not all(
        np.array_equal(shorter_column[:point_count], longer_column[:point_count])
        for shorter_column, longer_column in zip(shorter_curve, longer_curve, strict=True)
    )


def _extract_trace(result: Result, evaluation_limit: int) -> list[np.ndarray]:
    """Return the keys, discovery times and classes of the solutions up to `evaluation_limit`."""
    solutions = result.found
    count = np.searchsorted(solutions.stamps["evaluations"], evaluation_limit, "right")
    stamps = solutions.stamps[:count]
    return [solutions.keys[:count], stamps["evaluations"], stamps["class_number"]]


def _get_plugin_key(record: Record, role: str) -> _PluginKey:
    component: Component = getattr(record, role)
    return role, component.name, component.code_version


def _get_inputs(component: Component) -> object:
    """Return a component's spec, version and observations, excluding its probe values."""
    observations = (item for item in component.observed.items() if item[0] != VALUES_KEY)
    return component.spec, component.version, frozenset(observations)
