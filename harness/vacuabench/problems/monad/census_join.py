"""Kernels that find every B that makes a given C perfect, by a meet-in-the-middle search.

B is a sorted list of line bundles. Its *head* is enumerated depth first, with bounds on each
invariant. Its *tail* is looked up by the degrees and the index that remain. All C share one table
of tails.
"""

from typing import Self

import numpy as np

from vacuabench import Bools, Const, Ints, State, States, Struct, Var, copy, kernel, stack_array
from vacuabench.problems.geometry.canonical_forms import MAX_SUMMANDS
from vacuabench.problems.monad.census_table import LineBundleTable
from vacuabench.problems.monad.census_tails import TAG_COLUMN, TailTable, compute_tag, hash_tail
from vacuabench.problems.monad.landscape import MonadLandscape
from vacuabench.problems.monad.parameters import MonadParameters

_INITIAL_CAPACITY = 4096
_INFINITY = 1 << 50


class MonadJoin(Struct):
    """The workspace of one thread. The *depth* of the search is the number of line bundles in B."""

    landscape: MonadLandscape
    tails: TailTable
    h: Const[int]
    rank_b: Const[int]
    invariants: Ints
    block_sizes: Ints
    is_candidate: Bools
    """For each table row, whether it can occur with the current C."""
    candidates: Ints
    suffix_minima: Ints
    """The minimum of each invariant over the candidates from each position onwards."""
    suffix_maxima: Ints
    residuals: Ints
    """For each depth, the part of each invariant that the remaining line bundles must supply."""
    b_rows: Ints
    """The table rows of the current B."""
    state: State
    forms: Var[States]
    orbit_sizes: Var[Ints]
    solution_count: Var[int] = 0

    @classmethod
    def create(cls, parameters: MonadParameters, table: LineBundleTable, tails: TailTable) -> Self:
        """Allocate a workspace for the line bundles of B in `table`."""
        row_count, invariant_count = table.invariants.shape
        dimension = parameters.space.dimension
        return cls(
            landscape=MonadLandscape.from_parameters(parameters),
            tails=tails,
            h=parameters.h,
            rank_b=parameters.rank_b,
            invariants=table.invariants,
            block_sizes=table.block_sizes,
            is_candidate=np.zeros(row_count, bool),
            candidates=np.zeros(row_count, np.int64),
            suffix_minima=np.zeros((row_count + 1, invariant_count), np.int64),
            suffix_maxima=np.zeros((row_count + 1, invariant_count), np.int64),
            residuals=np.zeros((parameters.rank_b + 1, invariant_count), np.int64),
            b_rows=np.zeros(MAX_SUMMANDS, np.int64),
            state=np.zeros(dimension, np.int8),
            forms=np.zeros((_INITIAL_CAPACITY, dimension), np.int8),
            orbit_sizes=np.zeros(_INITIAL_CAPACITY, np.int64),
        )

    @kernel
    def find_solutions(self, c_sums: Ints, targets: Ints, cancelled: Bools) -> None:
        """Count the perfect monads in `solution_count`, and store them up to the capacity.

        Args:
            c_sums: The choices of C, with shape (choices, rank_c, h).
            targets: For each C, the required value or the upper bound of each invariant of B.
            cancelled: A flag that stops the search.
        """
        self.solution_count = 0
        for row in range(len(c_sums)):
            for a in range(c_sums.shape[1] - 1):
                copy(c_sums[row, a], self.state[(self.rank_b + a) * self.h :])
            copy(targets[row], self.residuals[0])
            self._enumerate_heads(self._select_candidates(c_sums[row]), cancelled)

    @kernel
    def _select_candidates(self, c: Ints) -> int:
        """List the line bundles that map to `c` and pass Hoppe's test, and return their number.

        A line bundle without a map to `c` would split V.
        """
        targets = self.residuals[0]
        count = 0
        for row in range(len(self.invariants)):
            invariants = self.invariants[row]
            maps_to_c = False
            for a in range(len(c)):
                has_map = True
                for factor in range(self.h):
                    has_map &= invariants[factor] <= c[a, factor]
                maps_to_c |= has_map
            passes_hoppe = invariants[-2] <= targets[-2] and invariants[-1] <= targets[-1]
            self.is_candidate[row] = maps_to_c and passes_hoppe
            self.candidates[count] = row
            count += self.is_candidate[row]
        minima = self.suffix_minima
        maxima = self.suffix_maxima
        minima[count, :] = _INFINITY
        maxima[count, :] = -_INFINITY
        for position in range(count - 1, -1, -1):
            for column in range(2 * self.h + 3):
                value = self.invariants[self.candidates[position], column]
                minima[position, column] = min(minima[position + 1, column], value)
                maxima[position, column] = max(maxima[position + 1, column], value)
        return count

    @kernel(inline=True)
    def _is_feasible(self, depth: int, position: int) -> bool:
        """Return whether the candidates from `position` onwards might complete B from `depth`."""
        remaining_count = self.rank_b - depth
        is_feasible = True
        for column in range(2 * self.h + 3):
            lower_bound = remaining_count * self.suffix_minima[position, column]
            is_feasible &= self.residuals[depth, column] >= lower_bound
        for column in range(self.h + 1):
            upper_bound = remaining_count * self.suffix_maxima[position, column]
            is_feasible &= self.residuals[depth, column] <= upper_bound
        return is_feasible

    @kernel
    def _enumerate_heads(self, candidate_count: int, cancelled: Bools) -> None:
        positions = stack_array(MAX_SUMMANDS)
        depth = 0
        while not cancelled[0]:
            position = positions[depth]
            # The bounds only tighten as the position grows, so the first failure backtracks.
            if position == candidate_count or not self._is_feasible(depth, position):
                if depth == 0:
                    return
                depth -= self.block_sizes[self.b_rows[depth - 1]]
                positions[depth] += 1
                continue
            row = self.candidates[position]
            block_size = self.block_sizes[row]
            next_depth = depth + block_size
            if next_depth <= self.rank_b:
                self.b_rows[depth:next_depth] = row
                for column in range(2 * self.h + 3):
                    block_total = block_size * self.invariants[row, column]
                    self.residuals[next_depth, column] = self.residuals[depth, column] - block_total
                if self.rank_b - next_depth > self.tails.max_length:
                    depth = next_depth
                    positions[depth] = position
                    continue
                if self._is_feasible(next_depth, position):
                    self._match_tails(next_depth)
            positions[depth] += 1

    @kernel(inline=True)
    def _match_tails(self, depth: int) -> None:
        tails = self.tails
        length = self.rank_b - depth
        tail_hash = hash_tail(self.residuals[depth], self.h, length)
        bucket = tails.get_bucket(tail_hash)
        tag = compute_tag(tail_hash, length)
        for index in range(tails.bucket_offsets[bucket], tails.bucket_offsets[bucket + 1]):
            entry = tails.entries[index]
            if entry[TAG_COLUMN] != tag:
                continue
            if length and entry[0] < self.b_rows[depth - 1]:
                break
            has_only_candidates = True
            for i in range(length):
                self.b_rows[depth + i] = entry[i]
                has_only_candidates &= self.is_candidate[entry[i]]
            if has_only_candidates and self._meets_targets(depth):
                self._record_if_perfect()

    @kernel(inline=True)
    def _meets_targets(self, depth: int) -> bool:
        meets_targets = True
        for column in range(2 * self.h + 3):
            residual = self.residuals[depth, column]
            for i in range(depth, self.rank_b):
                residual -= self.invariants[self.b_rows[i], column]
            meets_targets &= residual == 0 if column <= self.h else residual >= 0
        return meets_targets

    @kernel
    def _record_if_perfect(self) -> None:
        for i in range(self.rank_b):
            copy(self.invariants[self.b_rows[i], : self.h], self.state[i * self.h :])
        if self.landscape.value(self.state) == 0:
            row = self.solution_count
            if row < len(self.forms):
                canonicalizer = self.landscape.canonicalizer
                self.orbit_sizes[row] = canonicalizer.write_form(self.state, self.forms[row])
            self.solution_count += 1
