"""The compiled form and the walk of the flux problem."""

import numpy as np

from vacuabench import (
    Box,
    EntryWalk,
    Ints,
    Landscape,
    Space,
    State,
    States,
    Struct,
    int64,
    kernel,
    stack_array,
)
from vacuabench.problems.flux.evaluator import Evaluator
from vacuabench.problems.flux.geometry import MAX_H, Geometry
from vacuabench.problems.flux.symmetry import Symmetry

_MAX_ENTRIES = 2 * MAX_H


class FluxLandscape(Landscape):
    """The value and the canonical form of whole states."""

    evaluator: Evaluator
    symmetry: Symmetry

    def __init__(self, geometry: Geometry, space: Space) -> None:
        self._geometry = geometry
        self._bound = int(space.high[0])
        Struct.__init__(
            self,
            box=Box.of(space),
            evaluator=Evaluator.create(geometry, self._bound, slot_count=0),
            symmetry=Symmetry.from_geometry(geometry),
        )

    @kernel(inline=True)
    def value(self, state: State) -> float:
        return self.evaluator.evaluate(state)

    @kernel(inline=True)
    def canonical(self, state: State, out: Ints) -> None:
        self.symmetry.compute_canonical_form(state, out)

    def is_reversible(self) -> bool:
        return True

    def walk(self, states: States, actions_only: bool) -> FluxWalk:
        walker_count, entry_count = states.shape
        return FluxWalk(
            states=states,
            moves=2 * entry_count,
            actions=2 * entry_count,
            landscape=self,
            neighbour=np.empty(entry_count, states.dtype),
            evaluator=Evaluator.create(self._geometry, self._bound, walker_count),
        )


class FluxWalk(EntryWalk):
    """Caches each walker's N and its characteristic polynomial, which a change of K preserves."""

    evaluator: Evaluator

    @kernel(inline=True)
    def load(self, walker: int) -> None:
        self.evaluator.load(walker, self.states[walker])

    @kernel
    def value(self, walker: int) -> float:
        return self.evaluator.evaluate_with_same_m(walker, self.states[walker])

    @kernel
    def peek(self, walker: int, move: int) -> float:
        state = stack_array(_MAX_ENTRIES)
        position, step = self._write_neighbour(walker, move, state)
        if position >= self.evaluator.h:
            return self.evaluator.evaluate_with_same_m(walker, state)
        return self.evaluator.evaluate_with_adjacent_m(walker, state, position, step)

    @kernel
    def commit(self, walker: int, move: int) -> None:
        state = stack_array(_MAX_ENTRIES)
        position, _ = self._write_neighbour(walker, move, state)
        if position < self.evaluator.h:
            self.evaluator.load(walker, state)

    @kernel(inline=True)
    def _write_neighbour(self, walker: int, move: int, out: Ints) -> tuple[int, int]:
        """Write the state after a move, and return the position and the step of the move."""
        state = self.states[np.uint64(walker)]
        position, entry = self.decode_move(walker, move)
        # With constant indices, `out` can stay in registers.
        for i in range(2 * self.evaluator.h):
            out[i] = entry if i == position else int64(state[i])
        return position, entry - state[np.uint64(position)]
