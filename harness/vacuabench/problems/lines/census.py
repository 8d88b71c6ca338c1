"""The census plan of line bundle sums. Each unit fixes the orbit of the largest summand."""

import numpy as np

from vacuabench import Bools, Classes, Ints
from vacuabench.problems.geometry.canonical_forms import Canonicalizer
from vacuabench.problems.geometry.cohomology.solver import get_solver
from vacuabench.problems.geometry.unique_rows import find_unique_rows
from vacuabench.problems.lines.census_join import CandidateTable, SummandJoin
from vacuabench.problems.lines.census_table import (
    build_table,
    check_feasibility,
    compute_key_weights,
)
from vacuabench.problems.lines.parameters import RANK, LineSumParameters
from vacuabench.problems.lines.spectrum import has_exotics
from vacuabench.problems.lines.terms import LineSumTerms

_INITIAL_CAPACITY = 4096


class LinesCensus:
    """A `CensusPlan`. The units are disjoint, since the orbit of a summand is invariant under G."""

    def __init__(self, parameters: LineSumParameters, spec: str) -> None:
        cicy = parameters.cicy
        self._parameters = parameters
        self._terms = LineSumTerms.from_parameters(parameters)
        check_feasibility(parameters, self._terms, spec)
        table = build_table(parameters, self._terms)
        squares = cicy.compute_squares(table.bundles)
        self._canonicalizer = Canonicalizer.from_box(parameters, cicy.symmetry_group)
        self._charge_limits = 2 * np.append(cicy.c2, cicy.c2.sum())
        self._candidates = CandidateTable(
            bundles=table.bundles,
            keys=table.keys,
            orbit_indices=table.orbit_indices,
            indices=self._terms.chern.compute_indices(table.bundles),
            charges=-np.column_stack([squares, squares.sum(axis=1)]),
            columns=np.ascontiguousarray(np.hstack([table.bundles, squares]).T, np.int32),
        )
        # In random order, the fraction of finished units is an unbiased measure of progress.
        self._first_rows = np.random.default_rng(0).permutation(table.representatives)
        self.units = len(self._first_rows)

    def solve(self, unit: int, cancelled: Bools) -> Classes:
        """Find the classes whose largest summand lies in the orbit of `unit`."""
        classes = self._find_classes(int(self._first_rows[unit]), cancelled)
        if self._parameters.spectrum and len(classes.forms):
            return self._filter_by_spectrum(classes)
        return classes

    def _find_classes(self, first_row: int, cancelled: Bools) -> Classes:
        """Return the orbits of G × S₅ that pass every term but `exotics`."""
        first_bundle = self._candidates.bundles[first_row]
        charge_limits = self._charge_limits - self._candidates.charges[first_row]
        partners = self._find_partners(first_row, charge_limits)
        first_pair_indices = self._terms.chern.compute_indices(partners.bundles + first_bundle)
        second_rows = self._select_second_rows(first_bundle, partners)
        scratch = np.empty((2, len(partners.keys) + 1), np.int64)
        capacity = _INITIAL_CAPACITY
        while True:
            join = SummandJoin(
                terms=self._terms,
                canonicalizer=self._canonicalizer,
                intersections=self._parameters.cicy.intersections,
                first_bundle=first_bundle,
                first_key=int(self._candidates.keys[first_row]),
                first_index=int(self._candidates.indices[first_row]),
                charge_limits=charge_limits,
                partners=partners,
                first_pair_indices=first_pair_indices,
                forms=np.empty((capacity, self._parameters.space.dimension), np.int8),
                orbit_sizes=np.empty(capacity, np.int64),
            )
            count = join.find_solutions(second_rows, scratch, cancelled)
            if count <= capacity:
                forms, rows = np.unique(join.forms[:count], axis=0, return_index=True)
                return Classes(forms, join.orbit_sizes[rows])
            capacity = count

    def _find_partners(self, first_row: int, charge_limits: Ints) -> CandidateTable:
        candidates = self._candidates
        rows = np.empty(len(candidates.keys) + 1, np.int64)
        pair = candidates.bundles[[first_row, first_row]]
        count = candidates.find_partners(first_row, -3 * self._parameters.gamma, rows)
        count = candidates.filter_unobstructed(rows[:count], pair, self._terms.directions)
        count = candidates.filter_by_charge(rows[:count], charge_limits, RANK - 1)
        return candidates.select_rows(rows[:count])

    def _select_second_rows(self, first_bundle: Ints, partners: CandidateTable) -> Ints:
        """Return the partners that can be second largest, up to the first summand's stabiliser."""
        # By the triangle inequality, |k_1 + k_2| = |k_3 + k_4 + k_5| ≤ 3 |k_2|.
        squared_norms = (partners.bundles**2).sum(axis=1)
        pair_squared_norms = ((partners.bundles + first_bundle) ** 2).sum(axis=1)
        rows = np.flatnonzero(pair_squared_norms <= 9 * squared_norms)
        group = self._parameters.cicy.symmetry_group
        stabilizer = group[(first_bundle[group] == first_bundle).all(axis=1)]
        key_weights = compute_key_weights(self._parameters)
        for permutation in stabilizer[1:]:
            image_keys = partners.bundles[rows][:, permutation] @ key_weights
            rows = rows[partners.keys[rows] <= image_keys]
        return rows

    def _filter_by_spectrum(self, classes: Classes) -> Classes:
        """Split each orbit of G into orbits of Aut(Q), and keep the orbits without exotics."""
        parameters = self._parameters
        canonicalizer = Canonicalizer.from_box(parameters, parameters.class_group)
        summands = classes.forms.reshape(-1, RANK - 1, parameters.h)
        images = summands[:, :, parameters.cicy.symmetry_group].swapaxes(1, 2)
        image_forms, _ = canonicalizer.canonicalize(images.reshape(-1, parameters.space.dimension))
        unique_forms, _ = find_unique_rows(image_forms.astype(np.int64))
        line_bundle_sums = parameters.compute_summands(unique_forms)
        has_no_exotics = ~has_exotics(
            get_solver(parameters.cicy), parameters.gamma, line_bundle_sums
        )
        return Classes(*canonicalizer.canonicalize(unique_forms[has_no_exotics]))
