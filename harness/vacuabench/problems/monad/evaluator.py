"""The value of `terms.py`, in a form that a move can update incrementally.

The terms `bundle` and `splits` are functions of the gap words (`packed_degeneracy.py`). All others
are functions of sums over the line bundles (`summand_cache.py`).
"""

from typing import Self

from vacuabench import Const, Ints, State, Struct, int64, kernel, popcount, stack_array
from vacuabench.problems.monad.matching import find_matches
from vacuabench.problems.monad.packed_degeneracy import GAP_COUNT, PackedDegeneracy
from vacuabench.problems.monad.parameters import MonadParameters
from vacuabench.problems.monad.summand_cache import (
    DEGREE_BIAS,
    DEGREE_BITS,
    H0,
    H0_DUAL,
    IN_C_FLAG,
    INDEX,
    SUM_COUNT,
    TWICE_C2,
    UNIT_PENALTIES,
    SummandCache,
)
from vacuabench.problems.monad.terms import MonadTerms


class MonadEvaluator(Struct):
    """Converts a state to keys, the keys to sums and gap words, and those to the value."""

    terms: MonadTerms
    summand_cache: SummandCache
    degeneracy: PackedDegeneracy
    h: Const[int]
    rank_b: Const[int]
    rank_c: Const[int]

    @classmethod
    def from_parameters(cls, parameters: MonadParameters) -> Self:
        """Create an evaluator with empty caches."""
        terms = MonadTerms.from_parameters(parameters)
        return cls(
            terms=terms,
            summand_cache=SummandCache.from_terms(terms),
            degeneracy=PackedDegeneracy.create(
                terms.geometry, parameters.rank_b, parameters.rank_c
            ),
            h=parameters.h,
            rank_b=parameters.rank_b,
            rank_c=parameters.rank_c,
        )

    @kernel(inline=True)
    def write_keys(self, state: State, keys: Ints) -> None:
        """Write the key of each line bundle, including the last of C, which is not in `state`."""
        trivial_key = 0
        for factor in range(self.h):
            trivial_key += DEGREE_BIAS << (DEGREE_BITS * factor)
        last = self.rank_b + self.rank_c - 1
        last_degrees = 0
        for column in range(last):
            degrees = 0
            for factor in range(self.h):
                degrees += int64(state[column * self.h + factor]) << (DEGREE_BITS * factor)
            keys[column] = trivial_key + degrees + (0 if column < self.rank_b else IN_C_FLAG)
            last_degrees += degrees if column < self.rank_b else -degrees
        keys[last] = trivial_key + last_degrees + IN_C_FLAG

    @kernel(inline=True)
    def write_sums_and_gaps(self, keys: Ints, sums: Ints, gaps: Ints) -> None:
        """Compute `sums` and `gaps` from `keys`, without an earlier result."""
        self.degeneracy.write_gaps(keys, gaps)
        for lane in range(SUM_COUNT):
            sums[lane] = 0
        for column in range(self.rank_b + self.rank_c):
            earlier_copies = find_matches(keys, keys[column]) & ((1 << column) - 1)
            self.summand_cache.add_summand(sums, keys[column], popcount(earlier_copies), 1)

    @kernel(inline=True)
    def compute_value(self, sums: Ints, gaps: Ints) -> float:
        """Return the value of the monad with these `sums` and `gaps`."""
        terms = self.terms
        penalty = (
            terms.compute_index_penalty(sums[INDEX]) + max(0, sums[H0]) + max(0, sums[H0_DUAL])
        )
        for factor in range(self.h):
            penalty += terms.compute_anomaly_penalty(sums[TWICE_C2 + factor] >> 1, factor)
        penalty += terms.denominator * (
            sums[UNIT_PENALTIES] + self.degeneracy.compute_penalty(gaps)
        )
        return -penalty / terms.denominator

    @kernel
    def evaluate_keys(self, keys: Ints) -> float:
        """Return the value of the monad whose line bundles have these `keys`."""
        sums = stack_array(SUM_COUNT)
        gaps = stack_array(GAP_COUNT)
        self.write_sums_and_gaps(keys, sums, gaps)
        return self.compute_value(sums, gaps)
