"""A fixed workload that is timed after each run, to compare times between machines."""

import statistics
import time

import numpy as np

from vacuabench.jit.kernel import kernel
from vacuabench.jit.random import mix
from vacuabench.utils.arrays import Ints

_STEP_COUNT = 50_000
_REPEAT_COUNT = 5
_TABLE_SIZE = 1 << 12


def measure_calibration_seconds() -> float:
    """Return the median time of the workload on this processor, now."""
    table = np.zeros(_TABLE_SIZE, np.int64)
    _run_workload(table)  # loads the kernel
    durations = []
    for _ in range(_REPEAT_COUNT):
        start_time = time.perf_counter()
        _run_workload(table)
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations)


@kernel
def _run_workload(table: Ints) -> None:
    """Mix integer arithmetic, cached reads and an unpredictable branch, as a walk does."""
    word = 1
    for step in range(_STEP_COUNT):
        word = mix(word ^ step ^ table[word & len(table) - 1])
        if word & 256:
            table[word >> 9 & len(table) - 1] = word
