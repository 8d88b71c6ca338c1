"""The caches of `tempering`: the values of recent states, and the acceptance rates of rows."""

from typing import Self

import numpy as np

import vacuabench as vb
from vacuabench_plugins.tempering.row_hasher import RowHasher

_SLOT_COUNT = 1 << 14
"""The size of each table. Both tables together fit in a core's L2 cache."""
_SLOT_SHIFT = 40
_VALUE_ENTRY_DTYPE = np.dtype([("key", "i8"), ("value", "f8")])
_ROW_STATISTICS_DTYPE = np.dtype([("proposed_count", "f8"), ("accepted_count", "f8")])
_MAX_CONSECUTIVE_HITS = 50
"""An evaluation is forced after this many hits, or a run on a fully cached space would not end."""
_PRIOR_COUNT = 1.0
"""A pseudocount of accepted moves, so that a row is not skipped before it has been proposed."""
_ROUNDING_TOLERANCE = 1e-9


class MoveCache(vb.Struct):
    """Two direct-mapped tables. Each method refers to the move that is staged in `hasher`.

    Attributes:
        value_entries: The key and value of recent states. A collision replaces the older entry.
        row_statistics: The counts of moves that produced a row. Colliding rows share their counts.
        min_acceptance_rate: Moves to a row with at least this acceptance rate are never skipped.
        consecutive_hits: The cache hits since the last evaluation.
    """

    run: vb.Run
    hasher: RowHasher
    value_entries: vb.Array
    row_statistics: vb.Array
    min_acceptance_rate: float
    consecutive_hits: vb.Var[int] = 0

    @classmethod
    def create(cls, run: vb.Run, hasher: RowHasher, min_acceptance_rate: float) -> Self:
        """Return an empty cache."""
        return cls(
            run=run,
            hasher=hasher,
            value_entries=np.zeros(_SLOT_COUNT, _VALUE_ENTRY_DTYPE),
            row_statistics=np.zeros(_SLOT_COUNT, _ROW_STATISTICS_DTYPE),
            min_acceptance_rate=min_acceptance_rate,
        )

    @vb.kernel(inline=True)
    def peek_value(self, walker: int, move: int) -> float:
        """Return the value after the move, from the cache or else by an evaluation."""
        key = self.hasher.staged_key
        entry = self.value_entries[_get_slot(key)]
        # Solutions are always evaluated, because hit counts identify the rare classes.
        if entry.key == key and entry.value < 0 and self.consecutive_hits < _MAX_CONSECUTIVE_HITS:
            self.consecutive_hits += 1
            return entry.value
        value = self.hasher.walkers.peek(walker, move)
        if entry.key == key and not _is_same_value(entry.value, value):
            # Two orders of the same rows have different values, so the cache could hide solutions.
            self.hasher.disable_symmetry()
        entry.key = key
        entry.value = value
        self.consecutive_hits = 0
        return value

    @vb.kernel(inline=True)
    def should_skip_move(self) -> bool:
        """Decide randomly whether to skip the move, by the lowest acceptance rate of its rows."""
        draw = self.run.random.uniform()
        should_skip = False
        for index in range(self.hasher.staged_count):
            statistics = self.row_statistics[_get_slot(self.hasher.staged_changes[index].row_hash)]
            required_count = self.min_acceptance_rate * statistics.proposed_count + _PRIOR_COUNT
            should_skip |= draw * required_count > statistics.accepted_count + _PRIOR_COUNT
        return should_skip

    @vb.kernel(inline=True)
    def record_outcome(self, is_accepted: bool) -> None:
        """Count the move in the statistics of each row that it produces."""
        for index in range(self.hasher.staged_count):
            statistics = self.row_statistics[_get_slot(self.hasher.staged_changes[index].row_hash)]
            statistics.proposed_count += 1
            statistics.accepted_count += is_accepted


@vb.kernel(inline=True)
def _get_slot(key: int) -> np.uint64:
    return np.uint64((key >> _SLOT_SHIFT) & (_SLOT_COUNT - 1))


@vb.kernel(inline=True)
def _is_same_value(first: float, second: float) -> bool:
    """Return whether two values, each at most 0, are equal up to rounding."""
    return first == second or abs(first - second) <= -_ROUNDING_TOLERANCE * max(first, second)
