"""Canonical forms under a group of permutations of the factors, and reordering of the summands."""

from typing import Self

import numpy as np

from vacuabench import Array, Ints, States, Struct, copy, int64, kernel, stack_array
from vacuabench.problems.geometry.summand_box import SummandBox

MAX_SUMMANDS = 10

# The sort key of a line bundle is one word: its degrees in the low 61 bits, and two flags.
_IN_C_FLAG = 1 << 61
_OUT_OF_RANGE_FLAG = 1 << 62


class Canonicalizer(Struct):
    """Selects the image of a state whose list of sorted line bundles is lexicographically first."""

    h: int
    rank_b: int
    summand_count: int
    c_min: int
    c_max: int
    min_degree: int
    degree_bits: int
    group: Ints

    @classmethod
    def from_box(cls, box: SummandBox, group: Ints) -> Self:
        """Create a canonicalizer for `box`. Each row of `group` permutes the factors."""
        min_degree = min(box.b_min, box.c_min, 0)
        return cls(
            h=box.h,
            rank_b=box.rank_b,
            summand_count=box.rank_b + box.rank_c,
            c_min=box.c_min,
            c_max=box.c_max,
            min_degree=min_degree,
            degree_bits=(max(box.b_max, box.c_max, 0) - min_degree).bit_length(),
            group=group,
        )

    def canonicalize(self, states: States) -> tuple[States, Ints]:
        """Return the canonical form and the orbit size of each row of `states`."""
        forms = np.empty(states.shape, np.int8)
        orbit_sizes = np.empty(len(states), np.int64)
        self._write_forms(np.ascontiguousarray(states, np.int8), forms, orbit_sizes)
        return forms, orbit_sizes

    @kernel
    def write_form(self, state: Array, out: Array) -> int:
        """Write the canonical form of `state` to `out`, and return the size of its orbit."""
        min_keys = stack_array(MAX_SUMMANDS)
        keys = stack_array(MAX_SUMMANDS)
        stabilizer_order = 0
        for element in range(len(self.group)):
            self._write_sorted_keys(state, self.group[element], keys)
            column = 0
            while column < self.summand_count - 1 and keys[column] == min_keys[column]:
                column += 1
            if not stabilizer_order or keys[column] < min_keys[column]:
                copy(keys, min_keys)
                stabilizer_order = 1
            elif keys[column] == min_keys[column]:
                stabilizer_order += 1
        degree_mask = (1 << self.degree_bits) - 1
        for column in range(self.summand_count - 1):
            for factor in range(self.h):
                offset = (min_keys[column] >> (self.degree_bits * factor)) & degree_mask
                out[column * self.h + factor] = self.min_degree + offset
        return len(self.group) // stabilizer_order * self._count_orderings(min_keys)

    @kernel
    def _write_forms(self, states: States, forms: States, orbit_sizes: Ints) -> None:
        for row in range(len(states)):
            orbit_sizes[row] = self.write_form(states[row], forms[row])

    @kernel(inline=True)
    def _write_sorted_keys(self, state: Array, permutation: Ints, keys: Ints) -> None:
        last = self.summand_count - 1
        is_out_of_range = False
        for column in range(self.summand_count):
            keys[column] = 0 if column < self.rank_b else _IN_C_FLAG
        for factor in range(self.h):
            shift = self.degree_bits * factor
            last_degree = 0
            for column in range(last):
                degree = int64(state[column * self.h + permutation[factor]])
                keys[column] += (degree - self.min_degree) << shift
                last_degree += degree if column < self.rank_b else -degree
            keys[last] += (last_degree - self.min_degree) << shift
            is_out_of_range |= not self.c_min <= last_degree <= self.c_max
        if is_out_of_range:
            keys[last] = _OUT_OF_RANGE_FLAG  # It must sort last, since no state can store it.
        # Branchless insertion sort.
        for column in range(1, self.summand_count):
            key = keys[column]
            for earlier in range(column):
                smaller_key = min(keys[earlier], key)
                key = max(keys[earlier], key)
                keys[earlier] = smaller_key
            keys[column] = key

    @kernel(inline=True)
    def _count_orderings(self, keys: Ints) -> int:
        """Count the distinct orderings of B, times the orderings of the in-range part of C."""
        count = 1
        run_length = 1
        for column in range(1, self.summand_count):
            if keys[column] == _OUT_OF_RANGE_FLAG:
                break
            run_length = run_length + 1 if keys[column] == keys[column - 1] else 1
            prefix_length = column + 1 if column < self.rank_b else column + 1 - self.rank_b
            count = count * prefix_length // run_length
        return count
