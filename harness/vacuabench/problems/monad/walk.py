"""The walk over monads, which updates the value incrementally."""

from typing import Any

import numpy as np

from vacuabench import Array, Ints, Walk, int64, kernel, popcount, stack_array
from vacuabench.problems.monad.evaluator import MonadEvaluator
from vacuabench.problems.monad.limits import MAX_H
from vacuabench.problems.monad.matching import MATCH_LANES, find_matches
from vacuabench.problems.monad.move_table import MAX_STEP, STEP_BITS
from vacuabench.problems.monad.packed_degeneracy import GAP_COUNT
from vacuabench.problems.monad.summand_cache import SUM_COUNT, get_degree

WALKER_DTYPE = np.dtype(
    [
        ("keys", "i8", MATCH_LANES),
        ("sums", "i8", SUM_COUNT),
        ("gaps", "i8", GAP_COUNT),
        ("allowed_steps", "i8", MAX_H),  # For each factor, a mask of the steps within the box.
        ("is_out_of_range", "i8"),
    ]
)


class MonadWalk(Walk):
    """Keeps a record of `WALKER_DTYPE` for each walker."""

    most_edits: int = 2
    evaluator: MonadEvaluator
    move_table: Array
    records: Array
    min_degrees: Ints
    """The lower bound for each line bundle."""
    max_degrees: Ints
    """The upper bound for each line bundle."""

    def move_set(self) -> str:
        return "paper" if self.moves == self.actions else "paper+transfer"

    @kernel
    def load(self, walker: int) -> None:
        self.evaluator.write_keys(self.states[walker], self.records[walker].keys)
        self._recompute_record(self.records[walker])

    @kernel
    def value(self, walker: int) -> float:
        return self.evaluator.compute_value(self.records[walker].sums, self.records[walker].gaps)

    @kernel(inline=True)
    def allowed(self, walker: int, move: int) -> bool:
        change = self.move_table[np.uint64(move)]
        allowed_steps = self.records[np.uint64(walker)].allowed_steps[change.factor]
        return (change.step_mask & ~allowed_steps) == 0

    @kernel(inline=True)
    def inverse(self, move: int) -> int:
        return int64(self.move_table[move].inverse)

    @kernel(inline=True)
    def peek(self, walker: int, move: int) -> float:
        record = self.records[np.uint64(walker)]
        change = self.move_table[np.uint64(move)]
        if record.is_out_of_range:
            return self._evaluate_out_of_range(record, change)
        sums = stack_array(SUM_COUNT)
        gaps = stack_array(GAP_COUNT)
        self._write_updated_sums_and_gaps(record, change, sums, gaps)
        return self.evaluator.compute_value(sums, gaps)

    @kernel
    def commit(self, walker: int, move: int) -> None:
        record = self.records[np.uint64(walker)]
        change = self.move_table[np.uint64(move)]
        self._write_updated_sums_and_gaps(record, change, record.sums, record.gaps)
        _update_keys(record.keys, change)
        if record.is_out_of_range:
            self._recompute_record(record)
        for side in range(2):
            self._update_allowed_steps(record, change.columns[side], int64(change.factor))

    @kernel(inline=True)
    def edits(self, walker: int, move: int, out: Ints) -> int:
        change = self.move_table[move]
        count = 0
        for side in range(2):
            position = int64(change.columns[side]) * self.evaluator.h + int64(change.factor)
            if position < self.states.shape[1]:  # The last line bundle of C is not in the state.
                out[count, 0] = position
                out[count, 1] = self.states[walker, position] + change.steps[side]
                count += 1
        return count

    @kernel
    def _recompute_record(self, record: Any) -> None:
        """Compute all other fields of `record` from its keys."""
        evaluator = self.evaluator
        evaluator.write_sums_and_gaps(record.keys, record.sums, record.gaps)
        last = evaluator.rank_b + evaluator.rank_c - 1
        record.is_out_of_range = 0
        for factor in range(evaluator.h):
            degree = get_degree(record.keys[last], factor)
            record.is_out_of_range |= not self.min_degrees[last] <= degree <= self.max_degrees[last]
            for column in range(last + 1):
                self._update_allowed_steps(record, column, factor)

    @kernel(inline=True)
    def _update_allowed_steps(self, record: Any, column: int, factor: int) -> None:
        degree = get_degree(record.keys[column], factor)
        max_increase = min(max(self.max_degrees[column] - degree, 0), MAX_STEP)
        max_decrease = min(max(degree - self.min_degrees[column], 0), MAX_STEP)
        column_bits = ((1 << max_increase) - 1) | (((1 << max_decrease) - 1) << MAX_STEP)
        shift = STEP_BITS * int64(column)
        other_bits = record.allowed_steps[factor] & ~(((1 << STEP_BITS) - 1) << shift)
        record.allowed_steps[factor] = other_bits | (column_bits << shift)

    @kernel
    def _evaluate_out_of_range(self, record: Any, change: Any) -> float:
        """Evaluate in full, since out of range the gap words may be clamped."""
        keys = stack_array(MATCH_LANES)
        for column in range(MATCH_LANES):
            keys[column] = record.keys[column]
        _update_keys(keys, change)
        return self.evaluator.evaluate_keys(keys)

    @kernel(inline=True)
    def _write_updated_sums_and_gaps(
        self, record: Any, change: Any, sums: Ints, gaps: Ints
    ) -> None:
        """Apply `change`: remove two line bundles from the sums, and add their new values."""
        evaluator = self.evaluator
        keys = record.keys
        for lane in range(SUM_COUNT):
            sums[lane] = record.sums[lane]
        for a in range(evaluator.rank_c):
            for factor in range(evaluator.h):
                index = a * evaluator.h + factor
                gaps[index] = record.gaps[index] + change.gap_changes[a] * (factor == change.factor)
        all_columns = (1 << (evaluator.rank_b + evaluator.rank_c)) - 1
        unchanged_columns = all_columns & ~((1 << change.columns[0]) | (1 << change.columns[1]))
        first_key = keys[change.columns[0]]
        second_key = keys[change.columns[1]]
        self._add_pair(keys, unchanged_columns, first_key, second_key, sums, -1)
        first_key += change.key_changes[0]
        second_key += change.key_changes[1]
        self._add_pair(keys, unchanged_columns, first_key, second_key, sums, 1)

    @kernel(inline=True)
    def _add_pair(
        self, keys: Ints, other_columns: int, first_key: int, second_key: int, sums: Ints, sign: int
    ) -> None:
        cache = self.evaluator.summand_cache
        copy_count = popcount(find_matches(keys, first_key) & other_columns)
        cache.add_summand(sums, first_key, copy_count, sign)
        copy_count = popcount(find_matches(keys, second_key) & other_columns)
        cache.add_summand(sums, second_key, copy_count + (first_key == second_key), sign)


@kernel(inline=True)
def _update_keys(keys: Ints, change: Any) -> None:
    for side in range(2):
        keys[change.columns[side]] += change.key_changes[side]
