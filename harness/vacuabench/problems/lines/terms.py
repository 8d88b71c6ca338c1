"""The definition of the value: the count and the weight of each term.

The first six terms are from Abel, Constantin, Harvey, Lukas and Nutricati, "Decoding Nature
with Nature's Tools". This project adds `range` and `obstructed`. The optional term `exotics` needs
cohomology, and is in `spectrum.py`.
"""

import itertools
from typing import Self

import numpy as np

from vacuabench import Array, Bools, Ints, Struct, int64, kernel, stack_array
from vacuabench.problems.geometry.chern import ChernData
from vacuabench.problems.geometry.cicy import MAX_FACTORS
from vacuabench.problems.lines.matrices import compute_dot
from vacuabench.problems.lines.obstruction import is_obstructed
from vacuabench.problems.lines.parameters import MAX_DIRECTIONS, RANK, LineSumParameters
from vacuabench.problems.lines.slopes import LANE_BITS, ZERO_WORD, SlopeCounter

TERM_NAMES = (
    "anomaly",
    "index",
    "mirrors",
    "slope",
    "structure",
    "equivariance",
    "range",
    "obstructed",
)
TERM_COUNT = len(TERM_NAMES)
ANOMALY, INDEX, MIRRORS, SLOPE, STRUCTURE, EQUIVARIANCE, RANGE, OBSTRUCTED = range(TERM_COUNT)

_FACTOR_LANES = 16
"""Loops over the factors are padded to this length, so that they compile to vector instructions."""
_SQUARES_WORDS = RANK * _FACTOR_LANES // 2


class LineSumTerms(Struct):
    """Evaluates the terms on the matrix K, which has the five line bundles as its rows."""

    chern: ChernData
    slopes: SlopeCounter
    directions: Ints
    factor_pairs: Ints
    """Each pair j ≤ l for which some d_ijl is not 0."""
    pair_coefficients: Array
    """The coefficient of k^j k^l in d_ijl k^j k^l, with a row per pair and an int32 lane per i."""
    gamma: int
    modulus: int
    """|Γ|, or 1 with `equivariance=false`."""
    k_min: int
    k_max: int
    weights: Ints
    """The penalty per count of each term, multiplied by `denominator`."""
    denominator: int

    @classmethod
    def from_parameters(cls, parameters: LineSumParameters) -> Self:
        """Tabulate the manifold's data and the weights."""
        cicy = parameters.cicy
        all_pairs = itertools.combinations_with_replacement(range(cicy.h), 2)
        factor_pairs = [pair for pair in all_pairs if cicy.intersections[pair].any()]
        pair_coefficients = np.zeros((len(factor_pairs), _FACTOR_LANES), np.int32)
        for row, pair in enumerate(factor_pairs):
            pair_coefficients[row, : cicy.h] = len(set(pair)) * cicy.intersections[pair]
        max_degree = max(abs(parameters.c_min), abs(parameters.c_max))
        denominator = 10 * cicy.h * max_degree**3
        weights = {
            "anomaly": 20 * max_degree,
            "index": 200,
            "mirrors": 200,
            "slope": denominator // 10,
            "structure": denominator // 10,
            "equivariance": denominator,
            "range": denominator,
            "obstructed": denominator // 10,
        }
        return cls(
            chern=ChernData.from_cicy(cicy),
            slopes=SlopeCounter.create(),
            directions=cicy.directions,
            factor_pairs=np.array(factor_pairs),
            pair_coefficients=pair_coefficients,
            gamma=parameters.gamma,
            modulus=parameters.gamma if parameters.equivariance else 1,
            k_min=parameters.c_min,
            k_max=parameters.c_max,
            weights=np.array([weights[name] for name in TERM_NAMES]),
            denominator=denominator,
        )

    @kernel
    def compute_penalty(self, k: Ints) -> int:
        """Return minus the value of `k`, multiplied by `denominator`."""
        counts = stack_array(TERM_COUNT)
        self.write_counts(k, counts)
        penalty = self.sum_weighted_counts(counts)
        if penalty == 0 and self.is_obstructed(k):
            return self.weights[OBSTRUCTED]
        return penalty

    @kernel
    def write_counts(self, k: Ints, out: Ints) -> None:
        """Write the count of each term but `obstructed` to `out`, which must be zeroed."""
        h = self.chern.h
        squares = stack_array(_SQUARES_WORDS).view(np.int32).reshape(RANK, _FACTOR_LANES)
        self._add_squares(k, squares)
        indices = stack_array(RANK)
        duplicate_counts = stack_array(RANK)
        for a in range(RANK):
            twelve_times_index = 0
            nonzero_bits = 0
            for i in range(h):
                twelve_times_index += (2 * squares[a, i] + self.chern.c2[i]) * k[a, i]
                nonzero_bits |= k[a, i]
            indices[a] = twelve_times_index // 12
            out[INDEX] += indices[a]
            out[MIRRORS] += max(0, indices[a])
            out[STRUCTURE] += nonzero_bits == 0
            for b in range(a):
                twice_cross_term = 0
                sum_bits = 0
                difference_bits = 0
                for i in range(h):
                    twice_cross_term += squares[a, i] * k[b, i] + squares[b, i] * k[a, i]
                    sum_bits |= k[a, i] + k[b, i]
                    difference_bits |= k[a, i] - k[b, i]
                out[MIRRORS] += max(0, indices[a] + indices[b] + (twice_cross_term >> 1))
                out[STRUCTURE] += sum_bits == 0
                duplicate_counts[a] += difference_bits == 0
                duplicate_counts[b] += difference_bits == 0
        out[INDEX] = abs(out[INDEX] + 3 * self.gamma)
        for a in range(RANK):
            out[EQUIVARIANCE] += self.compute_remainder(1 + duplicate_counts[a], indices[a])
        for i in range(h):
            minus_twice_c2 = int64(0)
            for a in range(RANK):
                minus_twice_c2 += squares[a, i]
            out[ANOMALY] += max(0, -(minus_twice_c2 >> 1) - self.chern.c2[i])
            out[RANGE] += self.compute_box_distance(k[RANK - 1, i])
        words = stack_array(MAX_DIRECTIONS)[: len(self.directions)]
        self.write_slope_words(k, words)
        out[SLOPE] = self.slopes.count_combinations(words, words, 0)

    @kernel(inline=True)
    def sum_weighted_counts(self, counts: Ints) -> int:
        """Return the penalty of all terms but `obstructed`, multiplied by `denominator`."""
        total = 0
        for term in range(OBSTRUCTED):
            total += self.weights[term] * counts[term]
        return total

    @kernel(inline=True)
    def is_obstructed(self, k: Ints) -> bool:
        """Return whether any real combination of the summands is one-signed."""
        return is_obstructed(k[: RANK - 1], self.directions)

    @kernel(inline=True)
    def compute_remainder(self, multiplicity: int, index: int) -> int:
        """Return the contribution of one summand to `equivariance`."""
        block_index = abs(multiplicity * index)
        mask = self.modulus - 1
        if self.modulus & mask:
            return block_index % self.modulus
        return block_index & mask  # A power of two needs no division.

    @kernel(inline=True)
    def compute_box_distance(self, degree: int) -> int:
        """Return the distance of `degree` from the interval [k_min, k_max]."""
        return max(0, max(self.k_min - degree, degree - self.k_max))

    @kernel(inline=True)
    def write_slope_words(self, k: Ints, out: Ints) -> None:
        """Write the word of each direction, in the format of `SlopeCounter`."""
        packed_degrees = stack_array(MAX_FACTORS)
        for i in range(self.chern.h):
            for a in range(RANK - 1):
                packed_degrees[i] += k[a, i] << (LANE_BITS * a)
        for u in range(len(out)):
            out[u] = ZERO_WORD + compute_dot(packed_degrees, self.directions[u])

    @kernel
    def mark_solutions(self, sums: Ints, out: Bools) -> None:
        """Write whether each matrix K in `sums` has the penalty 0."""
        for row in range(len(sums)):
            out[row] = self.compute_penalty(sums[row]) == 0

    @kernel(inline=True)
    def _add_squares(self, k: Ints, out: Array) -> None:
        """Add d_ijl k_a^j k_a^l to `out[a, i]`."""
        products = stack_array(RANK)
        for pair in range(len(self.factor_pairs)):
            first = np.uint64(self.factor_pairs[pair, 0])
            second = np.uint64(self.factor_pairs[pair, 1])
            for a in range(RANK):
                products[a] = k[a, first] * k[a, second]
            # The loop over `i` is outermost, since as the inner loop it is not vectorised.
            for i in range(_FACTOR_LANES):
                for a in range(RANK):
                    out[a, i] += products[a] * self.pair_coefficients[pair, i]
