"""The census plan of perfect monads: each C up to symmetry, joined with every compatible B."""

import math
import threading

import numpy as np

from vacuabench import Bools, Classes, InputError, Ints
from vacuabench.problems.monad.census_join import MonadJoin
from vacuabench.problems.monad.census_table import LineBundleTable
from vacuabench.problems.monad.census_tails import MAX_TAIL_LENGTH, TailTable
from vacuabench.problems.monad.parameters import MonadParameters

MAX_LINE_BUNDLES = 60_000
MAX_TABLE_ROWS = 5 * 10**7
MAX_WORK = 5 * 10**12
"""The limit on the number of pairs of a C and a head of B, before pruning."""
_C_SUMS_PER_UNIT = 8
_MAX_UNITS = 20_000


class MonadCensus:
    """A `CensusPlan`. Each unit is a subset of the choices of C."""

    def __init__(self, parameters: MonadParameters, spec: str) -> None:
        self._parameters = parameters
        h = parameters.h
        _check_limit(spec, "line bundles", max(parameters.row_widths) ** h, MAX_LINE_BUNDLES)
        self._c_table = LineBundleTable.from_box(
            parameters, parameters.c_min, parameters.c_max, parameters.rank_c
        )
        self._b_table = self._build_b_table()
        tail_length = max(
            length
            for length in range(MAX_TAIL_LENGTH + 1)
            if self._b_table.count_sums(length) <= MAX_TABLE_ROWS
        )
        c_count = self._c_table.count_sums(parameters.rank_c)
        head_count = self._b_table.count_sums(parameters.rank_b - tail_length)
        _check_limit(spec, "choices of C", c_count, MAX_TABLE_ROWS)
        _check_limit(spec, "steps", c_count * head_count // math.factorial(h), MAX_WORK)
        all_c_sums = self._c_table.list_sums(parameters.rank_c)
        self._c_sums = self._c_table.select_orbit_representatives(all_c_sums, h)
        self._tails = TailTable.from_table(self._b_table, h, tail_length)
        self._thread_local = threading.local()
        self.units = min(math.ceil(len(self._c_sums) / _C_SUMS_PER_UNIT), _MAX_UNITS)
        if self.units:
            # Compile in the caller's thread, where a run's clock stops during compilation.
            self._get_join().find_solutions(*self._build_inputs(0), np.ones(1, bool))

    def solve(self, unit: int, cancelled: Bools) -> Classes:
        """Find the classes whose C belongs to `unit`."""
        join = self._get_join()
        c_sums, targets = self._build_inputs(unit)
        join.find_solutions(c_sums, targets, cancelled)
        dimension = join.forms.shape[1]
        if join.solution_count > len(join.forms):
            join.forms = np.zeros((2 * join.solution_count, dimension), np.int8)
            join.orbit_sizes = np.zeros(2 * join.solution_count, np.int64)
            join.find_solutions(c_sums, targets, cancelled)
        # A permutation that fixes C maps B to a duplicate of the same class.
        forms = join.forms[: join.solution_count]
        _, rows = np.unique(forms.view(f"V{dimension}").ravel(), return_index=True)
        return Classes(forms[rows], join.orbit_sizes[rows])

    def _build_b_table(self) -> LineBundleTable:
        """List the line bundles of B that can map to some C, and can pass Hoppe's dual test."""
        parameters = self._parameters
        max_degree = min(parameters.b_max, max(parameters.c_max, parameters.b_min))
        table = LineBundleTable.from_box(
            parameters, parameters.b_min, max_degree, parameters.rank_b
        )
        max_dual_sections = parameters.rank_c * self._c_table.invariants[:, -1].max(initial=0)
        return table.select_rows(table.invariants[:, -1] <= max_dual_sections)

    def _get_join(self) -> MonadJoin:
        if not hasattr(self._thread_local, "join"):
            self._thread_local.join = MonadJoin.create(self._parameters, self._b_table, self._tails)
        return self._thread_local.join

    def _build_inputs(self, unit: int) -> tuple[Ints, Ints]:
        """Return the arguments `c_sums` and `targets` of `MonadJoin.find_solutions`."""
        h = self._parameters.h
        # The stride gives the units similar costs.
        invariants = self._c_table.invariants[self._c_sums[unit :: self.units]]
        targets = invariants.sum(axis=1)
        targets[:, h] -= 3 * self._parameters.gamma
        targets[:, h + 1 : 2 * h + 1] += 2 * self._parameters.manifold.c2
        return np.ascontiguousarray(invariants[:, :, :h]), targets


def _check_limit(spec: str, quantity: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(
            f"The census of '{spec}' is out of reach: it has {count:.2g} {quantity}, and the limit "
            f"is {limit:.2g}. Narrow the box (as in b_min=-1,b_max=2,c_max=3), or lower the ranks "
            "(rank_b=5,rank_c=1)."
        )
