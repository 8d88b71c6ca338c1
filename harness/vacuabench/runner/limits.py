"""The limits on a run's memory and on its time without an evaluation, and their enforcement."""

import contextlib
import math
import time
from dataclasses import dataclass, replace

import psutil

from vacuabench.core.budget import DEFAULT_IDLE_TIMEOUT, Budget, Status
from vacuabench.runner.heartbeat import Heartbeat, Phase
from vacuabench.runner.task import UnfinishedRun
from vacuabench.storage.record import Failure
from vacuabench.utils.errors import InputError
from vacuabench.utils.resources import get_available_memory_bytes

_SETUP_TIMEOUT = 900.0
_USABLE_MEMORY_FRACTION = 0.9
_ALLOWED_OVERRUN_FRACTION = 0.1
_ALLOWED_OVERRUN_SECONDS = 2.0
_MAX_POLL_SECONDS = 0.5
"""A longer interval between polls means that the supervisor, and likely the worker, was stopped."""
_TREE_SCAN_INTERVAL_SECONDS = 1.0


@dataclass(frozen=True)
class Limits:
    """The resource limits above which a run fails.

    Raises:
        InputError: If a limit is not positive.
    """

    memory_mb: float | None = None
    """The resident memory of a worker and its children. By default, its share of the allocation."""
    idle_timeout: float = DEFAULT_IDLE_TIMEOUT
    """The seconds without an evaluation after which a search counts as hung."""

    def __post_init__(self) -> None:
        if self.memory_mb is not None and not self.memory_mb > 0:
            raise InputError(f"memory_mb must be greater than 0, got {self.memory_mb:g}.")
        if not self.idle_timeout > 0:
            raise InputError(f"patience must be greater than 0, got {self.idle_timeout:g}.")

    def with_default_memory(self, worker_count: int, granted_bytes: int | None = None) -> Limits:
        """Return these limits, with an equal share of the memory if `memory_mb` is None.

        Args:
            worker_count: The number of workers that share this machine.
            granted_bytes: A limit on all of them, besides those of the cgroup and batch system.
        """
        total_bytes = min(get_available_memory_bytes(), granted_bytes or math.inf)
        per_worker_mb = _USABLE_MEMORY_FRACTION * total_bytes / 1e6 / worker_count
        return replace(self, memory_mb=self.memory_mb or per_worker_mb)


class LimitMonitor:
    """Checks one run against its limits, from outside its process."""

    def __init__(self, root_id: int, heartbeat: Heartbeat, budget: Budget, limits: Limits) -> None:
        self._root_id = root_id
        self._heartbeat = heartbeat
        self._budget = budget
        self._limits = limits
        self._idle_seconds = 0.0
        self._polled_at = time.monotonic()
        self._scanned_at = self._polled_at
        self._tree_bytes = 0
        self._run_bytes_at_scan = 0

    def find_violation(self) -> UnfinishedRun | None:
        """Return the outcome of the run if it has exceeded a limit. Call this frequently."""
        is_suspended = False
        memory_mb = 0.0
        with contextlib.suppress(psutil.Error):  # the process has just ended
            process = psutil.Process(self._heartbeat.process_id or self._root_id)
            is_suspended = process.status() == psutil.STATUS_STOPPED
            memory_mb = self._measure_memory_bytes(process) / 1e6
        if reason := self._detect_hang(is_suspended):
            return UnfinishedRun.from_heartbeat(
                self._heartbeat, Status.FAILED, reason, Failure.HANG
            )
        cap_mb = self._limits.memory_mb
        if cap_mb and memory_mb > cap_mb:
            reason = f"it exceeded the memory cap of {cap_mb:,.0f} MB (see --memory-mb)"
            return UnfinishedRun.from_heartbeat(
                self._heartbeat, Status.FAILED, reason, Failure.MEMORY
            )
        return None

    def _detect_hang(self, is_suspended: bool) -> str:
        now = time.monotonic()
        if not is_suspended:
            self._idle_seconds += min(now - self._polled_at, _MAX_POLL_SECONDS)
        self._idle_seconds = min(self._idle_seconds, now - self._heartbeat.updated_at)
        self._polled_at = now
        timeout = self._limits.idle_timeout
        if self._heartbeat.phase != Phase.SEARCHING:
            if self._idle_seconds > max(timeout, _SETUP_TIMEOUT):
                return f"it hung for {self._idle_seconds:.0f} s outside the search"
        elif self._idle_seconds > timeout:
            return f"it hung: no evaluation for {timeout:g} s (see --patience)"
        elif time_limit := self._budget.seconds:
            overrun = self._heartbeat.seconds + self._idle_seconds - time_limit
            if overrun > _ALLOWED_OVERRUN_FRACTION * time_limit + _ALLOWED_OVERRUN_SECONDS:
                return f"it hung: it overran its time by {overrun:.0f} s"
        return ""

    def _measure_memory_bytes(self, run_process: psutil.Process) -> int:
        """Follow the run's own process at each poll, and scan the whole tree only when needed."""
        run_bytes = run_process.memory_info().rss
        estimated_bytes = self._tree_bytes + run_bytes - self._run_bytes_at_scan
        cap_bytes = 1e6 * (self._limits.memory_mb or math.inf)
        is_scan_due = time.monotonic() > self._scanned_at + _TREE_SCAN_INTERVAL_SECONDS
        if estimated_bytes <= cap_bytes and not is_scan_due:
            return estimated_bytes
        processes = psutil.Process(self._root_id).children(recursive=True)
        self._tree_bytes = _sum_memory_bytes(processes, divide_shared_pages=False)
        if self._tree_bytes > cap_bytes:  # reading the page tables is too slow to do always
            self._tree_bytes = _sum_memory_bytes(processes, divide_shared_pages=True)
        self._run_bytes_at_scan = run_bytes
        self._scanned_at = time.monotonic()
        return self._tree_bytes


def _sum_memory_bytes(processes: list[psutil.Process], divide_shared_pages: bool) -> int:
    total_bytes = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if divide_shared_pages:
                memory = process.memory_full_info()
                total_bytes += getattr(memory, "pss", memory.uss)  # only Linux has pss
            else:
                total_bytes += process.memory_info().rss
    return total_bytes
