"""`BestState`, a copy of the state with the highest value that a run has evaluated."""

from typing import Self

import numpy as np

from vacuabench.core.space import Space
from vacuabench.jit.kernel import copy, kernel
from vacuabench.jit.struct import Struct, Var
from vacuabench.utils.arrays import Array, Ints, State, int64

MAX_DIMENSION = 10_000
_ENTRIES_PER_STALE_POSITION = 64
"""With more than one stale position per this many entries, copying the whole state is faster."""
_NO_SOURCE = 0


class BestState(Struct):
    """A copy that is updated incrementally while its improvements come from one walker.

    A descending walk improves at nearly every step, so a full copy each time would make the search
    time quadratic in the dimension.
    """

    entries: State
    """The state. It is empty if the space has more than `MAX_DIMENSION` entries."""
    stale_positions: Array
    """The positions at which `entries` may differ from the source walker's state."""
    stale_count: Var[int] = 0
    source_address: Var[int] = _NO_SOURCE
    """The address of that walker's state. An index would be ambiguous between two `Walkers`."""
    is_set: Var[bool] = False

    @classmethod
    def create(cls, space: Space) -> Self:
        """Allocate the buffers for a state of `space`."""
        entry_count = space.dimension if space.dimension <= MAX_DIMENSION else 0
        return cls(
            entries=np.zeros(entry_count, space.dtype),
            stale_positions=np.zeros(entry_count // _ENTRIES_PER_STALE_POSITION, np.uint32),
        )

    def get_state(self) -> State | None:
        """Return a copy of the state, or None if none was recorded."""
        return self.entries.copy() if self.is_set else None

    @kernel
    def copy_state(self, state: State) -> None:
        """Replace the best state by a full copy of `state`."""
        if len(self.entries):
            copy(state, self.entries)
            self.source_address = _NO_SOURCE
            self.is_set = True

    @kernel
    def copy_walker_state(self, state: State, edits: Ints) -> None:
        """Replace the best state by a walker's state with `edits` applied.

        Args:
            state: The walker's own row, whose later changes must be reported to `mark_stale` and
                `detach_source`.
            edits: A row (position, new entry) for each entry in which the best state differs.
        """
        if not len(self.entries):
            return
        address = int64(state.ctypes.data)
        if address == self.source_address:
            for position in self.stale_positions[: self.stale_count]:
                self.entries[position] = state[position]
        else:
            self.copy_state(state)
        self.source_address = address
        self.stale_count = 0
        for index in range(len(edits)):
            self.entries[edits[index, 0]] = edits[index, 1]
            self.mark_stale(state, edits[index, 0])

    @kernel(inline=True)
    def mark_stale(self, state: State, position: int) -> None:
        """Report that one entry of a walker's state changes."""
        if int64(state.ctypes.data) != self.source_address:
            return
        if self.stale_count < len(self.stale_positions):
            self.stale_positions[self.stale_count] = position
            self.stale_count += 1
        else:
            self.source_address = _NO_SOURCE

    @kernel(inline=True)
    def detach_source(self, state: State) -> None:
        """Report that a walker's state was replaced."""
        if int64(state.ctypes.data) == self.source_address:
            self.source_address = _NO_SOURCE
