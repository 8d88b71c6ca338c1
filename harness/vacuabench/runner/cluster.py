"""Executes jobs on dask.distributed. Files are sent with the tasks, so no disk is shared."""

import contextlib
import logging
import queue
import secrets
import time
from collections import Counter
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

lazy import distributed

from vacuabench.core.budget import Status
from vacuabench.registry.versions import list_input_files
from vacuabench.runner.dask_worker import RemoteRun, release_campaign, stop_campaign
from vacuabench.runner.file_transfer import FileBundle
from vacuabench.runner.limits import Limits
from vacuabench.runner.packed_plugin import PackedPlugin
from vacuabench.runner.progress import CampaignProgress
from vacuabench.runner.task import Assignment, CompletionCallback, UnfinishedRun
from vacuabench.storage.record import Failure
from vacuabench.utils.errors import InputError, format_error

_CONNECT_TIMEOUT = 10
_CLOSE_TIMEOUT = 2
_COLLECT_TIMEOUT = 5.0
_COLLECT_POLL_SECONDS = 0.1
_WORKER_CHECK_INTERVAL_SECONDS = 1.0
_MAX_SUBMISSIONS = 25
"""Tasks are resubmitted, since dask fails one that was merely queued on four dying workers."""


def run_on_cluster(
    assignments: list[Assignment],
    address: str,
    limits: Limits,
    on_completion: CompletionCallback,
    progress: CampaignProgress,
) -> None:
    """Execute `assignments` on the workers of the scheduler at `address`.

    Raises:
        InputError: If dask is not installed, or the scheduler does not answer or is lost.
    """
    client = _connect_client(address)
    # dask would report a lost scheduler with pages of tracebacks.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL + 1)
    campaign = _ClusterCampaign(client, address, limits, on_completion)
    try:
        campaign.run(assignments, progress)
    except BaseException as error:
        with contextlib.suppress(Exception):
            campaign.stop(collect_results=isinstance(error, KeyboardInterrupt))
        raise
    finally:
        with contextlib.suppress(Exception):
            campaign.release_workers()
        with contextlib.suppress(Exception):
            client.close(timeout=_CLOSE_TIMEOUT)


def _connect_client(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except ImportError:
        raise InputError("--scheduler needs dask: install vacuabench with [dask].") from None
    except (OSError, ValueError) as error:
        raise InputError(f"No dask scheduler answers at {address}: {error}") from None


class _ClusterCampaign:
    """The tasks of one campaign that have been submitted to a scheduler."""

    def __init__(
        self, client: Any, address: str, limits: Limits, on_completion: CompletionCallback
    ) -> None:
        self._client = client
        self._address = address
        self._limits = limits
        self._on_completion = on_completion
        self._campaign_id = secrets.token_hex(8)
        self._pending: dict[Any, Assignment] = {}
        self._done_futures: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._submission_counts: Counter[Path] = Counter()
        self._bundles: dict[PackedPlugin, FileBundle] = {}
        self._bundle_futures: dict[PackedPlugin, Any] = {}

    def run(self, assignments: list[Assignment], progress: CampaignProgress) -> None:
        for assignment in assignments:
            self._submit(assignment)
        while self._pending:
            try:
                self._receive(self._done_futures.get(timeout=_WORKER_CHECK_INTERVAL_SECONDS))
            except queue.Empty:
                if not self._count_workers():
                    progress.show_notice(
                        f"The scheduler at {self._address} has no workers. Waiting."
                    )

    def stop(self, collect_results: bool) -> None:
        """Interrupt the running tasks and, if asked, store them without waiting long."""
        if self._client.status != "running":
            return
        self._client.run(stop_campaign, self._campaign_id)
        deadline = time.monotonic() + _COLLECT_TIMEOUT
        while collect_results and self._pending and time.monotonic() < deadline:
            if not self._count_workers():
                return
            with contextlib.suppress(queue.Empty):
                self._receive(self._done_futures.get(timeout=_COLLECT_POLL_SECONDS))

    def release_workers(self) -> None:
        if self._client.status == "running":
            self._client.run(release_campaign, self._campaign_id)

    def _submit(self, assignment: Assignment) -> None:
        task, run_path = assignment.request
        self._submission_counts[run_path] += 1
        future = self._client.submit(
            RemoteRun(task, run_path.name, self._limits, self._campaign_id),
            self._upload_files(task.problem),
            self._upload_files(task.searcher),
            key=f"run-{run_path.stem}-{self._submission_counts[run_path]}",
        )
        self._pending[future] = assignment
        future.add_done_callback(self._done_futures.put)

    def _upload_files(self, plugin: PackedPlugin) -> Any:
        """Return the future of a plugin's files. They are read once, and sent again if lost."""
        if plugin not in self._bundles:
            named_paths = list(plugin.parameter_paths.values())
            self._bundles[plugin] = FileBundle(
                Path("/"),
                [*plugin.helper_paths, *(*list_input_files(path) for path in named_paths)],
                filter(Path.is_dir, named_paths),
            )
        future = self._bundle_futures.get(plugin)
        if future is None or future.status in ("error", "cancelled"):
            future = self._client.submit(_return_bundle, self._bundles[plugin], pure=False)
            self._bundle_futures[plugin] = future
        return future

    def _receive(self, future: Any) -> None:
        if future not in self._pending:
            return
        assignment = self._pending[future]
        run_path = assignment.request.run_path
        try:
            outcome = future.result(timeout=_CONNECT_TIMEOUT if future.status == "lost" else None)
        except Exception as error:
            self._count_workers()  # raises if the scheduler is the cause
            is_lost = isinstance(error, distributed.KilledWorker | CancelledError | TimeoutError)
            if is_lost and self._submission_counts[run_path] < _MAX_SUBMISSIONS:
                self._submit(self._pending.pop(future))
                return
            crash = UnfinishedRun(Status.FAILED, format_error(error), Failure.CRASH)
            self._on_completion(assignment, crash)
        else:
            if outcome is not None:
                outcome.files.write_missing_files(run_path.parent)
                self._on_completion(assignment, outcome.unfinished_run)
        del self._pending[future]
        future.release()

    def _count_workers(self) -> int:
        with contextlib.suppress(OSError, RuntimeError, AttributeError, CancelledError):
            if self._client.status == "running":
                return len(self._client.nthreads())
        raise InputError(
            f"The dask scheduler at {self._address} was lost, with {len(self._pending):,} runs to "
            "go. The others are stored, and the same command with --resume continues from there."
        )


def _return_bundle(bundle: FileBundle) -> FileBundle:
    return bundle
