"""Turns the events of a campaign into progress bars and notices."""

import time
from collections.abc import Hashable
from typing import Protocol

from vacuabench.formats.numbers import format_integer
from vacuabench.runner.heartbeat import Heartbeat, Phase
from vacuabench.runner.job import Job

_NOTICEABLE_COMPILE_SECONDS = 0.5


class Display(Protocol):
    """Shows progress bars and notices."""

    def update(self, key: Hashable, name: str, fraction: float, detail: str = "") -> None: ...

    def remove(self, key: Hashable) -> None: ...

    def print_once(self, notice: str) -> None: ...


class CampaignProgress:
    """Shows a bar for each running job, and one for the campaign.

    Args:
        display: Where to show them. With None, nothing is shown.
        announces_compilation: Whether a notice explains the first long compilation.
    """

    def __init__(self, display: Display | None = None, announces_compilation: bool = False) -> None:
        self._display = display
        self._announces_compilation = announces_compilation

    def on_heartbeat(self, job: Job, heartbeat: Heartbeat) -> None:
        """Update the bar of a running job."""
        if self._display is None:
            return
        evaluations = format_integer(heartbeat.evaluations)
        detail = f"{evaluations:>7} evals {format_integer(heartbeat.classes):>7} classes"
        phase_seconds = time.monotonic() - heartbeat.updated_at
        if heartbeat.phase == Phase.COMPILING and phase_seconds > _NOTICEABLE_COMPILE_SECONDS:
            detail = "compiling"
            if self._announces_compilation:
                self.show_notice("Compiling kernels. They are cached, so this happens once.")
        fraction = job.budget.share_spent(
            heartbeat.evaluations, heartbeat.seconds, heartbeat.classes
        )
        self._display.update(job.identity, str(job), fraction, detail)

    def on_completion(self, job: Job | None, completed_count: int, total_count: int) -> None:
        """Remove the bar of `job`, if there is one, and advance the campaign's bar."""
        if self._display is None:
            return
        if job:
            self._display.remove(job.identity)
        if total_count > 1:
            detail = f"{completed_count:,} of {total_count:,}"
            self._display.update("all", "all runs", completed_count / total_count, detail)

    def show_notice(self, message: str) -> None:
        """Print `message`, unless it has been printed before."""
        if self._display:
            self._display.print_once(message)
