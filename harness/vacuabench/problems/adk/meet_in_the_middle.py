"""The exact solution count, marginals and census for small N, by meet-in-the-middle."""

import math

import numpy as np

from vacuabench import Bools, Classes, Floats, InputError, Ints
from vacuabench.problems.adk.instance import IntegerInstance

MAX_CENSUS_FIELDS = 44
MAX_CENSUS_SOLUTIONS = 5 * 10**6
_SUMS_PER_UNIT = 1 << 16


def compute_signed_sums(weights: Ints) -> tuple[Ints, Ints]:
    """Compute Σ η_i weights_i for every choice of signs η.

    Returns:
        The sums in ascending order, and for each a mask whose bit i is set where η_i = +1.
    """
    sums = np.zeros(1, np.int64)
    for weight in weights:
        sums = np.concatenate([sums - weight, sums + weight])
    order = np.argsort(sums)
    return sums[order], order


class MeetInTheMiddle:
    """A `CensusPlan` that matches each sum of the first N/2 fields with a range of the others'."""

    def __init__(self, instance: IntegerInstance) -> None:
        self.instance = instance
        self.field_count = len(instance.weights)
        self.left_size = self.field_count // 2
        self.left_sums, self.left_signs = compute_signed_sums(instance.weights[: self.left_size])
        self.right_sums, self.right_signs = compute_signed_sums(instance.weights[self.left_size :])
        self.match_starts, self.match_counts = self._find_matches(self.left_sums, self.right_sums)
        self.solution_count = int(self.match_counts.sum())
        self.units = math.ceil(len(self.left_sums) / _SUMS_PER_UNIT)

    def compute_marginals(self) -> Floats:
        """Return ⟨η_i⟩ over all solutions. Requires `solution_count` > 0."""
        _, right_match_counts = self._find_matches(self.right_sums, self.left_sums)
        halves = (
            (self.left_signs, self.match_counts, self.left_size),
            (self.right_signs, right_match_counts, self.field_count - self.left_size),
        )
        positive_counts = [
            (signs >> field & 1) @ counts for signs, counts, size in halves for field in range(size)
        ]
        return 2 * np.array(positive_counts) / self.solution_count - 1

    def check_census_size(self) -> None:
        """Raise `InputError` if there are more than `MAX_CENSUS_SOLUTIONS` solutions."""
        if self.solution_count > MAX_CENSUS_SOLUTIONS:
            raise InputError(
                f"adk: there are exactly {self.solution_count:,} solutions, and a census lists at "
                f"most {MAX_CENSUS_SOLUTIONS:,}. Lower delta or n, or raise mu."
            )

    def solve(self, unit: int, cancelled: Bools) -> Classes:
        """List the solutions whose left sum lies in one block of `left_sums`."""
        rows = slice(unit * _SUMS_PER_UNIT, (unit + 1) * _SUMS_PER_UNIT)
        counts = self.match_counts[rows]
        offsets = np.repeat(self.match_starts[rows] - (np.cumsum(counts) - counts), counts)
        left_signs = np.repeat(self.left_signs[rows], counts)
        right_signs = self.right_signs[offsets + np.arange(len(offsets))]
        masks = (left_signs | right_signs << self.left_size).astype("<i8")
        bits = np.unpackbits(
            masks.view(np.uint8).reshape(-1, 8), axis=1, count=self.field_count, bitorder="little"
        )
        return Classes(2 * bits.view(np.int8) - 1, np.ones(len(masks), np.int64))

    def _find_matches(self, sums: Ints, other_sums: Ints) -> tuple[Ints, Ints]:
        """Return the start and length of the range of `other_sums` that completes each sum."""
        min_sum, max_sum = self.instance.sum_range
        starts = np.searchsorted(other_sums, min_sum - sums, "left")
        return starts, np.searchsorted(other_sums, max_sum - sums, "right") - starts
