"""The code that runs on a dask worker.

dask can neither time out nor isolate a task, so each of its threads supervises a worker process.
"""

import shutil
import tempfile
import threading
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

lazy import distributed

from vacuabench.runner.file_transfer import FileBundle
from vacuabench.runner.limits import Limits
from vacuabench.runner.supervisor import Supervisor
from vacuabench.runner.task import Request, Task, UnfinishedRun
from vacuabench.utils.files import list_files_recursively


@dataclass
class _CampaignState:
    is_stopping: bool = False
    idle_supervisors: list[Supervisor] = field(default_factory=list)


_campaigns: dict[str, _CampaignState] = {}


class RemoteOutcome(NamedTuple):
    """The result that a dask worker returns."""

    files: FileBundle
    """The run file or its checkpoint, and the run's output directory."""
    unfinished_run: UnfinishedRun | None


class RemoteRun:
    """One task as a callable for dask. It is not a dataclass, which dask would traverse."""

    def __init__(self, task: Task, file_name: str, limits: Limits, campaign_id: str) -> None:
        self._task = replace(task, search_path=())
        self._file_name = file_name
        self._limits = limits
        self._campaign_id = campaign_id

    def __call__(self, *input_files: FileBundle) -> RemoteOutcome | None:
        """Execute the task. Return None if the campaign stopped before it began."""
        dask_worker: Any = distributed.get_worker()
        campaign = _campaigns.setdefault(self._campaign_id, _CampaignState())
        if campaign.is_stopping:
            return None
        input_root = Path(dask_worker.local_directory, self._campaign_id)
        for bundle in input_files:
            bundle.write_missing_files(input_root)
        task = replace(
            self._task,
            problem=self._task.problem.relocate(input_root),
            searcher=self._task.searcher.relocate(input_root),
        )
        with tempfile.TemporaryDirectory(dir=dask_worker.local_directory) as directory_name:
            directory = Path(directory_name)
            request = Request(task, directory / self._file_name)
            unfinished_run = self._supervise(request, campaign, dask_worker)
            files = FileBundle(directory, list_files_recursively(directory))
        return RemoteOutcome(files, unfinished_run)

    def _supervise(
        self, request: Request, campaign: _CampaignState, dask_worker: Any
    ) -> UnfinishedRun | None:
        limits = self._limits.with_default_memory(
            dask_worker.state.nthreads, dask_worker.memory_manager.memory_limit
        )
        dask_task = dask_worker.state.tasks[dask_worker.get_current_task()]
        stop_event = threading.Event()

        def stop_if_cancelled(_: object) -> None:
            # The scheduler cancels the tasks of a client that has died.
            if campaign.is_stopping or dask_task.state == "cancelled":
                stop_event.set()

        try:
            supervisor = campaign.idle_supervisors.pop()
        except IndexError:
            supervisor = Supervisor()
        try:
            return supervisor.execute(request, limits, stop_event, stop_if_cancelled)
        finally:
            if stop_event.is_set():
                supervisor.close()
            campaign.idle_supervisors.append(supervisor)


async def stop_campaign(campaign_id: str) -> None:
    """Interrupt the running tasks of a campaign, and make its pending tasks return None."""
    _campaigns.setdefault(campaign_id, _CampaignState()).is_stopping = True


def release_campaign(campaign_id: str, dask_worker: Any) -> None:
    """End the idle worker processes of a finished campaign, and delete its input files."""
    campaign = _campaigns.get(campaign_id, _CampaignState())
    while campaign.idle_supervisors:
        campaign.idle_supervisors.pop().close()
    shutil.rmtree(Path(dask_worker.local_directory, campaign_id), ignore_errors=True)
