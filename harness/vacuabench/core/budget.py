"""The limits of a run, and the reasons for which a run ends."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

from vacuabench.utils.errors import InputError

DEFAULT_SECONDS = 60.0
DEFAULT_STORAGE_MB = 512.0
DEFAULT_IDLE_TIMEOUT = 120.0
"""The seconds without an evaluation after which a search counts as hung."""
_MAX_LIMIT = 10**18
_INTEGER_LIMITS = ("evals", "goal")


class Status(StrEnum):
    """The reason for which a run ended."""

    GOAL = "goal"
    """It found the requested number of classes."""
    EVALS = "evals"
    """It reached its evaluation limit."""
    SECONDS = "seconds"
    """It reached its time limit."""
    STORAGE = "storage"
    """Its recorded solutions reached the storage limit."""
    FINISHED = "finished"
    """The searcher returned, or called `run.stop`."""
    SKIPPED = "skipped"
    """The searcher raised `Skip`."""
    INTERRUPTED = "interrupted"
    """A signal stopped it, or it is a checkpoint of an unfinished run."""
    FAILED = "failed"
    """It raised an exception, crashed, hung or exceeded its memory limit."""
    IMPORTED = "imported"
    """Its solutions were read from a file."""

    @property
    def is_complete(self) -> bool:
        """Whether the run ended normally, so that repeating it would add nothing."""
        return self not in (Status.INTERRUPTED, Status.FAILED)


@dataclass(frozen=True)
class Budget:
    """The limits of a run, which ends at the first limit reached. None means no limit.

    Raises:
        InputError: If a limit is not a positive number.
    """

    evals: int | None = None
    """The number of evaluations."""
    seconds: float | None = None
    """The search time."""
    goal: int | None = None
    """The number of classes."""
    storage_mb: float = DEFAULT_STORAGE_MB
    """The size of the recorded solutions, in megabytes."""

    def __post_init__(self) -> None:
        for name, limit in vars(self).copy().items():
            if limit is not None:
                object.__setattr__(self, name, _validate_limit(name, limit))

    @property
    def is_open(self) -> bool:
        """Whether a search that finds nothing would never end."""
        return self.evals is None and self.seconds is None

    @property
    def closing_notice(self) -> str:
        """The message that tells a user about the default time limit that `closed` adds."""
        return f"With no limit on evaluations or time, a run ends after {DEFAULT_SECONDS:g} s."

    def closed(self) -> Budget:
        """Return this budget, with the default time limit if `is_open` is true."""
        return replace(self, seconds=DEFAULT_SECONDS) if self.is_open else self

    def share_spent(self, evaluations: int, seconds: float, classes: int) -> float:
        """Return the progress of a run towards its nearest limit, from 0 to 1.

        Args:
            evaluations: The number of evaluations so far.
            seconds: The search time so far.
            classes: The number of classes found so far.
        """
        usage = ((evaluations, self.evals), (seconds, self.seconds), (classes, self.goal))
        return min(1.0, max(amount / (limit or math.inf) for amount, limit in usage))

    def __str__(self) -> str:
        limits = []
        if self.goal:
            limits.append(f"{self.goal:,} classes")
        if self.evals:
            limits.append(f"{self.evals:,} evaluations")
        if self.seconds:
            limits.append(f"{self.seconds:g} s")
        return " or ".join(limits) or "no limit"


def _validate_limit(name: str, limit: float) -> int | float:
    must_be_integer = name in _INTEGER_LIMITS
    try:
        is_valid = 0 < limit <= _MAX_LIMIT and not (must_be_integer and limit % 1)
    except TypeError:
        is_valid = False
    if not is_valid:
        expected = "an integer from 1 to" if must_be_integer else "greater than 0 and at most"
        raise InputError(f"{name} must be {expected} 1e18, got {limit!r}.")
    return int(limit) if must_be_integer else float(limit)
