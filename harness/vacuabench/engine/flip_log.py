"""`FlipLog`, which tracks each walker's flips so that recording a solution does not cost O(N)."""

from typing import Self

import numpy as np

from vacuabench.core.space import Space
from vacuabench.engine.recorder import Recorder
from vacuabench.jit.kernel import kernel
from vacuabench.jit.random import compute_entry_key, compute_state_key
from vacuabench.jit.struct import Struct
from vacuabench.utils.arrays import Array, State

_MIN_DIMENSION = 256
_BITS_PER_FLIP = 32
_NO_BASE = -1

_HEADER_DTYPE = np.dtype(
    [
        ("key", np.int64),  # the hash of the walker's state, if `is_key_valid`
        ("is_key_valid", np.bool_),
        ("base_index", np.int64),  # the stored solution from which the flips start
        ("flip_count", np.int64),
    ],
    align=True,
)


class FlipLog(Struct):
    """For each walker, the hash of its state and its flips since its last stored solution."""

    recorder: Recorder
    headers: Array
    flips: Array
    """The flipped positions of each walker, in a row of the size of a frame. Rows are empty for
    small or non-binary spaces, whose solutions are always stored as frames."""

    @classmethod
    def create(cls, recorder: Recorder, space: Space, walker_count: int) -> Self:
        """Create an empty log for each walker."""
        is_enabled = space.is_binary and space.dimension >= _MIN_DIMENSION
        capacity = space.dimension // _BITS_PER_FLIP if is_enabled else 0
        return cls(
            recorder=recorder,
            headers=np.zeros(walker_count, _HEADER_DTYPE),
            flips=np.empty((walker_count, capacity), np.uint32),
        )

    @kernel(inline=True)
    def invalidate_walker(self, walker: int) -> None:
        """Discard the log of a walker whose state was replaced."""
        self.headers[walker].is_key_valid = False
        self.headers[walker].base_index = _NO_BASE

    @kernel(inline=True)
    def set_entry(self, walker: int, state: State, position: int, entry: int) -> None:
        """Set one entry of a walker's state, and log the change."""
        header = self.headers[walker]
        if header.is_key_valid and entry != state[position]:
            header.key ^= compute_entry_key(position, state[position])
            header.key ^= compute_entry_key(position, entry)
            if header.flip_count and self.flips[walker, header.flip_count - 1] == position:
                header.flip_count -= 1
            elif header.flip_count < self.flips.shape[1]:
                self.flips[walker, header.flip_count] = position
                header.flip_count += 1
            else:
                header.base_index = _NO_BASE
        state[position] = entry

    @kernel
    def record_solution(self, walker: int, state: State) -> None:
        """Record a walker's state, as flips if those start from the last stored solution."""
        header = self.headers[walker]
        if not header.is_key_valid:
            header.key = compute_state_key(state)
            header.is_key_valid = self.flips.shape[1] > 0
        last_index = self.recorder.states.count - 1
        has_base = header.is_key_valid and header.base_index != _NO_BASE
        use_flips = has_base and header.base_index == last_index
        flips = self.flips[walker, : header.flip_count if use_flips else 0]
        if self.recorder.record_solution(state, header.key, flips, use_flips):
            header.base_index = last_index + 1
            header.flip_count = 0
