"""`Box`, the form of a `Space` that kernels use."""

import numpy as np

from vacuabench.core.space import Space
from vacuabench.jit.kernel import kernel
from vacuabench.jit.random import Random
from vacuabench.jit.struct import Struct
from vacuabench.utils.arrays import State, States, int64

_VALIDATION_BLOCK_ENTRIES = 4096
_WORD_BITS = 64


class Box(Struct):
    """The bounds of a `Space`, for use in kernels. Create it with `Box.of(space)`."""

    low: State
    """The smallest value of each entry, in `space.dtype`."""
    high: State
    """The largest value of each entry, in `space.dtype`."""
    step: int
    """The difference between consecutive values of an entry."""
    is_binary: bool
    """Whether every entry has exactly two values."""
    _tiled_low: State
    """`low` repeated for several states, so that a batch of short states is one long loop."""
    _tiled_high: State

    @classmethod
    def of(cls, space: Space) -> Box:
        """Return the box of a space.

        Args:
            space: The problem's space.
        """
        repeat_count = max(1, _VALIDATION_BLOCK_ENTRIES // space.dimension)
        tiled_low, tiled_high = (np.tile(corner, repeat_count) for corner in space.corner_states)
        return cls(
            low=tiled_low[: space.dimension],
            high=tiled_high[: space.dimension],
            step=space.step,
            is_binary=space.is_binary,
            _tiled_low=tiled_low,
            _tiled_high=tiled_high,
        )

    @kernel(inline=True)
    def holds(self, state: State) -> bool:
        """Return whether a vector is a state: of the right length, and within the bounds.

        Args:
            state: A 1-D integer array.
        """
        return len(state) == len(self.low) and self._is_within_bounds(state)

    @kernel
    def holds_all(self, states: States) -> bool:
        """Return whether every row is a state.

        Args:
            states: A C-contiguous 2-D integer array.
        """
        if states.shape[1] != len(self.low):
            return False
        entries = states.reshape(-1)
        block_size = len(self._tiled_low)
        is_valid = True
        for start in range(0, len(entries), block_size):
            is_valid &= self._is_within_bounds(entries[start : start + block_size])
        return is_valid

    @kernel
    def draw(self, random: Random, out: State) -> None:
        """Draw a uniform state.

        Args:
            random: The generator to draw from.
            out: The array that receives the state.
        """
        if not self.is_binary:
            for position in range(len(out)):
                level_count = (self.high[position] - self.low[position]) // self.step + 1
                out[position] = self.low[position] + self.step * random.below(level_count)
            return
        for start in range(0, len(out), _WORD_BITS):
            bits = int64(random.bits())
            block = out[start : start + _WORD_BITS]
            low = self.low[start : start + _WORD_BITS]
            for offset in range(len(block)):
                block[offset] = low[offset] + self.step * ((bits >> offset) & 1)

    @kernel(inline=True)
    def _is_within_bounds(self, entries: State) -> bool:
        violations = np.int8(0)
        parity_mask = np.int8(self.step - 1)
        for index in range(len(entries)):  # no early exit, so that the loop vectorises
            entry = entries[index]
            is_outside = (entry < self._tiled_low[index]) | (entry > self._tiled_high[index])
            parity_error = (entry ^ self._tiled_low[index]) & parity_mask
            violations = np.int8(violations | is_outside | parity_error)
        return violations == 0
