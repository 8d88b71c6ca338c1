"""The exit codes of all commands."""

from enum import IntEnum


class ExitCode(IntEnum):
    """How a command ended."""

    SUCCESS = 0
    FAILED = 1
    """A regression, a failed run or a failed check."""
    BAD_INPUT = 2
    NO_VERDICT = 3
    """Nothing was measured, or the data are inconclusive."""
    INTERRUPTED = 130
