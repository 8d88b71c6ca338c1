"""The size limits of the monad kernels."""

MAX_H = 5
MAX_BOUND = 60
"""The largest |degree|. A difference must fit in one byte, and the in-range row count in int64."""
