"""A bounded summary of each run's discoveries, so that a report need not keep the arrays."""

import weakref
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

from vacuabench.engine.solutions import Solutions
from vacuabench.statistics.checkpoints import COUNT_GRID, DENSE_COUNT_LIMIT
from vacuabench.statistics.costs import UNITS, Unit
from vacuabench.statistics.progress import subsample_finds
from vacuabench.storage.record import Record
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Floats, Ints
lazy from vacuabench.analysis.separation import find_separated_solutions

type Counting = Literal["classes", "separated solutions"]
type Finds = dict[Unit, tuple[Ints, Floats]]
"""For each unit, the result of `subsample_finds`, with any pre-training cost added."""

MAX_SEPARATED_COUNT = 100
"""The default number of separated solutions to find in a run."""
_GRID_COUNTS = frozenset(COUNT_GRID.tolist())


@dataclass(frozen=True, slots=True)
class RunTrace:
    """The part of a run's arrays that pooling, efficiency and scaling use.

    Attributes:
        finds: The costs at which the run discovered its classes.
        first_class_keys: The keys of its first `DENSE_COUNT_LIMIT` classes.
        start_signature: Equal for runs whose paths agree up to the first solution. None if the run
            found no solution.
        dimension: The number of entries of a state.
    """

    finds: Finds
    first_class_keys: Ints
    start_signature: Hashable | None
    dimension: int


_traces: weakref.WeakKeyDictionary[Result, RunTrace] = weakref.WeakKeyDictionary()
_finds_by_target: weakref.WeakKeyDictionary[Result, dict[tuple[Counting, int], Finds]] = (
    weakref.WeakKeyDictionary()
)


def load_trace(result: Result) -> RunTrace:
    """Return the trace of a run. Its arrays are read on the first call only."""
    if trace := _traces.get(result):
        return trace
    contents = result.contents
    solutions = contents.found
    start_signature = None
    if len(solutions):
        improvements = contents.best.evaluations.tobytes() if contents.best else b""
        first_evaluations = int(solutions.stamps["evaluations"][0])
        start_signature = int(solutions.keys[0]), first_evaluations, hash(improvements)
    trace = RunTrace(
        _extract_finds(result.record, solutions, solutions.first_of_class),
        solutions.class_keys[:DENSE_COUNT_LIMIT].copy(),
        start_signature,
        solutions.space.dimension,
    )
    _traces[result] = trace
    return trace


def load_finds(result: Result, counting: Counting = "classes", target: int = 0) -> Finds:
    """Return the costs of a run's discoveries, in each unit.

    Args:
        result: The run.
        counting: What counts as a discovery.
        target: A number of discoveries whose cost must be exact. Separated solutions are counted
            up to `target`, or up to `MAX_SEPARATED_COUNT` if it is 0.
    """
    if counting == "classes" and (target in _GRID_COUNTS or not 0 < target < result.classes):
        return load_trace(result).finds
    cache = _finds_by_target.setdefault(result, {})
    if (counting, target) not in cache:
        solutions = result.found
        if counting == "classes":
            indices = solutions.first_of_class
        else:
            min_distance = result.record.problem.separation
            max_count = target or MAX_SEPARATED_COUNT
            indices = find_separated_solutions(solutions, min_distance, max_count)
        cache[counting, target] = _extract_finds(result.record, solutions, indices, target)
    return cache[counting, target]


def _extract_finds(record: Record, solutions: Solutions, indices: Ints, target: int = 0) -> Finds:
    return {
        unit: subsample_finds(
            solutions.stamps[unit][indices] + float(record.get_pretraining_cost(unit)), unit, target
        )
        for unit in UNITS
    }
