"""A population of states that makes Metropolis steps, and its implementation in numpy."""

import math
import time
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.core.space import Space
from vacuabench.core.validated_calls import compute_values
from vacuabench.ground_truth.threads import raise_if_cancelled
from vacuabench.utils.arrays import Array, Bools, Floats

_PROPOSALS_PER_BLOCK = 1 << 14
_TIMING_BATCH_SIZES = (1, 1, 8, 64, 512)
"""The first call is repeated, because it may compile or load data."""
_TIMING_SECONDS = 0.02


class Population(Protocol):
    """States that start as independent, uniform draws from a set that contains every solution.

    Attributes:
        states: One state per row. The caller may replace it with a selection of its rows.
        values: The value of each state.
        log_start_count: The natural logarithm of the size of that set.
    """

    states: Array
    values: Floats
    log_start_count: float

    def advance(self, inverse_temperature: float, step_count: int) -> int:
        """Make `step_count` Metropolis steps with each state, and return the accepted count."""


class BoxPopulation:
    """Draws from the whole space and changes one entry per step, with one batched `value` call.

    Args:
        problem: A problem that no other thread uses.
        size: The number of states.
        rng: The source of all randomness.
        cancelled: An array of one flag, which makes `advance` raise `Cancelled`.
    """

    def __init__(
        self, problem: Problem, size: int, rng: np.random.Generator, cancelled: Bools
    ) -> None:
        self._problem = problem
        self._rng = rng
        self._cancelled = cancelled
        self.states: Array = draw_states(problem.space, size, rng)
        self.values = compute_values(problem, self.states)
        self.log_start_count = problem.space.log10_size * math.log(10)

    def advance(self, inverse_temperature: float, step_count: int) -> int:
        entries = self.states.reshape(-1)
        accepted_count = 0
        for indices, changes, lows, highs, max_losses in self._draw_proposals(step_count):
            raise_if_cancelled(self._cancelled)
            old_entries = entries[indices]
            if self._problem.space.is_binary:
                changes = lows + highs - 2 * old_entries.astype(np.int64)
            new_entries = old_entries + changes
            # A change that leaves the bounds is a rejected step, which keeps detailed balance.
            is_allowed = (lows <= new_entries) & (new_entries <= highs)
            entries[indices] = old_entries + changes * is_allowed
            proposed_values = compute_values(self._problem, self.states)
            losses = inverse_temperature * (self.values - proposed_values)
            is_accepted = is_allowed & (losses < max_losses)
            entries[indices] = old_entries + changes * is_accepted
            self.values = np.where(is_accepted, proposed_values, self.values)
            accepted_count += int(np.count_nonzero(is_accepted))
        return accepted_count

    def _draw_proposals(self, step_count: int) -> Iterator[tuple[Array, ...]]:
        """Yield for each step the flat indices, changes, bounds and largest accepted losses."""
        space = self._problem.space
        size = len(self.states)
        steps_per_block = max(1, _PROPOSALS_PER_BLOCK // size)
        for start in range(0, step_count, steps_per_block):
            shape = (min(steps_per_block, step_count - start), size)
            positions = self._rng.integers(space.dimension, size=shape)
            # The proposal is symmetric. It favours small changes, but can cross the whole range.
            draws = 2 * self._rng.random(shape, np.float32) - 1
            levels = space.levels[positions].astype(np.float32)
            distances = np.copysign(np.exp(np.log(levels) * draws * draws), draws)
            yield from zip(
                positions + np.arange(size) * space.dimension,
                space.step * distances.astype(np.int64),
                space.low[positions],
                space.high[positions],
                self._rng.standard_exponential(shape),
                strict=True,
            )


def draw_states(space: Space, count: int, rng: np.random.Generator) -> Array:
    """Return `count` independent, uniform states of `space`."""
    levels = rng.integers(space.levels, size=(count, space.dimension), dtype=np.int32)
    return (space.low + space.step * levels).astype(space.dtype)


def measure_evaluation_seconds(problem: Problem) -> float:
    """Return the time that `problem.value` takes for each state of a batch."""
    rng = np.random.default_rng(0)
    seconds = math.inf
    for call_index, batch_size in enumerate(_TIMING_BATCH_SIZES):
        states = draw_states(problem.space, batch_size, rng)
        start = time.perf_counter()
        compute_values(problem, states)
        elapsed = time.perf_counter() - start
        seconds = min(seconds, elapsed / batch_size)
        if call_index and elapsed > _TIMING_SECONDS:
            break
    return seconds
