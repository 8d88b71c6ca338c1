"""Counting and uniform sampling of the in-range states, whose last line bundle lies in its box.

The factors are independent, so it suffices to count one row: the rank_b + rank_c degrees of one
factor, which have a fixed sum.
"""

import math
from typing import Self

import numpy as np

from vacuabench import Const, Ints, Random, State, Struct, kernel, stack_array
from vacuabench.problems.geometry.cicy import MAX_FACTORS
from vacuabench.problems.geometry.summand_box import SummandBox


class InRangeSampler(Struct):
    """Represents a row by the offsets b - b_min and c_max - c, whose sum is `offset_sum`."""

    h: int
    rank_b: Const[int]
    column_count: Const[int]
    b_min: int
    c_max: int
    offset_sum: int
    widths: Ints
    cumulative_counts: Ints
    """Entry [j, padding + s] counts the choices of offsets after column j with a sum below s."""
    padding: int
    row_count: int

    @classmethod
    def from_box(cls, box: SummandBox) -> Self:
        """Tabulate the cumulative counts of `box`."""
        widths = box.row_widths
        padding = max(widths)
        cumulative_counts = np.zeros((len(widths), padding + box.offset_sum + 2), np.int64)
        cumulative_counts[:, padding + 1 :] = np.cumsum(box.completion_counts[1:], axis=1)
        return cls(
            h=box.h,
            rank_b=box.rank_b,
            column_count=len(widths) - 1,
            b_min=box.b_min,
            c_max=box.c_max,
            offset_sum=box.offset_sum,
            widths=np.array(widths),
            cumulative_counts=cumulative_counts,
            padding=padding,
            row_count=int(box.completion_counts[0, box.offset_sum]),
        )

    def compute_log_count(self) -> float:
        """Return the natural logarithm of the number of in-range states."""
        return self.h * math.log(self.row_count)

    @kernel
    def draw_state(self, random: Random, out: State) -> None:
        """Draw the lexicographic rank of each factor's row, and unrank it column by column."""
        ranks = stack_array(MAX_FACTORS)
        remaining_sums = stack_array(MAX_FACTORS)
        for factor in range(self.h):
            ranks[factor] = random.below(self.row_count)
            remaining_sums[factor] = self.offset_sum
        for column in range(self.column_count):
            counts = self.cumulative_counts[column]
            width = self.widths[column]
            for factor in range(self.h):
                end = np.uint64(self.padding + remaining_sums[factor] + 1)
                # The binary search is branchless, since half of its branches would be mispredicted.
                offset = 0
                span = width
                while span > 1:
                    half = span >> 1
                    skipped_count = counts[end] - counts[end - np.uint64(offset + half)]
                    advance_mask = (skipped_count - ranks[factor] - 1) >> 63
                    offset += half & advance_mask
                    span -= half
                ranks[factor] -= counts[end] - counts[end - np.uint64(offset)]
                remaining_sums[factor] -= offset
                degree = self.b_min + offset if column < self.rank_b else self.c_max - offset
                out[column * self.h + factor] = degree


class UnrolledSampler(InRangeSampler):
    """A faster sampler with a constant h. Kernels that use it are compiled once per h."""

    h: Const[int]
