"""The replay buffer of `gflownet`, and the visit counts that direct it to new classes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import vacuabench as vb

_CAPACITY = 2000
_ADDITIONS_PER_PRUNING = 10
_SOLUTION_FRACTION = 0.3
_COUNT_TABLE_BITS = 22


class Samples(NamedTuple):
    """Evaluated states. Each array has one row or element per state."""

    levels: vb.Array
    values: vb.Array
    keys: vb.Array
    """A hash of the state's class, from `VisitCounter`."""

    def select_rows(self, rows: vb.Array | slice) -> Samples:
        """Return the samples that a mask, an index array or a slice selects."""
        return Samples(*(array[rows] for array in self))


def concatenate_samples(*parts: Samples) -> Samples:
    """Join the rows of `parts`."""
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


class VisitCounter:
    """Counts the evaluations of each class, including non-solutions, in a table of fixed size."""

    def __init__(self, problem: vb.Problem) -> None:
        self._problem = problem
        self._counts = np.zeros(1 << _COUNT_TABLE_BITS, np.int32)
        self._multipliers: vb.Array = np.zeros(0, np.uint64)

    def add_visits(self, states: vb.Ints, values: vb.Floats) -> vb.Array:
        """Count one visit for each row of `states`, and return the keys of their classes."""
        try:
            forms = np.asarray(self._problem.canonical(states))
        except Exception:  # A problem's `canonical` may be defined only on solutions.
            forms = states
        # The value separates non-solutions that `canonical` merges. Its float32 is the same for
        # the states of a class, despite rounding.
        with np.errstate(over="ignore"):
            value_words = values.astype(np.float32).view(np.int32)
        columns = np.column_stack([forms, value_words]).astype(np.uint64)
        if len(self._multipliers) != columns.shape[1]:
            rng = np.random.default_rng(0)
            self._multipliers = rng.integers(1 << 64, size=(columns.shape[1],), dtype=np.uint64)
        keys = (columns @ self._multipliers) >> np.uint64(64 - _COUNT_TABLE_BITS)
        np.add.at(self._counts, keys, 1)
        return keys

    def get_counts(self, keys: vb.Array) -> vb.Array:
        """Return the number of visits for each key."""
        return self._counts[keys]


class ReplayBuffer:
    """Keeps the newest state of the best classes, for training without further evaluations.

    Solutions rank above all other states.

    Args:
        samples: The initial contents, at least one state.
        compute_priorities: Returns a number for each sample, which may decrease over time.
    """

    def __init__(
        self, samples: Samples, compute_priorities: Callable[[Samples], vb.Floats]
    ) -> None:
        self._samples = samples
        self._compute_priorities = compute_priorities
        self._min_priority = -np.inf
        self._addition_count = 0

    def add_samples(self, samples: Samples) -> None:
        """Store those of `samples` that are solutions, or that rank above a stored state."""
        is_kept = (samples.values == 0) | (self._compute_priorities(samples) > self._min_priority)
        self._samples = concatenate_samples(samples.select_rows(is_kept), self._samples)
        self._addition_count += 1
        if self._addition_count % _ADDITIONS_PER_PRUNING == 0:
            self._prune_samples()

    def draw_samples(self, count: int, rng: np.random.Generator) -> Samples:
        """Return `count` random samples, of which a fixed fraction is drawn among the solutions."""
        solution_rows = np.flatnonzero(self._samples.values == 0)
        solution_count = min(len(solution_rows), int(_SOLUTION_FRACTION * count))
        other_rows = rng.integers(len(self._samples.values), size=count - solution_count)
        rows = np.concatenate([other_rows, rng.choice(solution_rows, solution_count)])
        return self._samples.select_rows(rows)

    def _prune_samples(self) -> None:
        _, newest_rows = np.unique(self._samples.keys, return_index=True)
        samples = self._samples.select_rows(newest_rows)
        priorities = self._compute_priorities(samples)
        best_rows = np.lexsort((-priorities, samples.values != 0))[:_CAPACITY]
        self._min_priority = priorities[best_rows[-1]] if len(best_rows) == _CAPACITY else -np.inf
        self._samples = samples.select_rows(best_rows)
