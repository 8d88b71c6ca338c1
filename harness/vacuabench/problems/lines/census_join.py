"""Kernels that find all solutions whose largest summand is a given line bundle.

In a solution the five indices are at most 0 with the sum -3|Γ|, and the same holds for the ten
indices of the pairwise sums. So the first summand restricts the table to its *partners*, and the
second restricts those again. The anomaly condition prunes both lists. The keys of the last three
summands must then have a known sum, which a two-pointer scan of the sorted list finds.
"""

from typing import Self

import numpy as np

from vacuabench import Array, Bools, Ints, States, Struct, kernel, stack_array
from vacuabench.problems.geometry.canonical_forms import Canonicalizer
from vacuabench.problems.geometry.cicy import MAX_FACTORS
from vacuabench.problems.lines.matrices import allocate_matrix, compute_dot
from vacuabench.problems.lines.obstruction import is_obstructed
from vacuabench.problems.lines.terms import LineSumTerms

_BLOCK_SIZE = 256
_MAX_CHARGES = MAX_FACTORS + 1
_EXCLUDED_INDEX = -(1 << 30)
_INFINITE_CHARGE = 1 << 40
_MIN_CANDIDATES_FOR_EXACT_TEST = 200
"""On a shorter list, the obstruction test takes more time than its pruning saves."""


class CandidateTable(Struct):
    """A subset of the rows of a `LineBundleTable`, with derived data, sorted by key."""

    bundles: Ints
    keys: Ints
    orbit_indices: Ints
    indices: Ints
    """ind(k) of each line bundle."""
    charges: Ints
    """Each line bundle's contribution to 2 c₂(V) in each factor, followed by their sum."""
    columns: Array
    """The degrees and then d_ijl k^j k^l, as int32 with a column per line bundle, for SIMD."""

    def select_rows(self, rows: Ints) -> Self:
        """Return the table of the line bundles in `rows`."""
        return type(self)(
            bundles=self.bundles[rows],
            keys=self.keys[rows],
            orbit_indices=self.orbit_indices[rows],
            indices=self.indices[rows],
            charges=self.charges[rows],
            columns=np.ascontiguousarray(self.columns[:, rows]),
        )

    @kernel
    def find_partners(self, row: int, min_pair_index: int, out: Ints) -> int:
        """List the line bundles whose sum with bundle `row` has an index in [min_pair_index, 0].

        Line bundles of a later orbit are excluded. `out` needs one spare entry.

        Returns:
            The number of rows written to `out`.
        """
        h = self.bundles.shape[1]
        index = self.indices[row]
        orbit_index = self.orbit_indices[row]
        # For each line bundle of a block, 2 · (the index of the sum - min_pair_index).
        margins = stack_array(_BLOCK_SIZE).view(np.int32)
        count = 0
        for start in range(0, len(self.keys), _BLOCK_SIZE):
            indices = self.indices[start : start + _BLOCK_SIZE]
            orbit_indices = self.orbit_indices[start : start + _BLOCK_SIZE]
            for j in range(len(indices)):
                margin = 2 * (index + indices[j] - min_pair_index)
                margins[j] = margin if orbit_indices[j] <= orbit_index else _EXCLUDED_INDEX
            for component in range(2 * h):
                values = self.columns[component, start : start + _BLOCK_SIZE]
                # The negative index wraps around, which pairs degrees with squares.
                multiplier = self.columns[component - h, row]
                for j in range(len(indices)):
                    margins[j] += multiplier * values[j]
            for j in range(len(indices)):
                out[np.uint64(count)] = start + j
                count += 0 <= margins[j] <= -2 * min_pair_index
        return count

    @kernel
    def filter_by_charge(self, rows: Ints, charge_limits: Ints, summand_count: int) -> int:
        """Keep the `rows` that can be one of `summand_count` whose charges meet `charge_limits`.

        Returns:
            The number of remaining rows, which are moved to the start of `rows`.
        """
        max_charges = stack_array(_MAX_CHARGES)
        count = len(rows)
        previous_count = -1
        while count and count != previous_count:
            previous_count = count
            count = 0
            for i in range(len(charge_limits)):
                min_charge = _INFINITE_CHARGE
                for row in rows[:previous_count]:
                    min_charge = min(min_charge, self.charges[np.uint64(row), i])
                max_charges[i] = charge_limits[i] - (summand_count - 1) * min_charge
            for row in rows[:previous_count]:
                is_feasible = True
                for i in range(len(charge_limits)):
                    is_feasible &= self.charges[np.uint64(row), i] <= max_charges[i]
                rows[count] = row
                count += is_feasible
        return count

    @kernel
    def filter_unobstructed(self, rows: Ints, summands: Ints, directions: Ints) -> int:
        """Keep the `rows` that are not obstructed as the last row of the matrix `summands`.

        Returns:
            The number of remaining rows, which are moved to the start of `rows`.
        """
        count = 0
        for row in rows:
            for i in range(summands.shape[1]):
                summands[-1, i] = self.bundles[row, i]
            rows[count] = row
            count += not is_obstructed(summands, directions)
        return count

    @kernel(inline=True)
    def compute_pair_index(self, first: int, second: int) -> int:
        """Return the index of the sum of the line bundles in the rows `first` and `second`."""
        h = self.bundles.shape[1]
        twice_cross_term = 0
        for component in range(2 * h):
            twice_cross_term += self.columns[component, first] * self.columns[component - h, second]
        return self.indices[first] + self.indices[second] + (twice_cross_term >> 1)


class SummandJoin(Struct):
    """The search of one census unit, whose first summand is fixed."""

    terms: LineSumTerms
    canonicalizer: Canonicalizer
    intersections: Ints
    first_bundle: Ints
    first_key: int
    first_index: int
    charge_limits: Ints
    """The bounds that the anomaly condition sets on the charges of the other four summands."""
    partners: CandidateTable
    first_pair_indices: Ints
    """The index of each partner's sum with the first summand."""
    forms: States
    orbit_sizes: Ints

    @kernel
    def find_solutions(self, second_rows: Ints, scratch: Ints, cancelled: Bools) -> int:
        """Try each second summand, and store solutions in `forms` up to its capacity.

        Args:
            second_rows: The rows of `partners` to try.
            scratch: Two rows, each one entry longer than `partners`.
            cancelled: A flag that stops the search.

        Returns:
            The number of solutions, including any beyond the capacity.
        """
        h = len(self.first_bundle)
        k = allocate_matrix(h)
        count = 0
        for second in second_rows:
            if cancelled[0]:
                break
            for i in range(h):
                k[0, i] = self.first_bundle[i]
                k[1, i] = self.partners.bundles[second, i]
            rows = scratch[0, : self._find_candidates(second, k, scratch[0])]
            keys = scratch[1, : len(rows)]
            for j in range(len(rows)):
                keys[j] = self.partners.keys[rows[j]]
            count = self._match_triples(second, k, rows, keys, count)
        return count

    @kernel
    def _find_candidates(self, second: int, k: Ints, out: Ints) -> int:
        """List the partners that are compatible with the first two rows of `k`, and count them."""
        partners = self.partners
        h = len(self.first_bundle)
        min_index = -3 * self.terms.gamma
        mixed_form = stack_array(MAX_FACTORS)  # d_ijl k_1^j k_2^l
        for i in range(h):
            for j in range(h):
                mixed_form[i] += k[0, j] * compute_dot(self.intersections[i, j], k[1])
        pair_index = self.first_pair_indices[second]
        first_two_indices = self.first_index + partners.indices[second]
        count = 0
        for third in out[: partners.find_partners(second, min_index - pair_index, out)]:
            index_sum = first_two_indices + partners.indices[third]
            pair_index_sum = pair_index + self.first_pair_indices[third]
            pair_index_sum += partners.compute_pair_index(second, third)
            # k_4 + k_5 is minus the sum of the first three, which determines its index.
            triple_product = compute_dot(mixed_form, partners.bundles[third])
            last_pair_index = index_sum - pair_index_sum - triple_product
            out[count] = third
            count += (
                (index_sum >= min_index)
                & (last_pair_index <= 0)
                & (pair_index_sum + last_pair_index >= min_index)
            )
        charge_limits = stack_array(_MAX_CHARGES)[: h + 1]
        for i in range(h + 1):
            charge_limits[i] = self.charge_limits[i] - partners.charges[second, i]
        count = partners.filter_by_charge(out[:count], charge_limits, 3)
        if count < _MIN_CANDIDATES_FOR_EXACT_TEST:
            return count
        count = partners.filter_unobstructed(out[:count], k[:3], self.terms.directions)
        return partners.filter_by_charge(out[:count], charge_limits, 3)

    @kernel
    def _match_triples(self, second: int, k: Ints, rows: Ints, keys: Ints, count: int) -> int:
        """Store the solutions whose last three summands are in `rows`, and add them to `count`."""
        expected_key_sum = -self.first_key - self.partners.keys[second]
        for third in range(len(rows)):
            fourth = third
            fifth = len(rows) - 1
            while fourth <= fifth:
                key_sum = keys[third] + keys[np.uint64(fourth)] + keys[np.uint64(fifth)]
                difference = key_sum - expected_key_sum
                if difference == 0 and self._is_solution(
                    k, second, rows[third], rows[fourth], rows[fifth]
                ):
                    if count < len(self.forms):
                        form = self.forms[count]
                        self.orbit_sizes[count] = self.canonicalizer.write_form(k.reshape(-1), form)
                    count += 1
                fourth += difference <= 0
                fifth -= difference > 0
        return count

    @kernel
    def _is_solution(self, k: Ints, second: int, third: int, fourth: int, fifth: int) -> bool:
        """Test the sum with these rows of `partners`. A solution is left in `k`."""
        bundles = self.partners.bundles
        indices = self.partners.indices
        charges = self.partners.charges
        index_sum = indices[second] + indices[third] + indices[fourth] + indices[fifth]
        if self.first_index + index_sum != -3 * self.terms.gamma:
            return False
        for i in range(len(self.first_bundle)):
            charge = charges[second, i] + charges[third, i] + charges[fourth, i] + charges[fifth, i]
            if charge > self.charge_limits[i]:
                return False
        # A carry between digits can give the expected sum of keys although c₁(V) is not 0.
        c1_bits = 0
        for i in range(len(self.first_bundle)):
            k[2, i] = bundles[third, i]
            k[3, i] = bundles[fourth, i]
            k[4, i] = bundles[fifth, i]
            c1_bits |= k[0, i] + k[1, i] + k[2, i] + k[3, i] + k[4, i]
        return c1_bits == 0 and self.terms.compute_penalty(k) == 0
