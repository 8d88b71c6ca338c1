"""A shared page with the progress of a worker, which stays readable if the worker hangs."""

import ctypes
import mmap
import time
from enum import IntEnum
from typing import Self


class Phase(IntEnum):
    """What a worker is doing."""

    PREPARING = 0
    """Setting up, verifying or saving."""
    COMPILING = 1
    SEARCHING = 2


class Heartbeat(ctypes.Structure):
    """The counts of the current run, and the flag with which the supervisor interrupts it."""

    _fields_ = (
        ("phase", ctypes.c_int64),
        ("updated_at", ctypes.c_double),  # time.monotonic(), which all processes share
        ("process_id", ctypes.c_int64),  # of the run, or 0 before it starts
        ("evaluations", ctypes.c_int64),
        ("seconds", ctypes.c_double),
        ("classes", ctypes.c_int64),
        ("should_stop", ctypes.c_bool),
    )

    @classmethod
    def map_file(cls, descriptor: int) -> Self:
        """Map the heartbeat in the open file `descriptor`."""
        return cls.from_buffer(mmap.mmap(descriptor, ctypes.sizeof(cls)))

    def reset(self) -> None:
        """Prepare for the next run."""
        ctypes.memset(ctypes.addressof(self), 0, ctypes.sizeof(self))
        self.updated_at = time.monotonic()
