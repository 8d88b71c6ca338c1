"""`Replay`, a decoder of stored solutions for use in kernels."""

import numpy as np

from vacuabench.jit.kernel import copy, kernel
from vacuabench.jit.struct import Struct, Var
from vacuabench.utils.arrays import Array


class Replay(Struct):
    """An iterator over a run's solutions whose cost is that of their flips, whatever the dimension.

    `Solutions.replay` creates one. For each solution call `begin`, and then call `flip` as many
    times as `begin` returned.

    Args:
        counts: For each solution, its number of flips, or -1 if it is stored as a frame.
        frames: The solutions that are stored in full, one in each row.
        flips: The flipped positions of all other solutions, in order.
    """

    frame: Array
    """The current solution. In a binary space, bit i (lowest first) is set if entry i is high."""
    _flip_counts: Array
    _frames: Array
    _flips: Array
    _solution_index: Var[int] = 0
    _frame_index: Var[int] = 0
    _flip_index: Var[int] = 0

    def __init__(self, counts: Array, frames: Array, flips: Array) -> None:
        frame = np.zeros(frames.shape[1], np.uint8)
        super().__init__(frame=frame, _flip_counts=counts.copy(), _frames=frames, _flips=flips)

    @kernel(inline=True)
    def begin(self) -> int:
        """Advance to the next solution.

        Returns:
            The number of flips that lead to it, or -1 if it has been loaded into `frame` in full.
        """
        flip_count = self._flip_counts[self._solution_index]
        self._solution_index += 1
        if flip_count < 0:
            copy(self._frames[self._frame_index], self.frame)
            self._frame_index += 1
        return flip_count

    @kernel(inline=True)
    def flip(self) -> int:
        """Apply the next flip to `frame`.

        Returns:
            The position that was flipped.
        """
        position = self._flips[self._flip_index]
        self._flip_index += 1
        self.frame[position >> 3] ^= 1 << (position & 7)
        return position

    @kernel(inline=True)
    def bit(self, position: int) -> int:
        """Return 1 if an entry of the current solution is high, and 0 if it is low.

        Args:
            position: The index of the entry.
        """
        return (self.frame[position >> 3] >> (position & 7)) & 1

    @kernel
    def fill(self, rows: Array) -> None:
        """Decode the next solutions.

        Args:
            rows: The uint8 array that receives a frame in each row.
        """
        for row in range(len(rows)):
            for _ in range(self.begin()):
                self.flip()
            copy(self.frame, rows[row])
