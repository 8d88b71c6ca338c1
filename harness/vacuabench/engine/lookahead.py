"""A walk for numpy problems that speculatively evaluates all of a walker's neighbours in one batch.

A call of a numpy function costs far more than an additional row, and a walker at a low temperature
tries many moves from each state. A value that no searcher requests is neither counted nor recorded,
so the timings that control speculation affect only the speed of a run, and never its result.

That requires the value of a state to be independent of the rest of its batch, to the last bit.
Batches number 1, 2, 4, 8 and so on are tested for this, and a failure disables speculation.
"""

import itertools
import math
import timeit
from collections.abc import Callable
from typing import Self

import numpy as np

from vacuabench.engine.landscape import EntryWalk, Landscape, Walk
from vacuabench.jit.intrinsics import call_python
from vacuabench.jit.kernel import copy, kernel
from vacuabench.jit.struct import Callback, Struct, Var
from vacuabench.utils.arrays import Array, Floats, Ints

type BatchFunction = Callable[[Array], Array]

MAX_MOVE_COUNT = 256
_MIN_CALLS_BEFORE_BATCHING = 500
_SMOOTHING_WEIGHT = 0.1
"""The weight of the latest state in the moving average of a walker's peeks per state."""
_LINEAR_COST_RATIO = 1.6
"""If two states take this many times as long as one, the cost is linear in the batch size."""
_MIN_RELIABLE_SECONDS = 1e-4
"""Shorter timings are too noisy to show that the cost is linear."""
_DISABLED = math.inf


class NeighbourBatch(Struct):
    """The buffers for evaluating a batch of neighbours, and the measured cost of doing so."""

    states: Ints
    values: Floats
    relative_cost: Var[float] = 0.0
    """The time of a batch divided by that of one state: 0 until measured, or `_DISABLED`."""
    callback: Callback

    @classmethod
    def create(cls, function: BatchFunction, row_count: int, dimension: int) -> Self:
        """Allocate the buffers for `row_count` states, which `function` evaluates."""
        states = np.zeros((row_count, dimension), np.int64)
        values = np.zeros(row_count)
        # Counted in Python, since reading a struct field would add 10% to a cheap batch.
        batch_numbers = itertools.count(1)

        def evaluate_batch(batch: NeighbourBatch, _: int) -> None:
            try:
                is_test_due = next(batch_numbers).bit_count() == 1
                if not is_test_due:
                    values[:] = function(states)
                    return
                if not batch.relative_cost:
                    batch.relative_cost = _measure_relative_cost(function, states)
                if batch.relative_cost < _DISABLED:
                    values[:] = function(states.copy())
                    if not _matches_single_evaluations(function, states, values):
                        batch.relative_cost = _DISABLED
            except Exception:  # the run must fail only if the searcher requests the faulty state
                batch.relative_cost = _DISABLED

        return cls(states=states, values=values, callback=Callback(evaluate_batch))


def _measure_relative_cost(function: BatchFunction, states: Ints) -> float:
    def measure_seconds(row_count: int) -> float:
        return min(timeit.repeat(lambda: function(states[:row_count].copy()), number=1, repeat=3))

    single_seconds = measure_seconds(1)
    # If the cost of `value` is linear in the batch size, speculative evaluation is disabled.
    linear_cost_seconds = _LINEAR_COST_RATIO * single_seconds
    if measure_seconds(2) > linear_cost_seconds and linear_cost_seconds > _MIN_RELIABLE_SECONDS:
        return _DISABLED
    return measure_seconds(len(states)) / single_seconds


def _matches_single_evaluations(function: BatchFunction, states: Ints, values: Floats) -> bool:
    single_values = np.concatenate([function(state[None].copy()) for state in states])
    return np.array_equal(single_values, values)


class LookaheadWalk(EntryWalk):
    """An `EntryWalk` that caches the values of each walker's neighbours."""

    batch: NeighbourBatch
    cached_values: Floats
    """For each walker, the value after each move, or NaN if that is unknown."""
    peek_counts: Floats
    """For each walker, the number of peeks from its current state."""
    mean_peek_counts: Floats
    """For each walker, the moving average of `peek_counts` over its earlier states."""
    single_call_count: Var[int] = 0

    @classmethod
    def create(cls, entry_walk: Walk, landscape: Landscape, function: BatchFunction) -> Self:
        """Create a walk with the states and moves of `entry_walk`, which `function` evaluates."""
        walker_count, dimension = entry_walk.states.shape
        return cls(
            states=entry_walk.states,
            moves=entry_walk.moves,
            actions=entry_walk.actions,
            landscape=landscape,
            neighbour=np.empty(dimension, entry_walk.states.dtype),
            batch=NeighbourBatch.create(function, entry_walk.moves, dimension),
            cached_values=np.full((walker_count, entry_walk.moves), np.nan),
            peek_counts=np.zeros(walker_count),
            mean_peek_counts=np.zeros(walker_count),
        )

    @kernel
    def peek(self, walker: int, move: int) -> float:
        cached_values = self.cached_values[walker]
        self.peek_counts[walker] += 1
        expected_peek_count = max(self.peek_counts[walker], self.mean_peek_counts[walker])
        if (
            self.single_call_count >= _MIN_CALLS_BEFORE_BATCHING
            and math.isnan(cached_values[move])
            and expected_peek_count > self.batch.relative_cost
        ):
            self._evaluate_all_neighbours(walker)
        if not math.isnan(cached_values[move]):
            return cached_values[move]
        self.single_call_count += 1
        return self.evaluate_neighbour(walker, move)

    @kernel
    def load(self, walker: int) -> None:
        self.cached_values[walker, :] = np.nan
        self.peek_counts[walker] = 0

    @kernel
    def commit(self, walker: int, move: int) -> None:
        deviation = self.peek_counts[walker] - self.mean_peek_counts[walker]
        self.mean_peek_counts[walker] += _SMOOTHING_WEIGHT * deviation
        self.load(walker)

    @kernel
    def _evaluate_all_neighbours(self, walker: int) -> None:
        batch = self.batch
        for move in range(self.moves):
            copy(self.states[walker], batch.states[move])
            if self.allowed(walker, move):
                position, entry = self.decode_move(walker, move)
                batch.states[move, position] = entry
        call_python(batch.callback, 0)
        if batch.relative_cost < _DISABLED:
            copy(batch.values, self.cached_values[walker])
