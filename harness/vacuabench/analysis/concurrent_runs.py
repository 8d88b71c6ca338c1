"""Merging of the runs of Gymnasium environments that one agent stepped together."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from vacuabench.core.budget import Status
from vacuabench.engine.curves import Curve
from vacuabench.engine.state_lists import assemble_solutions
from vacuabench.storage.record import AgentActivity
from vacuabench.storage.result import Result
from vacuabench.storage.run_file import Contents
from vacuabench.utils.arrays import Ints
from vacuabench.utils.digests import compute_digest
from vacuabench.utils.grouping import group_by


def merge_concurrent_runs(results: Iterable[Result]) -> list[Result]:
    """Replace each set of environment runs that one agent drove at the same time by one run.

    The agent learns from all its environments, so their runs are not independent, and the cost of
    a solution includes the evaluations of all of them.
    """
    runs = []
    environment_runs = {}
    for result in results:
        if result.record.agent_activity:
            environment_runs[result.record.identity] = result
        else:
            runs.append(result)

    def get_agent_key(run: Result) -> tuple[str, ...]:
        record = run.record
        process = _get_activity(run).process
        return record.problem.spec, record.problem.version, record.searcher.spec, process

    for agent_runs in group_by(environment_runs.values(), get_agent_key).values():
        runs += map(_merge_runs, _split_by_overlap(agent_runs))
    return runs


def _get_activity(run: Result) -> AgentActivity:
    assert run.record.agent_activity is not None
    return run.record.agent_activity


def _split_by_overlap(runs: list[Result]) -> Iterator[list[Result]]:
    """Yield the groups of runs whose intervals of activity are connected by overlaps."""
    group: list[Result] = []
    group_end = -np.inf
    for run in sorted(runs, key=lambda run: _get_activity(run).start):
        activity = _get_activity(run)
        if group and activity.start > group_end:
            yield group
            group = []
        group.append(run)
        group_end = max(group_end, activity.end)
    yield group


def _merge_runs(runs: list[Result]) -> Result:
    """Merge runs, sorted by their start, as if their evaluations were evenly interleaved."""
    if len(runs) == 1:
        return runs[0]
    total_evaluations = sum(run.evaluations for run in runs)

    def scale_evaluations(evaluations: Ints, run: Result) -> Ints:
        return np.rint(evaluations / run.evaluations * total_evaluations).astype(np.int64)

    start_delays = [_get_activity(run).start - _get_activity(runs[0]).start for run in runs]
    parts = []
    best_curves = []
    for run, start_delay in zip(runs, start_delays, strict=True):
        stamps = run.found.stamps.copy()
        stamps["evaluations"] = scale_evaluations(stamps["evaluations"], run)
        stamps["seconds"] += start_delay
        parts.append((run.found, stamps))
        if curve := run.best_curve:
            best_curves.append(Curve(scale_evaluations(curve.evaluations, run), curve.values))
    solutions = assemble_solutions(parts)
    # The run that ended the agent's loop is a failed run, or else a run that reached a limit.
    last_run = max(
        runs, key=lambda run: (not run.status.is_complete, run.status != Status.FINISHED)
    )
    evaluation_limits = [run.record.budget.evals or 0 for run in runs]
    fields = {
        "identity": compute_digest([run.record.identity for run in runs]),
        "budget": replace(
            last_run.record.budget, evals=sum(evaluation_limits) if all(evaluation_limits) else None
        ),
        "evaluations": total_evaluations,
        "seconds": max(run.seconds + delay for run, delay in zip(runs, start_delays, strict=True)),
        "solutions": len(solutions),
        "classes": len(solutions.class_keys),
        "agent_activity": None,
    }
    contents = Contents(solutions, {}, _merge_best_curves(best_curves))
    return last_run.with_contents(last_run.record.model_copy(update=fields), contents)


def _merge_best_curves(curves: list[Curve]) -> Curve | None:
    if not curves:
        return None
    evaluations = np.concatenate([curve.evaluations for curve in curves])
    values = np.concatenate([curve.values for curve in curves])
    order = np.lexsort((-values, evaluations))
    _, improvements = np.unique(np.maximum.accumulate(values[order]), return_index=True)
    return Curve(evaluations[order][improvements], values[order][improvements])
