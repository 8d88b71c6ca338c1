"""A direct-mapped cache of each line bundle's contribution to the value.

A precomputed table would limit the size of the box.
"""

from typing import Any, Self

import numpy as np

from vacuabench import Array, Const, Ints, Struct, kernel, stack_array
from vacuabench.problems.geometry.chern import is_trivial
from vacuabench.problems.monad.limits import MAX_H
from vacuabench.problems.monad.terms import MonadTerms

# The key of a line bundle is one word: 12 bits for each biased degree, and a flag if it is in C.
DEGREE_BITS = 12
DEGREE_BIAS = 1 << (DEGREE_BITS - 1)
IN_C_FLAG = 1 << (DEGREE_BITS * MAX_H)
_DEGREE_MASK = (1 << DEGREE_BITS) - 1

# The value depends on these sums over the line bundles, in which the bundles of C count negatively.
UNIT_PENALTIES = 0
"""The counts of `equivariance`, `trivial` and `range`, which have the weight 1."""
INDEX = 1
H0 = 2
H0_DUAL = 3
TWICE_C2 = 4
"""The first of h entries."""
SUM_COUNT = TWICE_C2 + MAX_H

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MAX_MULTIPLICITY = 7
_MAX_SLOT_BITS = 17
_SLOT_DTYPE = np.dtype(
    [
        ("key", "i8"),
        ("sums", "i8", SUM_COUNT),
        # Entry m is the increase of UNIT_PENALTIES from m copies of the line bundle to m + 1.
        ("unit_penalties", "i2", _MAX_MULTIPLICITY + 1),
    ]
)


@kernel(inline=True)
def get_degree(key: int, factor: int) -> int:
    """Return the degree in `factor` of the line bundle with this `key`."""
    return ((key >> (DEGREE_BITS * factor)) & _DEGREE_MASK) - DEGREE_BIAS


class SummandCache(Struct):
    """Computes a line bundle's contribution on its first use."""

    terms: MonadTerms
    h: Const[int]
    slot_bits: Const[int]
    slots: Array

    @classmethod
    def from_terms(cls, terms: MonadTerms) -> Self:
        """Allocate 32 slots for each line bundle of a box of width 8, up to a limit."""
        h = terms.geometry.h
        slot_bits = min(_MAX_SLOT_BITS, 5 + 3 * h)
        return cls(
            terms=terms, h=h, slot_bits=slot_bits, slots=np.zeros(1 << slot_bits, _SLOT_DTYPE)
        )

    @kernel(inline=True)
    def add_summand(self, sums: Ints, key: int, other_copy_count: int, sign: int) -> None:
        """Add a line bundle to `sums` if `sign` is 1, or remove it if `sign` is -1.

        `other_copy_count` is the number of other summands with the same `key`.
        """
        slot = self.slots[(np.uint64(key) * HASH_MULTIPLIER) >> np.uint64(64 - self.slot_bits)]
        if slot.key != key:
            self._fill_slot(key, slot)
        sums[UNIT_PENALTIES] += sign * slot.unit_penalties[np.uint64(other_copy_count)]
        for lane in range(INDEX, TWICE_C2 + self.h):
            sums[lane] += sign * slot.sums[lane]

    @kernel
    def _fill_slot(self, key: int, slot: Any) -> None:
        terms = self.terms
        geometry = terms.geometry
        k = stack_array(MAX_H)[: self.h]
        for factor in range(self.h):
            k[factor] = get_degree(key, factor)
        sign = -1 if key & IN_C_FLAG else 1
        index = geometry.chern.compute_index(k)
        slot.key = key
        slot.sums[INDEX] = sign * index
        slot.sums[H0] = sign * geometry.count_sections(k, 1)
        slot.sums[H0_DUAL] = sign * geometry.count_sections(k, -1)
        for factor in range(self.h):
            slot.sums[TWICE_C2 + factor] = -sign * geometry.chern.compute_square(k, factor)
        box_distance = terms.compute_box_distance(k) if key & IN_C_FLAG else 0
        penalty_per_copy = is_trivial(k) + box_distance
        for multiplicity in range(_MAX_MULTIPLICITY):
            old_remainder = terms.compute_remainder(multiplicity * index)
            new_remainder = terms.compute_remainder((multiplicity + 1) * index)
            slot.unit_penalties[multiplicity] = penalty_per_copy + new_remainder - old_remainder
