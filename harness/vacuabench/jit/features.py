"""The kernel of `Space.features`. In numpy, it would be most of the cost of an RL step."""

import numpy as np

from vacuabench.jit.kernel import kernel
from vacuabench.utils.arrays import Array, Ints


@kernel
def fill_features(
    states: Ints, low: Ints, step: int, max_levels: Ints, first_columns: Ints, features: Array
) -> None:
    """Write each entry scaled to [-1, 1], and set the element of its one-hot code.

    Args:
        states: One state per row.
        low: The lower bound of each entry.
        step: The step of the space, 1 or 2.
        max_levels: The highest level of each entry, counted from 0.
        first_columns: The column at which each entry's one-hot code starts, or -1 if it has none.
        features: A zeroed array with one row per state.
    """
    for row in range(len(states)):
        for position in range(len(low)):
            level = (states[row, position] - low[position]) >> (step - 1)
            features[row, position] = 2 * level / max(max_levels[position], 1) - 1
            if first_columns[position] >= 0:
                column = first_columns[position] + min(max(level, 0), max_levels[position])
                features[row, np.uint64(column)] = 1
