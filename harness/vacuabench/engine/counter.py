"""The count of evaluations, and the pauses in which a kernel calls back into Python."""

from vacuabench.jit.intrinsics import CLOCK, call_python, read_clock
from vacuabench.jit.kernel import kernel
from vacuabench.jit.struct import Callback, Struct, Var


class EvaluationCounter(Struct):
    """Counts evaluations. A kernel calls `on_pause` once the count has reached `pause_at`."""

    _shares_its_lock = True

    limit: int
    on_pause: Callback
    evaluations: Var[int] = 0
    pause_at: Var[int] = 0
    origin: Var[float] = 0.0
    """The clock reading that counts as 0 s. It is advanced by the duration of untimed work."""

    @kernel(inline=True)
    def pause_if_due(self) -> None:
        """Pause if that is due, which may end the run."""
        if self.evaluations >= self.pause_at:
            call_python(self.on_pause, 0)

    @kernel(inline=True)
    def count_evaluation(self) -> None:
        """Count one evaluation, or end the run if none is left."""
        self.pause_if_due()
        self.evaluations += 1

    @kernel(inline=True)
    def read_seconds(self) -> float:
        """Return the search time so far."""
        return read_clock(CLOCK) - self.origin
