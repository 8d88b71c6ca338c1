"""The compiled form of the `lines` problem, without the term `exotics`."""

from typing import Self

from vacuabench import Array, Box, Ints, State, States, kernel
from vacuabench.problems.geometry.canonical_forms import Canonicalizer
from vacuabench.problems.geometry.landscape import SummandLandscape
from vacuabench.problems.geometry.range_sampler import InRangeSampler
from vacuabench.problems.lines.matrices import allocate_matrix, unpack_state
from vacuabench.problems.lines.parameters import LineSumParameters
from vacuabench.problems.lines.terms import LineSumTerms
from vacuabench.problems.lines.walk import LinesWalk, build_move_table


class LinesLandscape(SummandLandscape):
    """The kernels take the manifold as data, so they are compiled once for all manifolds."""

    terms: LineSumTerms
    move_table: Array
    intersections: Ints

    @classmethod
    def from_parameters(cls, parameters: LineSumParameters) -> Self:
        """Build the tables of the terms, the moves and the symmetry."""
        return cls(
            box=Box.of(parameters.space),
            sampler=InRangeSampler.from_box(parameters),
            canonicalizer=Canonicalizer.from_box(parameters, parameters.class_group),
            terms=LineSumTerms.from_parameters(parameters),
            move_table=build_move_table(parameters.h),
            intersections=parameters.cicy.intersections,
        )

    @kernel
    def value(self, state: State) -> float:
        k = allocate_matrix(len(self.intersections))
        unpack_state(state, k)
        return -self.terms.compute_penalty(k) / self.terms.denominator

    def walk(self, states: States, actions_only: bool) -> LinesWalk:
        return LinesWalk.create(self.terms, self.move_table, self.intersections, states)
