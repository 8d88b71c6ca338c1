"""Separated solutions: those at a minimum Hamming distance from every earlier separated one."""

import numpy as np

from vacuabench.engine.replay import Replay
from vacuabench.engine.solutions import Solutions
from vacuabench.jit.intrinsics import popcount
from vacuabench.jit.kernel import kernel
from vacuabench.utils.arrays import Array, Ints, int64


def find_separated_solutions(solutions: Solutions, min_distance: int, max_count: int) -> Ints:
    """Return the indices of the first `max_count` separated solutions of a binary space."""
    capacity = min(max_count, len(solutions))
    if capacity < 2:  # The first solution is always separated, and a replay is slow to create.
        return np.arange(capacity)
    frame_size = solutions.frames.shape[1]
    indices = np.zeros(capacity, np.int64)
    count = _select_separated(
        solutions.replay(),
        len(solutions),
        min_distance,
        np.zeros(frame_size, np.uint8),
        np.zeros((frame_size, capacity), np.uint8),
        np.zeros(capacity, np.int64),
        indices,
    )
    return indices[:count]


@kernel
def _select_separated(
    replay: Replay,
    solution_count: int,
    min_distance: int,
    current_frame: Array,
    selected_frames: Array,
    distances: Ints,
    indices: Ints,
) -> int:
    """Replay the solutions, updating the distance to each selected one flip by flip.

    `selected_frames` has a column for each selected solution. Returns the number selected.
    """
    count = 0
    for index in range(solution_count):
        flip_count = replay.begin()
        if flip_count < 0:  # The solution is stored as a full frame.
            for byte in range(len(current_frame)):
                _set_byte(
                    current_frame, selected_frames, distances[:count], byte, replay.frame[byte]
                )
        for _ in range(flip_count):
            byte = replay.flip() >> 3
            _set_byte(current_frame, selected_frames, distances[:count], byte, replay.frame[byte])
        nearest_distance = min_distance
        for column in range(count):
            nearest_distance = min(nearest_distance, distances[column])
        if nearest_distance == min_distance:
            for byte in range(len(current_frame)):
                selected_frames[byte, count] = current_frame[byte]
            indices[count] = index
            count += 1
            if count == len(indices):
                break
    return count


@kernel(inline=True)
def _set_byte(
    current_frame: Array, selected_frames: Array, distances: Ints, byte: int, bits: int
) -> None:
    old_bits = int64(current_frame[byte])
    new_bits = int64(bits)
    row = selected_frames[byte]
    if old_bits != new_bits:
        for column in range(len(distances)):
            selected_bits = int64(row[column])
            change = popcount(new_bits ^ selected_bits) - popcount(old_bits ^ selected_bits)
            distances[column] += change
        current_frame[byte] = new_bits
