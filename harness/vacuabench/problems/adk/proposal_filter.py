"""A filter that skips proposed flips of large weights without loading those weights.

Near a narrow window such a flip is always rejected, and nearly all weights are large. One bit for
each field fits the CPU cache, whereas the weights do not.
"""

from typing import Self

import numpy as np

from vacuabench import Array, Ints, Random, State, Struct, Var, kernel, prefetch

_LARGE_WEIGHT_IN_HALF_WIDTHS = 600
"""At the hinted temperature, Metropolis rejects the flip of any weight above about 430 D."""
_MAX_SMALL_FRACTION = 0.25
"""With a higher fraction of small weights, filtering costs more than it saves."""
_BATCH_SIZE = 1024
"""The number of proposals that are filtered at once."""


class ProposalFilter(Struct):
    """The upcoming draws of a generator that propose a field with a small weight."""

    min_large_weight: int
    """The smallest weight that counts as large, or 0 if the filter is disabled."""
    is_small: Array
    """A bit for each field."""
    small_draws: Ints
    """The indices of the batch's draws that propose a small weight, followed by `_BATCH_SIZE`."""
    batch_counter: Var[int] = 0
    """The generator's counter at the start of the batch."""
    cursor: Var[int] = -1
    """The first index into `small_draws` that may be unused, or -1 before the first batch."""

    @classmethod
    def from_weights(cls, weights: Ints, half_width: float) -> Self:
        """Create a filter for integer weights and the window's half-width D in the same unit."""
        min_large_weight = int(min(_LARGE_WEIGHT_IN_HALF_WIDTHS * half_width, 2.0**61))
        is_small = weights < min_large_weight
        is_enabled = np.count_nonzero(is_small) <= _MAX_SMALL_FRACTION * len(weights)
        return cls(
            min_large_weight=min_large_weight if is_enabled else 0,
            is_small=np.packbits(is_small, bitorder="little"),
            small_draws=np.zeros(_BATCH_SIZE + 1, np.int64),
        )

    @kernel(inline=True)
    def skip_large_weights(
        self, proposals: Random, signed_weights: Ints, state: State, max_count: int
    ) -> int:
        """Skip the next draws while they propose large weights.

        Args:
            proposals: The generator of the proposals.
            signed_weights: The walker's η_i V_i, for prefetching.
            state: The walker's state, for prefetching.
            max_count: The largest number of draws to skip.

        Returns:
            The number of draws skipped.
        """
        draw_count = proposals.draws_since(self.batch_counter)
        cursor = self.cursor
        if cursor < 0 or not 0 <= draw_count < _BATCH_SIZE:
            self._filter_batch(proposals, signed_weights, state)
            draw_count = 0
            cursor = 0
        while self.small_draws[np.uint64(cursor)] < draw_count:
            cursor += 1
        skip_count: int = min(self.small_draws[np.uint64(cursor)] - draw_count, max_count)
        proposals.skip(skip_count)
        self.cursor = cursor + (skip_count < max_count)
        return skip_count

    @kernel
    def _filter_batch(self, proposals: Random, signed_weights: Ints, state: State) -> None:
        field_count = len(signed_weights)
        small_count = 0
        for draw in range(_BATCH_SIZE):  # branchless, since a branch would be mispredicted
            field = proposals.foresee_below(draw + 1, field_count)
            self.small_draws[np.uint64(small_count)] = draw
            small_count += self.is_small[np.uint64(field >> 3)] >> (field & 7) & 1
        for draw in self.small_draws[:small_count]:
            field = proposals.foresee_below(draw + 1, field_count)
            prefetch(signed_weights.ctypes.data + np.uint64(8 * field))
            prefetch(state.ctypes.data + np.uint64(field))
        self.small_draws[small_count] = _BATCH_SIZE
        self.batch_counter = proposals.counter
